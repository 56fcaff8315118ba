"""The leaderboard: a function of the records and nothing else."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, Self

from bench.core.errors import BenchError, unknown_name
from bench.core.fractions import nearest, parse_fraction
from bench.core.lists import listed, whole_numbers
from bench.core.model_names import ModelName
from bench.data.splits import Layout, split_frames
from bench.reporting.curves import series_of
from bench.reporting.ranking import build_table
from bench.reporting.tables import Row, Table, grouped
from bench.store.record import Record

DEFAULT_BASELINE = "random"
TABLE_COLUMNS = [field.name for field in fields(Table) if field.name not in ("rows", "example")]
ROW_COLUMNS = [field.name for field in fields(Row) if field.name not in ("records", "identity")]
COLUMNS = TABLE_COLUMNS + ROW_COLUMNS
PROTOCOL = attrgetter("target", "scene", "preset", "model", "changes", "split", "propagate", "choose", "tested_on")


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Which tables to show, and against what. An empty list keeps everything."""

    baseline: str | None = None
    targets: Sequence[str] = ()
    models: Sequence[str] = ()
    presets: Sequence[str] = ()
    fractions: Sequence[str | float] = ()
    counts: Sequence[int] = ()

    @classmethod
    def of(cls, baseline: str | None, *, target: Any, model: Any, preset: Any, fraction: Any, count: Any) -> Self:
        """From lists in any form that users give them."""
        lists = {"targets": target, "models": model, "presets": preset, "fractions": fraction}
        counts = whole_numbers(count, "--count")
        return cls(baseline=baseline, counts=counts, **{name: listed(values) for name, values in lists.items()})

    def keeps(self, table: Table) -> bool:
        scene = f"{table.target}:{table.scene}/"
        pool = table.example.dataset.label_pool or len(
            split_frames(table.split, Layout(frames=table.frames, annotated=range(table.frames)), None, 1, 0).pool
        )
        tests = (
            [scene.startswith((f"{target}:", f"{target}/")) for target in self.targets],
            [name == table.model or name in ModelName.parse(table.model) for name in map(str.lower, self.models)],
            [preset == table.preset for preset in self.presets],
            [nearest(parse_fraction(fraction) * pool) == table.labelled for fraction in self.fractions],
            [count == table.labelled for count in self.counts],
        )
        return all(any(passed) for passed in tests if passed)


def build_tables(records: Iterable[Record], selection: Selection | None = None) -> list[Table]:
    selection = selection or Selection()
    groups: dict[tuple[str, str, str], list[Record]] = defaultdict(list)
    for record in records:
        groups[record.comparison_key, "", ""].append(record)
        for name, other in record.also_tested.items():
            scored = record.model_copy(update={"metrics": other.metrics, "miou_on_fewer_frames": ()})
            groups[record.comparison_key, name, other.fingerprint].append(scored)
    tables = [build_table(group, selection.baseline or DEFAULT_BASELINE, key[1]) for key, group in groups.items()]
    if tables and selection.baseline and not any(table.baseline for table in tables):
        raise unknown_name("baseline", selection.baseline, {row.label for table in tables for row in table.rows})
    _mark_superseded(tables)
    for series in series_of(tables):
        series.fill_labels_to_match()

    kept = [table for table in tables if selection.keeps(table)]
    if tables and not kept:
        present = sorted({f"{table.target} with {table.labelled} labels ({table.model})" for table in tables})
        raise BenchError(f"No table passes these filters. There are tables of: {'; '.join(present[:12])}.")
    return sorted(kept, key=lambda table: (PROTOCOL(table), table.superseded, table.labelled))


def _mark_superseded(tables: list[Table]) -> None:
    """After a mask is mended, the old tables and the new would otherwise look alike."""
    for alike in grouped(tables, PROTOCOL).values():
        newest = max(alike, key=attrgetter("last_run"))
        latest = {table.labelled: table.last_run for table in sorted(alike, key=attrgetter("last_run"))}
        for table in alike:
            replaced = table.edition != newest.edition and table.last_run < newest.last_run
            table.superseded = replaced or table.last_run < latest[table.labelled]


def flat_rows(tables: Iterable[Table]) -> list[dict[str, Any]]:
    """One dictionary of `COLUMNS` per row."""
    return [
        {name: getattr(table, name) for name in TABLE_COLUMNS} | {name: getattr(row, name) for name in ROW_COLUMNS}
        for table in tables
        for row in table.rows
    ]
