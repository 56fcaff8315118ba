"""Derived data, named by its content key. Anything here can be deleted; what is missing or damaged is rebuilt."""

import json
import shutil
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from numpy.typing import NDArray

from bench.core.progress import Reporter
from bench.core.workspace import allocated_cores
from bench.store.files import DamagedFile, WriteFailed, load_arrays, save_arrays, write_atomically
from bench.store.keys import content_key

# Rows are stored this many to a file, so that an interruption loses seconds of work.
SHARD_ROWS = 64
MANIFEST = "manifest.json"
CLAIMS = "claims"


class Cache:
    def __init__(self, root: Path, reporter: Reporter) -> None:
        self.root = root
        self.reporter = reporter
        # Whether anything had to be computed, rather than read back.
        self.built_something = False

    def path(self, kind: str, key: str) -> Path:
        return self.root / kind / f"{key}.safetensors"

    @contextmanager
    def claim(self, key: str) -> Iterator[None]:
        """Hold the right to work on `key`. The system releases it when its holder dies."""
        lock = self._lock(key)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            self.reporter.note("Waiting for another process that is doing the same work.")
            lock.acquire()
        except OSError as error:
            raise WriteFailed(f"Cannot write to the cache {self.root}: {error.strerror}. Set BENCH_CACHE.") from None
        try:
            yield
        finally:
            lock.release()

    def is_claimed(self, key: str) -> bool:
        """Whether a live process is working on `key`."""
        lock = self._lock(key)
        if not Path(lock.lock_file).exists():
            return False
        try:
            with lock.acquire(blocking=False):
                return False
        except filelock.Timeout:
            return True

    @contextmanager
    def unfinished(self, key: str) -> Iterator["Cache"]:
        """Yield a cache for the checkpoints of `key`. It is deleted once the block ends without an error."""
        folder = self.root / "unfinished" / key
        yield Cache(folder, self.reporter)
        shutil.rmtree(folder, ignore_errors=True)

    def rows(
        self,
        kind: str,
        recipe: Any,
        keys: Sequence[Any],
        compute: Callable[[int], NDArray[Any]],
        description: str,
        *,
        threads: bool = True,
    ) -> NDArray[Any]:
        """Stack `compute(i)` for every i. Row i may depend only on `recipe` and `keys[i]`.

        Turn `threads` off when `compute` already uses every core, as torch does.
        """
        stacked: NDArray[Any] | None = None
        with self.reporter.task(description, len(keys)) as advance, ThreadPoolExecutor(allocated_cores()) as pool:
            for start in range(0, len(keys), SHARD_ROWS):
                stop = min(start + SHARD_ROWS, len(keys))
                path = self.path(kind, content_key(recipe, keys[start:stop]))
                try:
                    shard = load_arrays(path)[0]["rows"]
                except DamagedFile:
                    shard = np.stack(list((pool.map if threads else map)(compute, range(start, stop))))
                    save_arrays(path, {"rows": shard})
                    self.built_something = True
                if stacked is None:
                    stacked = np.empty((len(keys), *shard.shape[1:]), shard.dtype)
                stacked[start:stop] = shard
                advance(stop - start)
        assert stacked is not None, "there must be at least one row"
        return stacked

    def folder(self, kind: str, key: str, fill: Callable[[Path], None]) -> Path:
        """Return the folder for `key`, calling `fill` on an empty one unless it is already whole."""
        folder = self.root / kind / key
        with self.claim(key):
            with suppress(OSError, ValueError):
                if json.loads((folder / MANIFEST).read_bytes()) == _checksums(folder):
                    return folder
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            fill(folder)
            write_atomically(folder / MANIFEST, json.dumps(_checksums(folder)).encode())
            self.built_something = True
        return folder

    def _lock(self, key: str) -> filelock.BaseFileLock:
        return filelock.FileLock(self.root / CLAIMS / key)


def _checksums(folder: Path) -> dict[str, int]:
    files = [file for file in folder.rglob("[!.]*") if file.is_file() and file.name != MANIFEST]
    return {file.relative_to(folder).as_posix(): zlib.crc32(file.read_bytes()) for file in files}
