"""`bench leaderboard` and `bench report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bench.cli import options
from bench.cli.output import print_as, print_line
from bench.cli.progress import TerminalReporter
from bench.core.workspace import Workspace

Baseline = Annotated[str | None, Option(help="The row that gains are measured from. Default: random.")]
Targets = Annotated[str, Option("--target", help="Only these: NAME or NAME:SCENE, with commas.")]
Models = Annotated[str, Option("--model", help="Only these models, decoders or encoders.")]
Presets = Annotated[str, Option("--preset", help="Only these presets.")]
Fractions = Annotated[str, Option("--fraction", "--label-fraction", help="Only these label fractions.")]
Counts = Annotated[str, Option("--count", "--label-count", help="Only these numbers of labelled frames.")]


def command(
    output_format: options.OutputFormat = options.Format.TABLE,
    baseline: Baseline = None,
    target: Targets = "",
    model: Models = "",
    preset: Presets = "",
    fraction: Fractions = "",
    count: Counts = "",
    as_json: options.Json = False,
) -> None:
    """Rank the stored runs by mIoU, with intervals and ties. Only comparable runs share a table."""
    from bench.reporting.leaderboard import COLUMNS, Selection, flat_rows
    from bench.reporting.sheets import leaderboard_sheet
    from bench.reporting.tables import Table
    from bench.runner.publishing import load_tables, without_cycle_search

    workspace, output_format = Workspace.current(), options.Format.JSON if as_json else output_format
    selection = Selection.of(baseline, target=target, model=model, preset=preset, fraction=fraction, count=count)

    def show(tables: list[Table]) -> None:
        print_as(output_format, lambda: map(leaderboard_sheet, tables), COLUMNS, flat_rows(tables))
        if not tables and output_format is options.Format.TABLE:
            print_line(f"No runs in {workspace.results} yet. Try `bench sweep label-fraction`, or `bench run`.")

    with without_cycle_search():
        show(load_tables(selection, workspace, TerminalReporter()))


def report_command(
    out: Annotated[Path | None, Option(help="The HTML file. Default: report.html among the results.")] = None,
    baseline: Baseline = None,
    target: Targets = "",
    model: Models = "",
    preset: Presets = "",
    fraction: Fractions = "",
    count: Counts = "",
) -> None:
    """Write the leaderboard, plots, galleries and protocol as one HTML file, and the plots as PDF and PNG."""
    from bench.reporting.leaderboard import Selection
    from bench.reporting.report import plots_folder
    from bench.runner.publishing import publish_report

    selection = Selection.of(baseline, target=target, model=model, preset=preset, fraction=fraction, count=count)
    page = publish_report(selection, out, Workspace.current(), TerminalReporter())
    print_line(f"Report: {page}")
    print_line(f"Plots: {plots_folder(page)}")
