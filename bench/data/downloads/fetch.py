"""Download one file. A cut connection, or a second attempt, goes on from the bytes already there."""

import hashlib
import http.client
import time
import urllib.error
import urllib.request
from collections.abc import Sequence
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.progress import Reporter

MEGABYTE = 10**6
# In a row, without a byte gained.
ATTEMPTS = 5
PAUSE_SECONDS = 2
TIMEOUT_SECONDS = 60
PARTIAL_CONTENT, RANGE_NOT_SATISFIABLE = 206, 416


def fetch(url: str, path: Path, reporter: Reporter) -> None:
    if path.exists():
        return
    partial = path.with_name(f"{path.name}.part")
    partial.touch()
    failures, furthest = 0, 0
    while True:
        try:
            _continue(url, partial, reporter)
            partial.replace(path)
            return
        except (urllib.error.URLError, http.client.HTTPException, ConnectionError, TimeoutError) as error:
            size = partial.stat().st_size
            failures, furthest = (0, size) if size > furthest else (failures + 1, furthest)
            refused = isinstance(error, urllib.error.HTTPError) and error.code < 500 and error.code != 429
            if refused or failures >= ATTEMPTS:
                raise BenchError(f"Cannot download {url}: {error}. Run the same command again to resume.") from None
            time.sleep(PAUSE_SECONDS * failures)


def verify(pieces: Sequence[Path], checksum: str) -> None:
    """Wrong files are deleted, so that the next attempt starts afresh."""
    algorithm, _, expected = checksum.partition(":")
    digest = hashlib.new(algorithm, usedforsecurity=False)
    for piece in pieces:
        with piece.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    if digest.hexdigest() != expected:
        for piece in pieces:
            piece.unlink()
        raise BenchError(
            f"{pieces[0].name} has the {algorithm} {digest.hexdigest()}, not the published {expected}, "
            "and was deleted. Run the same command again."
        )


def _continue(url: str, partial: Path, reporter: Reporter) -> None:
    have = partial.stat().st_size
    # The file may have been replaced on the server since. It then sends all of the new one.
    version = partial.with_suffix(".version")
    headers = {"Range": f"bytes={have}-", "If-Range": version.read_text() if version.exists() else ""} if have else {}
    request = urllib.request.Request(url, headers={name: value for name, value in headers.items() if value})
    try:
        response = urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        if error.code != RANGE_NOT_SATISFIABLE:
            raise
        if error.headers.get("Content-Range") != f"bytes */{have}":
            partial.write_bytes(b"")
            raise ConnectionError("the file on the server has changed") from None
        return

    have = have if response.status == PARTIAL_CONTENT else 0
    total = have + int(response.headers.get("Content-Length", 0))
    version.write_text(response.headers.get("Last-Modified", ""))
    description = f"{partial.stem}, in MB"
    with (
        response,
        partial.open("ab" if have else "wb") as file,
        reporter.task(description, total // MEGABYTE, have // MEGABYTE) as advance,
    ):
        while block := response.read(MEGABYTE):
            file.write(block)
            advance(1)
        if file.tell() < total:
            raise ConnectionError(f"the connection was cut after {file.tell()} of {total} bytes")
