"""Where things live: the working directory, records, datasets and the cache."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

DISTRIBUTION = "pretrain-bench"


@dataclass(frozen=True, kw_only=True)
class Workspace:
    root: Path
    results: Path
    data: Path
    cache: Path

    @classmethod
    def current(cls) -> "Workspace":
        root = Path.cwd()
        return cls(
            root=root,
            results=_folder("BENCH_RESULTS", root / "results"),
            data=_folder("BENCH_DATA", platformdirs.user_data_path(DISTRIBUTION)),
            cache=_folder("BENCH_CACHE", platformdirs.user_cache_path(DISTRIBUTION)),
        )


def _folder(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()


def allocated_cores() -> int:
    """The cores this process may use, which on a cluster are fewer than the machine's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
