"""`bench reproduce`."""

from typing import Annotated

from typer import Argument, Option

from bench.cli import options
from bench.cli.output import print_as
from bench.cli.progress import TerminalReporter
from bench.cli.sweep import conclude, run_sweep, show_plan
from bench.core.errors import BenchError
from bench.core.workspace import Workspace


def command(
    experiment: Annotated[str, Argument(help="See `bench list experiments`.")],
    target: Annotated[str | None, Option(help="Use this in place of the paper's data.")] = None,
    preset: Annotated[str | None, Option(help="Default: the paper's with a GPU or Slurm, else quick.")] = None,
    seeds: options.Seeds = 3,
    pretrain_seeds: options.PretrainSeeds = 1,
    assignments: options.Assignments = None,
    keep_models: options.KeepModels = "first",
    device: options.Device = None,
    gpus: options.Gpus = "",
    workers: options.Workers = 1,
    slurm: options.Slurm = None,
    slurm_options: options.SlurmOptions = None,
    wait: options.Wait = False,
    dry_run: options.DryRun = False,
    output_format: options.OutputFormat = options.Format.TABLE,
    as_json: options.Json = False,
) -> None:
    """Run a table or figure of either paper, and print our scores beside the published ones."""
    from bench.reporting.published import COLUMNS
    from bench.runner.planner import Planner
    from bench.runner.sweep.execution import Execution
    from bench.runner.sweep.reproduction import plan_experiment

    execution = Execution(
        device=device,
        gpus=gpus,
        workers=workers,
        slurm=slurm,
        slurm_options=options.assigned(slurm_options),
        wait=wait,
        keep_models=keep_models,
    )
    reproduction, sweep = plan_experiment(
        experiment,
        execution,
        Planner(Workspace.current(), TerminalReporter()),
        target=target,
        preset=preset,
        seeds=seeds,
        pretrain_seeds=pretrain_seeds,
        settings=options.assigned(assignments),
    )
    if sweep:
        show_plan(sweep, on_stdout=False)
    cells = run_sweep(sweep) if sweep and not dry_run else []
    records = sweep.records() if sweep else {}
    output_format = options.Format.JSON if as_json else output_format
    print_as(output_format, lambda: [reproduction.sheet(records)], COLUMNS, reproduction.rows(records))
    if cells:
        conclude(cells)
    elif not dry_run:
        raise BenchError(f"Every cell of {experiment} lacks data. Get it, or try other data with --target demo.")
