"""What the functions of the API share."""

import os
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from bench.core.progress import Reporter

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]
# One value, a list of them, or text with commas.
Names = str | Iterable[str]
Fractions = str | float | Iterable[str | float]
Numbers = str | int | Iterable[int]


class WarningReporter(Reporter):
    def note(self, message: str) -> None:
        warnings.warn(message, stacklevel=5)


def reporter(progress: bool) -> Reporter:
    from bench.cli.progress import TerminalReporter

    return TerminalReporter() if progress else Reporter()


def frame(rows: list[dict[str, Any]], columns: Iterable[str]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows, columns=list(columns))
