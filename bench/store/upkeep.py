"""List the cache with its sizes, and prune it."""

import re
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bench.core.errors import BenchError, unknown_name
from bench.store.cache import Cache

# BENCH_CACHE may name a folder that holds other things too. Only what bears one of our keys is ours to delete.
ENTRY_NAME = re.compile(r"[0-9a-f]{12}|[0-9a-f]{16}|[0-9a-f]{16}\.safetensors|\.[0-9a-f]{16}\..*\.partial")
# These took training to make. The rest comes back in minutes.
TRAINED_KINDS = ("weights", "unfinished", "finetunings", "failures")
SECONDS_PER_DAY = 86400


class Usage(NamedTuple):
    kind: str
    entries: int
    bytes: int


def cache_usage(cache: Cache) -> list[Usage]:
    return sorted((_usage(kind, paths) for kind, paths in _entries(cache).items()), key=lambda usage: -usage.bytes)


def prune(
    cache: Cache, kinds: Sequence[str] = (), *, everything: bool = False, older_than: float = 0, dry_run: bool = False
) -> list[Usage]:
    """Delete the entries of `kinds` that were made over `older_than` days ago. By default trained ones stay."""
    entries = _entries(cache)
    for kind in set(kinds) - {*entries, *TRAINED_KINDS}:
        raise unknown_name("kind of cache entry", kind, entries)
    if not dry_run and cache.claims.any_held():
        raise BenchError(f"A run is using the cache {cache.root}. Prune it once `bench status` shows nothing running.")

    latest, removed = time.time() - older_than * SECONDS_PER_DAY, []
    for kind, paths in entries.items():
        wanted = kind in kinds if kinds else everything or kind not in TRAINED_KINDS
        doomed = [path for path in paths if (wanted or path.suffix == ".partial") and path.stat().st_mtime < latest]
        if doomed:
            removed.append(_usage(kind, doomed))
        for path in () if dry_run else doomed:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    return removed


def _entries(cache: Cache) -> dict[str, list[Path]]:
    folders = [folder for folder in sorted(cache.root.glob("*")) if folder.is_dir() and folder != cache.claims.folder]
    found = {folder.name: [path for path in folder.iterdir() if ENTRY_NAME.fullmatch(path.name)] for folder in folders}
    return {kind: paths for kind, paths in found.items() if paths}


def _usage(kind: str, paths: list[Path]) -> Usage:
    size = 0
    for path in paths:
        # A run may finish, and take its checkpoints away, while they are counted.
        with suppress(FileNotFoundError):
            size += sum(file.stat().st_size for file in (path.rglob("*") if path.is_dir() else [path]))
    return Usage(kind, len(paths), size)
