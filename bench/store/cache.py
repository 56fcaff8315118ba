"""Derived data, named by its content key. Anything here can be deleted; what is missing or damaged is rebuilt."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.progress import Reporter
from bench.core.workspace import allocated_cores
from bench.store.files import DamagedFile, load_arrays, save_arrays, write_atomically
from bench.store.keys import content_key

# Rows are stored this many to a file, so that an interruption loses seconds of work.
SHARD_ROWS = 64
MANIFEST = "manifest.json"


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
        lock = filelock.FileLock(self.root / "claims" / key)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            self.reporter.note("Waiting for another process that is doing the same work.")
            lock.acquire()
        except OSError as error:
            raise BenchError(f"Cannot write to the cache {self.root}: {error.strerror}. Set BENCH_CACHE.") from None
        try:
            yield
        finally:
            lock.release()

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
                sizes = json.loads((folder / MANIFEST).read_bytes())
                if all((folder / name).stat().st_size == size for name, size in sizes.items()):
                    return folder
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            fill(folder)
            files = [file for file in folder.rglob("*") if file.is_file()]
            sizes = {file.relative_to(folder).as_posix(): file.stat().st_size for file in files}
            write_atomically(folder / MANIFEST, json.dumps(sizes).encode())
            self.built_something = True
        return folder
