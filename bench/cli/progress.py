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
    started, done_before = time.monotonic(), done
    next_line = started + FIRST_LINE_SECONDS

    def advance(units: int) -> None:
        nonlocal done, next_line
        done += units
        now = time.monotonic()
        if now >= next_line and done_before < done < total:
            left = (now - started) / (done - done_before) * (total - done)
            tell(f"{description}: {done}/{total}, {format_duration(left)} left")
            next_line = now + LINE_SECONDS

    yield advance
