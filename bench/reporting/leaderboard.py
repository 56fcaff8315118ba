"""The leaderboard: a function of the records and nothing else."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from statistics import fmean
from typing import Any

from bench.core.method import Need
from bench.store.record import Record


@dataclass(frozen=True, kw_only=True)
class Row:
    """One pretraining, averaged over its seeds. A row that cannot be compared fairly has a note and no rank."""

    rank: int | None = None
    strategy: str
    variant: str
    miou: float | None
    pixel_accuracy: float | None
    mean_accuracy: float | None
    seeds: tuple[int, ...]
    consumed: tuple[str, ...]
    pretrained: tuple[str, ...]
    note: str
    runs: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Table:
    """Rows that share their data, split, label count, model and fine-tuning."""

    target: str
    scene: str
    frames: int
    expected_frames: int
    labelled: int
    validation: int
    split: str
    preset: str
    model: str
    changes: str
    comparison_key: str
    rows: tuple[Row, ...]


COLUMNS = [field.name for kind in (Table, Row) for field in fields(kind) if field.name != "rows"]


def build_tables(records: Iterable[Record]) -> list[Table]:
    tables = [_table(group) for group in _grouped(records, lambda record: record.comparison_key)]
    return sorted(tables, key=lambda table: (table.target, table.scene, table.preset, table.model, table.labelled))


def flat_rows(tables: Iterable[Table]) -> list[dict[str, Any]]:
    """One dictionary of `COLUMNS` per row."""
    flat = []
    for table in map(asdict, tables):
        rows = table.pop("rows")
        flat += [table | row for row in rows]
    return flat


def _table(records: list[Record]) -> Table:
    seeds = {record.seed for record in records if record.metrics}
    groups = _grouped(records, lambda record: (record.strategy, record.pretraining.key))
    rows = [_row(group, seeds) for group in groups]

    # An edited recipe or a new version of a method gives another pretraining under the same name.
    names = Counter((row.strategy, row.variant) for row in rows)
    for index, (row, group) in enumerate(zip(rows, groups, strict=True)):
        if names[row.strategy, row.variant] > 1:
            rows[index] = replace(row, variant=f"{row.variant} weights {group[0].pretraining.key[:6]}".strip())

    rows.sort(key=lambda row: (bool(row.note), -(row.miou or 0), row.strategy))
    scores = [row.miou for row in rows if not row.note]
    first = records[0]
    return Table(
        target=first.target,
        scene=first.dataset.scene,
        frames=first.dataset.frames,
        expected_frames=first.dataset.expected_frames,
        labelled=len(first.labelled_frames),
        validation=len(first.validation_frames),
        split=first.split,
        preset=first.preset,
        model=first.settings["model"],
        changes=_spell({key: value for key, value in first.changes.items() if _shared(key) and key != "model"}),
        comparison_key=first.comparison_key,
        rows=tuple(row if row.note else replace(row, rank=scores.index(row.miou) + 1) for row in rows),
    )


def _row(records: list[Record], table_seeds: set[int]) -> Row:
    records = sorted(records, key=lambda record: record.seed)
    first = records[0]
    scores = [record.metrics for record in records if record.metrics]
    notes = [f"seed {record.seed} {record.status}" for record in records if not record.metrics]
    # Label subsets differ far more than strategies do, so means over different seeds cannot be compared.
    if missing := sorted(table_seeds - {record.seed for record in records}):
        notes.append(f"lacks seed {', '.join(map(str, missing))}")
    if Need.TRUE_LABELS in first.pretraining.consumed:
        notes.append("upper bound")
    return Row(
        strategy=first.strategy,
        variant=_spell({key: value for key, value in first.changes.items() if not _shared(key)}),
        miou=fmean(score.miou for score in scores) if scores else None,
        pixel_accuracy=fmean(score.pixel_accuracy for score in scores) if scores else None,
        mean_accuracy=fmean(score.mean_accuracy for score in scores) if scores else None,
        seeds=tuple(record.seed for record in records if record.metrics),
        consumed=first.pretraining.consumed,
        pretrained=first.pretraining.weights.parts if first.pretraining.weights else (),
        note="; ".join(notes),
        runs=tuple(record.id for record in records),
    )


def _shared(setting: str) -> bool:
    """Whether the setting belongs to a whole table rather than to one row."""
    return setting.partition(".")[0] in ("model", "size", "finetune")


def _spell(changes: Mapping[str, Any]) -> str:
    return " ".join(
        f"{key}={','.join(map(str, value)) if isinstance(value, list) else value}" for key, value in changes.items()
    )


def _grouped(records: Iterable[Record], key: Callable[[Record], Hashable]) -> list[list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return list(groups.values())
