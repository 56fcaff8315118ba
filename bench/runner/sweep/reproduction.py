"""A paper's table or figure as a sweep."""

from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

from bench.core.errors import BenchError
from bench.core.experiment import Column, Experiment, Line, load_experiment
from bench.core.settings import flatten
from bench.core.strategy import resolve_strategy
from bench.models.devices import choose_device
from bench.reporting.published import Entry, Reproduction
from bench.runner.plan import Plan
from bench.runner.planner import Planner
from bench.runner.spec import RunSpec
from bench.runner.sweep.execution import Execution
from bench.runner.sweep.grid import refuse_unused, seed_pairs, settings_of
from bench.runner.sweep.plan import SweepPlan, plan_cells, sweep_of


class ExperimentPlan(NamedTuple):
    reproduction: Reproduction
    sweep: SweepPlan | None  # None if every cell lacks data


def plan_experiment(
    name: str,
    execution: Execution,
    planner: Planner,
    *,
    target: str | None = None,
    preset: str | None = None,
    seeds: int,
    pretrain_seeds: int = 1,
    settings: dict[str, Any],
) -> ExperimentPlan:
    """`target` replaces the paper's. Without a GPU the preset is `quick`, since the paper's would take weeks."""
    experiment, settings = load_experiment(name, planner.workspace), flatten(settings)
    on_gpu = execution.slurm or choose_device(execution.devices()[0]).type == "cuda"
    preset = preset or (experiment.preset if on_gpu else "quick")
    known = {line.strategy: settings_of(line.strategy, planner.workspace) for line in experiment.rows}
    refuse_unused(list(settings), list(known.values()))
    if target:
        planner.target(target)
    # A mistake in the options must not pass for missing data.
    for strategy, keys in known.items():
        resolve_strategy(strategy, preset, _only(settings, keys), planner.workspace)

    entries, plans = [], []
    differences = [*experiment.differences, *_differences(experiment, preset, settings)]
    for line, column in product(experiment.rows, experiment.columns):
        if column.label in line.without:
            continue
        spec = _spec(experiment, line, column, preset)
        spec = replace(spec, target=target or spec.target)
        own = _only({**spec.settings, **settings}, known[line.strategy])
        specs = [replace(spec, seed=seed, settings=own | more) for seed, more in seed_pairs(seeds, pretrain_seeds)]
        try:
            planned, lacking = list(filter(None, plan_cells(specs, execution, planner, None))), ""
        except BenchError as error:
            planned, lacking = [], str(error)
        plans += planned
        differences += _data_differences(column, planned[0]) if planned else []
        entries.append(Entry(line=line, column=column, runs=tuple(plan.id for plan in planned), lacking=lacking))
    return ExperimentPlan(
        reproduction=Reproduction(experiment, tuple(entries), tuple(dict.fromkeys(differences))),
        sweep=sweep_of(f"reproduce {name}", plans, execution, planner) if plans else None,
    )


def _spec(experiment: Experiment, line: Line, column: Column, preset: str) -> RunSpec:
    as_published = preset == experiment.preset
    return RunSpec(
        strategy=line.strategy,
        target=column.target,
        preset=preset,
        model=experiment.model,
        split=column.split,
        label_fraction=column.label_fraction,
        label_count=column.label_count,
        settings=flatten(experiment.schedule if as_published else {})
        | flatten(line.settings)
        | flatten(column.settings),
    )


def _only(settings: dict[str, Any], known: set[str]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if key in known}


def _differences(experiment: Experiment, preset: str, settings: dict[str, Any]) -> list[str]:
    differences = [f"You set {key}={value}." for key, value in settings.items()]
    if preset != experiment.preset:
        differences.append(f"The preset is {preset}, not {experiment.preset}, so the scores do not compare directly.")
    return differences


def _data_differences(column: Column, plan: Plan) -> list[str]:
    target, differences = plan.target, []
    if target.name != column.target or column.scene not in ("", target.files.scene.partition("/")[0]):
        theirs = f"{column.target}:{column.scene}".rstrip(":")
        differences.append(f"The target is {target}, not {theirs}, so the scores do not compare directly.")
    if column.labelled and column.labelled != len(plan.split.labelled):
        differences.append(f"{column.label}: {len(plan.split.labelled)} frames are labelled, not {column.labelled}.")
    return differences
