"""Derived data, named by its content key. Anything here can be deleted; what is missing or damaged is rebuilt."""

import json
import shutil
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.progress import Reporter
from bench.core.workspace import allocated_cores
from bench.store.claims import Claims
from bench.store.files import Arrays, DamagedFile, load_arrays, save_arrays, write_atomically
from bench.store.keys import content_key, file_key, file_stamp
from bench.store.stacking import stack

# Rows are stored this many to a file, so that an interruption loses seconds of work.
SHARD_ROWS = 64
MANIFEST = "manifest.json"


class Cache:
    def __init__(self, root: Path, reporter: Reporter) -> None:
        self.root = root
        self.reporter = reporter
        self.claims = Claims(root, reporter)
        # Whether anything had to be computed, rather than read back.
        self.built_something = False

    def path(self, kind: str, key: str) -> Path:
        return self.root / kind / f"{key}.safetensors"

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
        only: Sequence[int] | None = None,
        threads: bool = True,
    ) -> NDArray[Any]:
        """Stack `compute(i)` for every i, or for the ascending `only`. Row i depends on `recipe` and `keys[i]` alone.

        Turn `threads` off when `compute` already uses every core, as torch does.
        """
        wanted = np.arange(len(keys)) if only is None else np.asarray(only)
        groups = np.split(wanted, np.flatnonzero(np.diff(wanted // SHARD_ROWS)) + 1)

        def chunks() -> Iterator[NDArray[Any]]:
            with self.reporter.task(description, len(wanted)) as advance, ThreadPoolExecutor(allocated_cores()) as pool:
                for group in groups:
                    start = int(group[0]) // SHARD_ROWS * SHARD_ROWS
                    build = partial(_computed, compute, range(len(keys))[start : start + SHARD_ROWS], pool, threads)
                    shard = self.arrays(kind, content_key(recipe, keys[start : start + SHARD_ROWS]), build)["rows"]
                    yield shard if len(group) == len(shard) else shard[group - start]
                    advance(len(group))

        return stack(chunks(), len(wanted), self.root)

    def missing_rows(self, kind: str, recipe: Any, keys: Sequence[Any]) -> list[int]:
        """One row of each shard that `rows` has yet to compute."""
        starts = range(0, len(keys), SHARD_ROWS)
        return [
            row for row in starts if not self.path(kind, content_key(recipe, keys[row : row + SHARD_ROWS])).exists()
        ]

    def arrays(self, kind: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
        with suppress(DamagedFile):
            return load_arrays(self.path(kind, key))[0]
        arrays = compute()
        save_arrays(self.path(kind, key), arrays)
        self.built_something = True
        return arrays

    def file_keys(self, paths: Sequence[Path], description: str) -> list[str]:
        """Hashing a dataset can take many minutes, so a file is read again only once its size or times change."""
        distinct = list(dict.fromkeys(paths))
        if not distinct:
            return []

        def hashed(row: int) -> NDArray[np.uint8]:
            return np.frombuffer(bytes.fromhex(file_key(distinct[row])), np.uint8)

        rows = self.rows("file-keys", "one file a row", list(map(file_stamp, distinct)), hashed, description)
        keys = {path: row.tobytes().hex() for path, row in zip(distinct, rows, strict=True)}
        return [keys[path] for path in paths]

    def folder(self, kind: str, key: str, fill: Callable[[Path], None]) -> Path:
        """Return the folder for `key`, calling `fill` on an empty one unless it is already whole."""
        folder = self.root / kind / key
        with self.claims.hold(key):
            with suppress(OSError, ValueError):
                if json.loads((folder / MANIFEST).read_bytes()) == _checksums(folder):
                    return folder
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            fill(folder)
            write_atomically(folder / MANIFEST, json.dumps(_checksums(folder)).encode())
            self.built_something = True
        return folder


def _checksums(folder: Path) -> dict[str, int]:
    files = [file for file in folder.rglob("[!.]*") if file.is_file() and file.name != MANIFEST]
    return {file.relative_to(folder).as_posix(): zlib.crc32(file.read_bytes()) for file in files}


def _computed(compute: Callable[[int], NDArray[Any]], rows: range, pool: ThreadPoolExecutor, threads: bool) -> Arrays:
    return {"rows": np.stack(list((pool.map if threads else map)(compute, rows)))}
