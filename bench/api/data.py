"""Getting, adding and checking datasets."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.api.common import Names, PathLike, reporter
from bench.core.errors import BenchError
from bench.core.lists import listed
from bench.core.workspace import Workspace

if TYPE_CHECKING:
    from bench.data.target import Target


def get_data(dataset: str, *, yes: bool = False, keep_archives: bool = False, progress: bool = False) -> Path:
    """Download a dataset and return its folder. Without `yes` it only raises, with the size and terms."""
    from bench.runner.getting import accept, offer_of

    offer = offer_of(dataset, Workspace.current())
    if not yes:
        raise BenchError(f"{offer} To accept them, pass yes=True.")
    reporter(True).note(str(offer))
    return accept(offer, reporter(progress), keep_archives=keep_archives)


def fetch_weights(strategies: Names = "imagenet", *, model: Names = "resnet18") -> list[str]:
    """Fill HF_HOME with the published weights that these strategies load, and return their names."""
    from bench.runner import fetching

    return fetching.fetch_weights(listed(strategies), listed(model), Workspace.current())


def add_data(
    name: str,
    folder: PathLike,
    *,
    replace: bool = False,
    choose: Callable[[list[str]], int] | None = None,
    progress: bool = False,
    **hints: Any,
) -> Path:
    """Write a card for a recording and return its path. `hints` are the options of `bench data add`."""
    from bench.runner.importing import Hints, add_dataset
    from bench.store.cache import Cache

    def taken(keys: Sequence[str]) -> dict[str, str]:
        return {key: str(value) for key in keys if (value := hints.pop(key, None)) is not None}

    patterns, convention = taken(("images", "masks", "depth", "poses")), taken(("direction", "axes", "quaternion"))
    workspace, told = Workspace.current(), Hints(patterns=patterns, convention=convention, **hints)
    cache = Cache(workspace.cache, reporter(progress))
    return add_dataset(name, Path(folder), told, workspace, cache, replace=replace, choose=choose)


def check_data(dataset: str, *, split: str | None = None, progress: bool = False) -> dict[str, Any]:
    """What `bench data check --json` prints. Geometry that is wrong throughout is under `geometry.error`."""
    from bench.runner.inspection import inspect

    target = _open(dataset, progress)
    return inspect(target, Workspace.current().results / "checks" / f"{_file_name(target)}.png", split)


def suggest(
    target: str, n: int, *, out: PathLike | None = None, run: str | None = None, progress: bool = False
) -> dict[str, Any]:
    """Pick `n` frames to label next and write them for CVAT. Returns what `bench suggest --json` prints."""
    from bench.runner import suggestion
    from bench.store.results import Results

    opened, results = _open(target, progress), Results(Workspace.current().results)
    folder = Path(out) if out else results.root / "suggestions" / _file_name(opened)
    return suggestion.suggest(opened, n, folder, run, results)


def _open(dataset: str, progress: bool) -> "Target":
    from bench.data.target import open_target
    from bench.store.cache import Cache

    workspace = Workspace.current()
    return open_target(dataset, workspace, Cache(workspace.cache, reporter(progress)))


def _file_name(target: "Target") -> str:
    return re.sub(r"[^\w.-]", "-", str(target))
