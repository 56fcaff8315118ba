"""Printing. Results go to stdout and everything else to stderr. Users' text is never read as markup."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len
from rich.console import Console

from bench.cli.options import Format
from bench.core.text import printable

if TYPE_CHECKING:
    from bench.reporting.sheets import Sheet

GAP = "  "

messages = Console(stderr=True, highlight=False, markup=False, emoji=False)


def tell(message: str) -> None:
    messages.print(printable(message), soft_wrap=True)


def print_line(text: str = "") -> None:
    sys.stdout.write(printable(text) + "\n")


def print_json(document: Any) -> None:
    sys.stdout.write(json.dumps(document, indent=1) + "\n")


def print_as(
    output_format: Format, sheets: "Callable[[], Iterable[Sheet]]", columns: Sequence[str], rows: list[dict[str, Any]]
) -> None:
    """The `sheets` are for people, and the `rows` for programs."""
    from bench.reporting import formats

    if output_format is Format.JSON:
        print_json(rows)
    elif output_format is Format.CSV:
        sys.stdout.write(formats.comma_separated(columns, rows))
    elif output_format is Format.TABLE:
        for sheet in sheets():
            print_sheet(sheet)
    else:
        sys.stdout.write((formats.markdown if output_format is Format.MARKDOWN else formats.latex)(sheets()))


def print_sheet(sheet: "Sheet") -> None:
    for title in sheet.titles:
        print_line(title)
    numeric = [heading.text for heading in sheet.headings if heading.numeric]
    print_table([heading.text for heading in sheet.headings], sheet.rows, numeric=numeric)
    for note in (*sheet.notes, ""):
        print_line(note)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, numeric: Sequence[str] = ()) -> None:
    """One line a row, which a script can search. Only a terminal that is too narrow for that gets folded cells."""
    cells = [[printable(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    total = sum(widths) + len(GAP) * (len(widths) - 1)
    if sys.stdout.isatty() and total > (terminal := Console(highlight=False, markup=False, emoji=False)).width:
        _print_folded(cells, numeric, terminal)
        return

    def padded(cell: str, width: int, heading: str) -> str:
        space = " " * (width - cell_len(cell))
        return space + cell if heading in numeric else cell + space

    lines = [GAP.join(map(padded, row, widths, headings)).rstrip() for row in cells]
    sys.stdout.write("\n".join([lines[0], "-" * total, *lines[1:], ""]))


def _print_folded(cells: list[list[str]], numeric: Sequence[str], terminal: Console) -> None:
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in cells[0]:
        table.add_column(heading, justify="right" if heading in numeric else "left", overflow="fold")
    for row in cells[1:]:
        table.add_row(*row)
    terminal.print(table)
