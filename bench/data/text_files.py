"""Read a user's text file."""

from pathlib import Path

from bench.core.errors import BenchError

MAX_BYTES = 256 * 2**20


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BenchError(f"{path} is larger than {MAX_BYTES // 2**20} MiB, the limit for a text file. Split it.")
        return path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise BenchError(f"Cannot read {path}: {error}. It must be UTF-8 text.") from None
