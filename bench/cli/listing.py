"""`bench list`."""

from typing import Annotated, Any

from typer import Argument, Option

from bench.cli.output import print_json, print_table
from bench.core.workspace import Workspace

# The rest is in the JSON.
SHOWN = ("name", "needs", "ready", "description", "detail")


def command(
    kind: Annotated[str, Argument(help="strategies, datasets, presets, models or experiments.")],
    as_json: Annotated[bool, Option("--json", help="Print every detail, as JSON.")] = False,
) -> None:
    """Show the names that the other commands accept."""
    from bench.runner.inventory import list_items

    items = list_items(kind, Workspace.current())
    if as_json:
        print_json(items)
        return
    shown = [key for key in SHOWN if key in items[0]]
    print_table([key.capitalize() for key in shown], ([_cell(item[key]) for key in shown] for item in items))


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (", ".join(value) or "-") if isinstance(value, list) else str(value)
