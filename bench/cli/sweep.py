"""`bench sweep`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from bench.cli import options
from bench.cli.data import with_offered_downloads
from bench.cli.output import print_json, print_line, print_sheet, tell
from bench.cli.progress import TerminalReporter
from bench.core.errors import BenchError, unknown_name
from bench.core.text import format_bytes, format_duration
from bench.core.workspace import Workspace

if TYPE_CHECKING:
    from bench.runner.sweep.plan import SweepPlan

KINDS = ("label-fraction", "setting")
MOST_NAMED = 12
AXES = {
    "strategy": "Strategies",
    "variant": "Settings",
    "target": "Targets",
    "labelled": "Labelled frames",
    "seed": "Seeds",
}


def command(
    kind: Annotated[str, Argument(help="label-fraction, or setting.")],
    varied: Annotated[list[str] | None, Argument(metavar="[KEY=V1,V2]...", help="For `setting`.")] = None,
    strategies: Annotated[str, Option(help="A,B or all that are ready. Default: random,imagenet,regconsist.")] = "",
    targets: Annotated[str, Option(help="Each is NAME or NAME:SCENE.")] = "demo",
    fractions: Annotated[str, Option(help="As in 0.05,1/16,10%. Default: 5%,10%,20%,30%, or 5% for `setting`.")] = "",
    counts: Annotated[str, Option(help="Numbers of labelled frames, instead of fractions.")] = "",
    seeds: options.Seeds = 3,
    pretrain_seeds: options.PretrainSeeds = 1,
    preset: options.Preset = None,
    model: options.Model = None,
    split: options.SplitName = None,
    also_test: options.AlsoTest = None,
    propagate: options.Propagate = False,
    choose: options.Choose = "random",
    assignments: options.Assignments = None,
    keep_models: options.KeepModels = "first",
    device: options.Device = None,
    gpus: options.Gpus = "",
    workers: options.Workers = 1,
    slurm: options.Slurm = None,
    slurm_options: options.SlurmOptions = None,
    wait: options.Wait = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Run strategies x targets x labels x seeds, each pretraining once. Run it again to resume or extend it."""
    from bench.runner.sweep.execution import Execution
    from bench.runner.sweep.grid import Grid

    if kind not in KINDS:
        raise unknown_name("sweep", kind, KINDS)
    if (kind == "setting") != bool(varied):
        raise BenchError("KEY=V1,V2 goes with `setting`, as in: bench sweep setting pretrain.steps=500,1000")
    grid = Grid(
        strategies=strategies,
        targets=targets,
        fractions=fractions,
        counts=counts,
        seeds=seeds,
        pretrain_seeds=pretrain_seeds,
        vary=options.assigned(varied),
        settings=options.assigned(assignments),
        shared={
            "preset": preset,
            "model": model,
            "split": split,
            "propagate": propagate,
            "choose": choose,
            "also_test": also_test,
        },
    )
    execution = Execution(
        device=device,
        gpus=gpus,
        workers=workers,
        slurm=slurm,
        slurm_options=options.assigned(slurm_options),
        wait=wait,
        keep_models=keep_models,
    )
    from bench.runner.planner import Planner
    from bench.runner.sweep.plan import plan_grid

    sweep = with_offered_downloads(lambda: plan_grid(grid, execution, Planner(Workspace.current(), TerminalReporter())))
    description = show_plan(sweep, on_stdout=dry_run and not as_json)
    if dry_run:
        if as_json:
            print_json(description)
        return
    cells = run_sweep(sweep)
    if as_json:
        print_json(cells)
    else:
        _print_leaderboard(sweep)
    conclude(cells)


def show_plan(sweep: "SweepPlan", *, on_stdout: bool) -> dict[str, Any]:
    plan = sweep.describe()
    cells, disk = plan["cells"], {key: format_bytes(size) for key, size in plan["estimated_bytes"].items()}

    def distinct(key: str) -> str:
        values = [str(value) for value in dict.fromkeys(cell[key] for cell in cells) if value != ""]
        named = ", ".join(values[:MOST_NAMED])
        return f"{named} and {len(values) - MOST_NAMED} more" if len(values) > MOST_NAMED else named

    lines = [
        f"Sweep {plan['name']}, preset {', '.join(plan['presets'])}: {len(cells)} cells, "
        f"{len(cells) - plan['cells_to_run']} already finished.",
        *(f"  {title}: {values}" for key, title in AXES.items() if (values := distinct(key))),
    ]
    if plan["cells_to_run"]:
        where = plan["hardware"]["device"] + (" (this machine, one job at a time)" if sweep.execution.slurm else "")
        lines += [
            f"To run: pretrainings {plan['pretrainings_to_run']}, cells {plan['cells_to_run']}.",
            f"Estimated time: {format_duration(plan['estimated_seconds'])} on {where}.",
            f"Estimated disk: {disk['results']} of results, and up to {disk['cache']} of cache.",
        ]
    for line in lines:
        (print_line if on_stdout else tell)(line)
    return plan


def run_sweep(sweep: "SweepPlan") -> list[dict[str, Any]]:
    from bench.runner.sweep.launch import launch

    try:
        return launch(sweep)
    except KeyboardInterrupt:
        tell("Interrupted. Run the same command again to resume.")
        raise


def conclude(cells: list[dict[str, Any]]) -> None:
    """Name what failed, and exit as `bench run` does if anything did."""
    from bench.cli.status import failure_lines, tally

    for line in (*failure_lines(cells), f"Cells: {tally(cells)}."):
        tell(line)
    if any(cell["state"] in ("running", "waiting") for cell in cells):
        tell("Follow them with `bench status`.")
    if any(cell["state"] == "failed" for cell in cells):
        raise typer.Exit(2)


def _print_leaderboard(sweep: "SweepPlan") -> None:
    from bench.reporting.leaderboard import build_tables
    from bench.reporting.sheets import leaderboard_sheet

    for table in build_tables(sweep.records().values()):
        print_sheet(leaderboard_sheet(table))
