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
