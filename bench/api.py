"""Every command as a function. Each imports what it needs when called, so that `import bench` is instant."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.core.progress import Reporter
from bench.core.workspace import Workspace
from bench.runner.spec import RunSpec

if TYPE_CHECKING:
    import pandas as pd

    from bench.store.record import Record

PathLike = str | os.PathLike[str]


def run(
    strategy: str,
    target: str,
    *,
    preset: str | None = None,
    model: str | None = None,
    label_fraction: str | float | None = None,
    label_count: int | None = None,
    seed: int = 0,
    split: str | None = None,
    settings: Mapping[str, Any] | None = None,
    device: str | None = None,
    progress: bool = False,
) -> "Record":
    """Pretrain, fine-tune and score, as `bench run` does. `settings` holds what `--set` would.

    Raises `BenchError` for bad input, and `TrainingFailed`, after storing the record, if training went wrong.
    """
    from bench.runner.execute import execute, raise_if_failed
    from bench.runner.plan import plan_run

    spec = RunSpec(
        strategy=strategy,
        target=target,
        preset=preset,
        model=model,
        label_fraction=label_fraction,
        label_count=label_count,
        seed=seed,
        split=split,
        settings=settings or {},
        device=device,
    )
    record = execute(plan_run(spec, Workspace.current(), _reporter(progress)))
    raise_if_failed(record)
    return record


def plan(strategy: str, target: str, **options: Any) -> dict[str, Any]:
    """What `run` would do with the same arguments, as `bench run --dry-run --json` gives it."""
    from bench.runner.plan import plan_run

    return plan_run(RunSpec(strategy=strategy, target=target, **options), Workspace.current(), Reporter()).describe()


def leaderboard() -> "pd.DataFrame":
    """One row per strategy and table. Rows are comparable only when their `comparison_key` is equal."""
    import pandas as pd

    from bench.reporting.leaderboard import COLUMNS, build_tables, flat_rows
    from bench.store.results import Results

    tables = build_tables(Results(Workspace.current().results).load_all(_WarningReporter()))
    return pd.DataFrame(flat_rows(tables), columns=COLUMNS).astype({"rank": "Int64"})


def predict(
    run: str, images: PathLike | Iterable[PathLike], out: PathLike, *, device: str | None = None, progress: bool = False
) -> list[Path]:
    """Write one PNG of label ids per image, with the model of the run whose id starts with `run`."""
    from bench.runner.prediction import predict_with_run

    inputs = [Path(images)] if isinstance(images, str | os.PathLike) else [Path(image) for image in images]
    return predict_with_run(run, inputs, Path(out), device, Workspace.current(), _reporter(progress))


def available(kind: str) -> list[dict[str, Any]]:
    """The strategies, datasets, presets or models, as `bench list KIND --json` gives them."""
    from bench.runner.inventory import list_items

    return list_items(kind, Workspace.current())


class _WarningReporter(Reporter):
    def note(self, message: str) -> None:
        warnings.warn(message, stacklevel=4)


def _reporter(progress: bool) -> Reporter:
    from bench.cli.progress import TerminalReporter

    return TerminalReporter() if progress else Reporter()
