"""Progress with the time left: a bar at a terminal, and an occasional line in a log."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from bench.cli.output import messages, tell
from bench.core.progress import Advance, Reporter
from bench.core.text import format_duration, printable

FIRST_LINE_SECONDS = 5
LINE_SECONDS = 30
LEAST_TIMED_SECONDS = 2


class TerminalReporter(Reporter):
    def note(self, message: str) -> None:
        tell(message)

    def task(self, description: str, total: int, done: int = 0) -> AbstractContextManager[Advance]:
        return (_bar if messages.is_interactive else _log_lines)(description, total, done)


@contextmanager
def _bar(description: str, total: int, done: int) -> Iterator[Advance]:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("left"),
    )
    with Progress(*columns, console=messages, transient=True, refresh_per_second=2, redirect_stdout=False) as progress:
        bar = progress.add_task(printable(description), total=total, completed=done)
        yield lambda units: progress.advance(bar, units)


@contextmanager
def _log_lines(description: str, total: int, done: int) -> Iterator[Advance]:
    # The rate is measured from the first unit on, which also pays for whatever had to be set up.
    first: tuple[float, int] | None = None
    next_line = time.monotonic() + FIRST_LINE_SECONDS

    def advance(units: int) -> None:
        nonlocal done, first, next_line
        done += units
        now = time.monotonic()
        started, done_before = first = first or (now, done)
        if now >= max(next_line, started + LEAST_TIMED_SECONDS) and done_before < done < total:
            left = (now - started) / (done - done_before) * (total - done)
            tell(f"{description}: {done}/{total}, {format_duration(left)} left")
            next_line = now + LINE_SECONDS

    yield advance
