"""The leaderboard's tables and rows."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from bench.reporting.statistics import Scores
from bench.store.record import Record


@dataclass(kw_only=True)
class Row:
    """One pretraining. Each `_ci` is half the width of a 95% interval. A row with no rank has a note that says why."""

    rank: int | None = None
    strategy: str
    variant: str
    miou: float | None = None
    miou_ci: float | None = None
    pixel_accuracy: float | None = None
    pixel_accuracy_ci: float | None = None
    mean_accuracy: float | None = None
    mean_accuracy_ci: float | None = None
    n: int
    gain: float | None = None
    gain_ci: float | None = None
    labels_to_match: float | None = None
    labels_to_match_bound: str = ""  # "at most" or "more than", where the curve does not cross
    pretraining_crops: int
    pretraining_seconds: float
    seeds: tuple[int, ...]
    pretraining_seeds: tuple[int, ...]
    consumed: tuple[str, ...]
    pretrained: tuple[str, ...]
    note: str
    runs: tuple[str, ...]
    # Those behind its scores, and what identifies it in other tables.
    records: list[Record] = field(repr=False)
    identity: tuple[str, str]

    @property
    def label(self) -> str:
        return f"{self.strategy} {self.variant}".strip()


@dataclass(kw_only=True)
class Table:
    """Rows that share their data, split, label count, model and fine-tuning."""

    target: str
    scene: str
    tested_on: str  # another target, if these scores are not from its own test frames
    test_frames: int
    frames: int
    expected_frames: int
    labelled: int
    validation: int
    split: str
    propagate: bool
    choose: str
    preset: str
    model: str
    changes: str
    baseline: str
    comparison_key: str
    last_run: str
    # Whether the same protocol has run since, on changed data or code.
    superseded: bool = False
    rows: list[Row]
    example: Record = field(repr=False)

    @property
    def ranked(self) -> list[Row]:
        return [row for row in self.rows if row.rank]

    @property
    def edition(self) -> tuple[int, str, str]:
        """The scoring code's version, and the fingerprints of the data."""
        record = self.example
        other = record.also_tested[self.tested_on].fingerprint if self.tested_on else ""
        return record.protocol_version, record.dataset.fingerprint, other

    @property
    def baseline_row(self) -> Row | None:
        return next((row for row in self.rows if row.label == self.baseline), None)


def scores_of(records: Iterable[Record], score: Callable[[Record], float]) -> Scores:
    return {(record.seed, record.pretraining.seed or 0): score(record) for record in records}


def metric_scores(records: Iterable[Record], metric: str = "miou") -> Scores:
    return scores_of(records, lambda record: getattr(record.metrics, metric))


def is_shared(setting: str) -> bool:
    """Whether the setting belongs to a whole table rather than to one row."""
    return setting.partition(".")[0] in ("model", "size", "finetune")


def grouped(items: Iterable[Any], key: Callable[[Any], Hashable]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
