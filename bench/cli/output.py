"""Printing. Results go to stdout and everything else to stderr. Users' text is never read as markup."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# A pipe has no width, and wrapping would break up names that a script looks for.
UNWRAPPED = 10_000

messages = Console(stderr=True, highlight=False)


def plain(text: object) -> Text:
    """Text in which neither markup nor a control character has any effect."""
    return Text("".join(character if character.isprintable() else repr(character)[1:-1] for character in str(text)))


def tell(message: str) -> None:
    messages.print(plain(message), soft_wrap=True)


def print_line(text: str = "") -> None:
    _stdout().print(plain(text), soft_wrap=True)


def print_json(document: Any) -> None:
    sys.stdout.write(json.dumps(document, indent=1) + "\n")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], *, numeric: Sequence[str] = ()) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, justify="right" if heading in numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    _stdout().print(table)


def _stdout() -> Console:
    return Console(highlight=False, width=None if sys.stdout.isatty() else UNWRAPPED)
