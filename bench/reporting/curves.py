"""mIoU against the number of labels, across tables that differ in nothing else."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from bench.reporting.statistics import Estimate, Scores, estimate
from bench.reporting.tables import Row, Table, grouped, is_shared, scores_of
from bench.store.keys import content_key
from bench.store.record import Record


class Point(NamedTuple):
    labelled: int
    scores: Scores
    row: Row

    @property
    def estimate(self) -> Estimate:
        return estimate(self.scores)


@dataclass(frozen=True)
class Series:
    tables: list[Table]  # fewest labels first

    @cached_property
    def seeds(self) -> set[int]:
        ranked = [set(table.ranked[0].seeds) for table in self.tables if table.ranked]
        return set.intersection(*ranked) if ranked else set()

    @cached_property
    def shares_test_frames(self) -> bool:
        """Whether every point is scored on the test frames of the largest label count."""
        records = (record for table in self.tables for row in table.ranked for record in row.records)
        return all(self._surplus(record) < max(1, len(record.miou_on_fewer_frames)) for record in records)

    @cached_property
    def curves(self) -> dict[tuple[str, str], list[Point]]:
        """The points of each ranked row's identity, on the seeds that all tables have."""
        points = [
            Point(table.labelled, scores_of((run for run in row.records if run.seed in self.seeds), self._score), row)
            for table in (self.tables if self.seeds else ())
            for row in table.ranked
        ]
        return grouped(points, lambda point: point.row.identity)

    def fill_labels_to_match(self) -> None:
        """Tell each row how many labels it needs to reach what the baseline reaches with that table's."""
        if len(self.tables) < 2:
            return
        means = {name: {point.labelled: point.estimate.mean for point in curve} for name, curve in self.curves.items()}
        for table in self.tables:
            baseline = table.baseline_row
            if baseline is None or (goal := means.get(baseline.identity, {}).get(table.labelled)) is None:
                continue
            for row in table.ranked:
                if row is not baseline and len(means[row.identity]) > 1:
                    curve = list(means[row.identity].items())
                    row.labels_to_match, row.labels_to_match_bound = labels_to_reach(curve, goal)

    def _surplus(self, record: Record) -> int:
        last = self.tables[-1]
        return 0 if last.tested_on else max(0, len(record.test_frames) - last.test_frames)

    def _score(self, record: Record) -> float:
        assert record.metrics
        surplus = self._surplus(record)
        return record.miou_on_fewer_frames[surplus] if surplus and self.shares_test_frames else record.metrics.miou


def series_of(tables: Iterable[Table]) -> list[Series]:
    def identity(table: Table) -> str:
        recipe = {key: value for key, value in table.example.settings.items() if is_shared(key)}
        protocol = (table.target, table.scene, table.split, table.propagate, table.choose, table.preset)
        return content_key(table.edition, table.superseded, protocol, recipe)

    return [Series(sorted(group, key=lambda table: table.labelled)) for group in grouped(tables, identity).values()]


def labels_to_reach(curve: Sequence[tuple[int, float]], goal: float) -> tuple[float, str]:
    """Where the (labels, mIoU) `curve` first reaches `goal`, linear in log labels. It never extrapolates."""
    if curve[0][1] >= goal:
        return curve[0][0], "at most"
    for (fewer, low), (more, high) in pairwise(curve):
        if high >= goal:
            return fewer * (more / fewer) ** ((goal - low) / (high - low)), ""
    return curve[-1][0], "more than"
