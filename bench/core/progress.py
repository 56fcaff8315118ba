"""How library code tells of its progress without printing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Advance = Callable[[int], None]


class Reporter:
    """Ignores everything. The command line overrides both methods."""

    def note(self, message: str) -> None:
        """Tell the user one thing worth knowing."""

    def task(self, description: str, total: int, done: int = 0) -> AbstractContextManager[Advance]:
        """Follow a job of `total` units. Call the yielded function with each number of units finished."""
        return nullcontext(lambda units: None)


def format_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    if seconds < 90 * 60:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


def format_bytes(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size / 1e3:.0f} kB"
