"""`bench leaderboard`."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Option

from bench.cli.output import print_json, print_line, print_table
from bench.cli.progress import TerminalReporter
from bench.core.workspace import Workspace

if TYPE_CHECKING:
    from bench.reporting.leaderboard import Row, Table

HEADINGS = ("#", "Strategy", "mIoU", "Pixel\nacc.", "Mean\nacc.", "Seeds", "Used", "Pre-\ntrained", "Run")


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


def command(output_format: Annotated[Format, Option("--format", help="How to print it.")] = Format.TABLE) -> None:
    """Rank the stored runs by mIoU. Only comparable runs share a table."""
    from bench.reporting.leaderboard import build_tables, flat_rows
    from bench.store.results import Results

    results = Results(Workspace.current().results)
    tables = build_tables(results.load_all(TerminalReporter()))
    if output_format is Format.JSON:
        print_json(flat_rows(tables))
        return
    for table in tables:
        for line in _title(table):
            print_line(line)
        print_table(HEADINGS, map(_cells, table.rows), numeric=("#", *HEADINGS[2:6]))
        print_line()
    if tables:
        print_line("Percent, as means over seeds. Ranks follow the means and claim no significance.")
    else:
        print_line(f"No runs in {results.root} yet. Try: bench run --strategy regconsist --target demo")


def _title(table: "Table") -> tuple[str, str]:
    partial = f" (a partial copy: {table.expected_frames} expected)" if table.frames < table.expected_frames else ""
    validated = f" and {table.validation} more for validation" if table.validation else ""
    return (
        f"{table.target}:{table.scene}, {table.labelled} of {table.frames} frames labelled{validated}{partial}",
        f"{table.model}, preset {table.preset}, split {table.split} {table.changes}".strip(),
    )


def _cells(row: "Row") -> list[object]:
    name = " ".join(filter(None, (row.strategy, row.variant, row.note and f"({row.note})")))
    scores = ["-" if score is None else f"{score:.1f}" for score in (row.miou, row.pixel_accuracy, row.mean_accuracy)]
    inputs = [", ".join(row.consumed) or "-", "all" if "decoder" in row.pretrained else "".join(row.pretrained) or "-"]
    return [row.rank or "-", name, *scores, len(row.seeds), *inputs, row.runs[0][:6]]
