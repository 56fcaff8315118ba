"""Many runs."""

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from bench.api.common import Fractions, Names, Numbers, WarningReporter, frame, reporter
from bench.core.lists import listed
from bench.core.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

    from bench.runner.sweep.plan import SweepPlan


def sweep(
    strategies: Names = (),
    targets: Names = "demo",
    *,
    fractions: Fractions = (),
    counts: Numbers = (),
    vary: Mapping[str, Any] | None = None,
    seeds: int = 3,
    pretrain_seeds: int = 1,
    preset: str | None = None,
    model: str | None = None,
    split: str | None = None,
    also_test: Names = (),
    propagate: bool = False,
    choose: str = "random",
    settings: Mapping[str, Any] | None = None,
    dry_run: bool = False,
    progress: bool = False,
    **execution: Any,
) -> "pd.DataFrame":
    """Run a sweep and return one row per cell, with its state and scores. `attrs["plan"]` holds the estimates.

    `vary={"pretrain.steps": [500, 1000]}` is `bench sweep setting`. `execution` takes device, gpus, workers, slurm,
    slurm_options, wait and keep_models. A failed cell gives a warning and does not stop the rest.
    """
    from bench.runner.planner import Planner
    from bench.runner.sweep.execution import Execution
    from bench.runner.sweep.grid import Grid
    from bench.runner.sweep.plan import plan_grid
    from bench.runner.sweep.status import COLUMNS, Status

    grid = Grid(
        strategies=strategies,
        targets=targets,
        fractions=fractions,
        counts=counts,
        seeds=seeds,
        pretrain_seeds=pretrain_seeds,
        vary=vary or {},
        settings=settings or {},
        shared={
            "preset": preset,
            "model": model,
            "split": split,
            "propagate": propagate,
            "choose": choose,
            "also_test": listed(also_test),
        },
    )
    planned = plan_grid(grid, Execution(**execution), Planner(Workspace.current(), reporter(progress)))
    description = planned.describe()
    looked_at = Status(Workspace.current(), WarningReporter())
    cells = frame(looked_at.of_cells(planned.cells.values()) if dry_run else _launch(planned), COLUMNS)
    cells.attrs["plan"] = {key: value for key, value in description.items() if key != "cells"}
    return cells


def reproduce(
    experiment: str,
    *,
    target: str | None = None,
    preset: str | None = None,
    seeds: int = 3,
    pretrain_seeds: int = 1,
    settings: Mapping[str, Any] | None = None,
    dry_run: bool = False,
    progress: bool = False,
    **execution: Any,
) -> "pd.DataFrame":
    """Run a paper's table or figure, and return one row per cell of it: `ours` beside `published`."""
    from bench.reporting.published import COLUMNS
    from bench.runner.planner import Planner
    from bench.runner.sweep.execution import Execution
    from bench.runner.sweep.reproduction import plan_experiment

    reproduction, planned = plan_experiment(
        experiment,
        Execution(**execution),
        Planner(Workspace.current(), reporter(progress)),
        target=target,
        preset=preset,
        seeds=seeds,
        pretrain_seeds=pretrain_seeds,
        settings=dict(settings or {}),
    )
    if planned and not dry_run:
        _launch(planned)
    return frame(reproduction.rows(planned.records() if planned else {}), COLUMNS)


def status() -> "pd.DataFrame":
    """One row per cell of every sweep in this workspace."""
    from bench.runner.sweep.status import COLUMNS, Status

    sweeps = Status(Workspace.current(), WarningReporter()).of_sweeps()
    rows = [{"sweep": each["name"], "started": each["created"], **cell} for each in sweeps for cell in each["cells"]]
    return frame(rows, ["sweep", "started", *COLUMNS])


def _launch(planned: "SweepPlan") -> list[dict[str, Any]]:
    from bench.runner.sweep.launch import launch

    cells = launch(planned)
    if failed := [cell for cell in cells if cell["state"] == "failed"]:
        warnings.warn(f"{len(failed)} of {len(cells)} cells failed. The first: {failed[0]['detail']}", stacklevel=3)
    return cells
