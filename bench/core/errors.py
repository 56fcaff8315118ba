"""The errors that a user can fix. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal

Failure = Literal["diverged", "collapsed"]


class BenchError(Exception):
    """Something the user can fix. The message names the file or value, the cause and the fix."""


class MissingDataset(BenchError):
    def __init__(self, dataset: str, message: str) -> None:
        """`dataset` is NAME or NAME:SCENE, as `bench data get` takes it."""
        super().__init__(message)
        self.dataset = dataset


class TrainingFailed(BenchError):
    """Training ran but gave no usable model. Such a run is recorded and never ranked."""

    def __init__(self, status: Failure, message: str) -> None:
        super().__init__(message)
        self.status = status


def unknown_name(kind: str, name: str, known: Iterable[str]) -> BenchError:
    """Build the error for a name that is not among `known`, offering the nearest."""
    names = sorted(known)
    message = f"Unknown {kind} '{name}'."
    if nearest := get_close_matches(name.lower(), names, n=1):
        message += f" Did you mean '{nearest[0]}'?"
    if 0 < len(names) <= 12:
        message += f" Choose from: {', '.join(names)}."
    return BenchError(message)
