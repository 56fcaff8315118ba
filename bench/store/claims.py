"""The right to do one piece of work. A claim never outlives its holder for long."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import filelock

from bench.core.progress import Reporter
from bench.store.files import WriteFailed

FOLDER = "claims"
# Where the file system has no locks, a holder renews its claim, and one left unrenewed for this long is taken over.
LEASE_SECONDS = 120.0
NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


class Claims:
    def __init__(self, cache: Path, reporter: Reporter) -> None:
        self.folder = cache / FOLDER
        self.reporter = reporter

    @contextmanager
    def hold(self, key: str) -> Iterator[None]:
        try:
            lock = self._lock(key)
            lock.acquire(blocking=False)
        except filelock.Timeout:
            self.reporter.note("Waiting for another process that is doing the same work.")
            lock.acquire()
        except OSError as error:
            raise WriteFailed(f"Cannot write to {self.folder.parent}: {error.strerror}. Set BENCH_CACHE.") from None
        try:
            yield
        finally:
            lock.release()

    def is_held(self, key: str) -> bool:
        if not (self.folder / key).exists():
            return False
        try:
            with self._lock(key).acquire(blocking=False):
                return False
        except filelock.Timeout:
            return True

    def any_held(self) -> bool:
        return any(self.is_held(claim.name) for claim in self.folder.glob("[!.]*"))

    def _lock(self, key: str) -> filelock.BaseFileLock:
        if self._has_locks:
            return filelock.FileLock(self.folder / key)
        return filelock.SoftFileLease(self.folder / key, lease_duration=LEASE_SECONDS)

    @cached_property
    def _has_locks(self) -> bool:
        """filelock's own stand-in never expires, so a job that died on another node would block its cell for good."""
        try:
            with filelock.FileLock(self.folder / ".probe", fallback_to_soft=False):
                return True
        except OSError as error:
            if error.errno not in NO_LOCKS:
                raise
            return False
