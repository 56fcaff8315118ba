"""Unpack the wanted plain files of a zip or tar archive, and nothing outside the folder."""

import gzip
import io
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from bench.core.errors import BenchError
from bench.core.progress import Reporter
from bench.data.downloads.fetch import MEGABYTE

# Robot@Home's text labels shrink about fifty times.
MOST_EXPANSION = 200

# Its name, its size, and how to open it if it is a plain file.
Member = tuple[str, int, Callable[[], IO[bytes] | None] | None]


def unpack(pieces: Sequence[Path], keep: Sequence[str], folder: Path, reporter: Reporter) -> None:
    """A damaged archive is deleted. `folder` may then hold part of it."""
    size = sum(piece.stat().st_size for piece in pieces)
    allowed, kept = MOST_EXPANSION * size + 100 * MEGABYTE, 0
    try:
        with reporter.task(f"Unpacking {pieces[0].name}, in MB", size // MEGABYTE) as advance:
            is_zip = len(pieces) == 1 and pieces[0].suffix == ".zip"
            for name, length, opened in _zip_members(pieces[0], advance) if is_zip else _tar_members(pieces, advance):
                # Read as Windows would, which also takes a backslash or a drive for a way out.
                path = PureWindowsPath(name)
                if path.anchor or ".." in path.parts:
                    raise BenchError(f"{pieces[0]} holds '{name}', which would land outside {folder}. Do not trust it.")
                wanted = any(fnmatchcase(path.as_posix(), pattern) for pattern in keep)
                if not (wanted and opened and (source := opened())):
                    continue
                if (allowed := allowed - length) < 0:
                    raise BenchError(f"{pieces[0]} unpacks to over {MOST_EXPANSION} times its size. Do not trust it.")
                destination = folder.joinpath(*path.parts)
                destination.parent.mkdir(parents=True, exist_ok=True)
                with source, destination.open("wb") as file:
                    shutil.copyfileobj(source, file)
                kept += 1
    except (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
        for piece in pieces:
            piece.unlink()
        raise BenchError(
            f"{pieces[0].name} is damaged ({error}) and was deleted. Run the same command again."
        ) from None
    if not kept:
        raise BenchError(f"{pieces[0]} holds nothing that matches {', '.join(keep)}. Check the scene's name.")


def _zip_members(archive: Path, advance: Callable[[int], None]) -> Iterator[Member]:
    with zipfile.ZipFile(archive) as opened:
        read = 0
        for member in opened.infolist():
            yield member.filename, member.file_size, None if member.is_dir() else partial(opened.open, member)
            advance((read + member.compress_size) // MEGABYTE - read // MEGABYTE)
            read += member.compress_size


def _tar_members(pieces: Sequence[Path], advance: Callable[[int], None]) -> Iterator[Member]:
    joined = io.BufferedReader(_Joined(pieces, advance), MEGABYTE)
    # tarfile's own gzip reader skips the checksum at the end.
    stream: Any = gzip.GzipFile(fileobj=joined) if joined.peek(2).startswith(b"\x1f\x8b") else joined
    with joined, tarfile.open(fileobj=stream, mode="r|", bufsize=MEGABYTE) as opened:
        for member in opened:
            yield member.name, member.size, partial(opened.extractfile, member) if member.isreg() else None
        while stream.read(MEGABYTE):
            pass


class _Joined(io.RawIOBase):
    """Several files read as one, without a joined copy on the disk."""

    def __init__(self, pieces: Sequence[Path], advance: Callable[[int], None]) -> None:
        self.files = [piece.open("rb") for piece in pieces]
        self.advance = advance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while self.files:
            if count := self.files[0].readinto(buffer):
                self.advance(count // MEGABYTE)
                return count
            self.files.pop(0).close()
        return 0

    def close(self) -> None:
        while self.files:
            self.files.pop().close()
        super().close()
