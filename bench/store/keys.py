"""Content keys: equal content gives an equal key, on any machine."""

import hashlib
import json
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError

KEY_LENGTH = 16

Stamp = tuple[str, int, int, int]


def content_key(*parts: Any) -> str:
    """Hash values that JSON can hold."""
    return bytes_key(json.dumps(parts, sort_keys=True).encode())


def bytes_key(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:KEY_LENGTH]


def file_key(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:KEY_LENGTH]
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}. Restore the file or fix its permissions.") from None


def file_stamp(path: Path) -> Stamp:
    """Changes whenever the file does, and costs no read."""
    try:
        status = path.stat()
    except OSError as error:
        raise BenchError(f"Cannot read {path}: {error.strerror}. Restore the file.") from None
    return str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def derive_seed(*parts: Any) -> int:
    """A 31-bit seed for one purpose, unrelated to the seed of any other."""
    return int(content_key(*parts), 16) % 2**31
