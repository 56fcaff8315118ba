"""`bench status`."""

from collections import Counter
from typing import Any

from bench.cli import options
from bench.cli.output import print_json, print_line
from bench.cli.progress import TerminalReporter
from bench.core.workspace import Workspace

MOST_LINES = 20


def command(as_json: options.Json = False) -> None:
    """Show the done, running, failed and waiting cells of each sweep."""
    from bench.runner.sweep.status import Status

    sweeps = Status(Workspace.current(), TerminalReporter()).of_sweeps()
    if as_json:
        print_json(sweeps)
        return
    for sweep in sweeps:
        cells = sweep["cells"]
        print_line(f"{sweep['name']}, started {sweep['created'][:16].replace('T', ' ')} UTC: {tally(cells)}")
        for line in (*_lines(cells, "running"), *failure_lines(cells), *_lines(cells, "waiting")):
            print_line(f"  {line}")
    if not sweeps:
        print_line("No sweep has run here. Try: bench sweep label-fraction")


def tally(cells: list[dict[str, Any]]) -> str:
    from bench.runner.sweep.status import STATES

    counts = Counter(cell["state"] for cell in cells)
    return ", ".join(f"{counts[state]} {state}" for state in STATES)


def failure_lines(cells: list[dict[str, Any]]) -> list[str]:
    return _lines(cells, "failed")


def _lines(cells: list[dict[str, Any]], state: str) -> list[str]:
    from bench.store.ledger import Cell

    found, lines = [cell for cell in cells if cell["state"] == state], []
    for cell in found[:MOST_LINES]:
        title = str(Cell(**{key: cell[key] for key in Cell.model_fields}))
        lines.append(": ".join(filter(None, (state, title, cell["detail"]))))
    if len(found) > MOST_LINES:
        lines.append(f"{state}: {len(found) - MOST_LINES} more; --json lists all")
    return lines
