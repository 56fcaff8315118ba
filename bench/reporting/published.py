"""Our scores beside a paper's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bench.core.experiment import Column, Experiment, Line
from bench.reporting.sheets import Heading, Sheet, with_interval
from bench.reporting.statistics import estimate
from bench.reporting.tables import grouped, metric_scores
from bench.store.record import Record

COLUMNS = ["row", "column", "metric", "ours", "ours_ci", "n", "published", "note", "differences", "runs"]


@dataclass(frozen=True, kw_only=True)
class Entry:
    line: Line
    column: Column
    runs: tuple[str, ...]
    lacking: str  # why it cannot run


@dataclass(frozen=True)
class Reproduction:
    experiment: Experiment
    entries: tuple[Entry, ...]
    differences: tuple[str, ...]

    def rows(self, records: Mapping[str, Record]) -> list[dict[str, Any]]:
        """One dictionary of `COLUMNS` per cell of the paper's table."""
        return [self._row(entry, [records[run] for run in entry.runs if run in records]) for entry in self.entries]

    def sheet(self, records: Mapping[str, Record]) -> Sheet:
        cells = [
            [
                entry.line.label,
                entry.column.label,
                with_interval(row["ours"], row["ours_ci"]),
                str(row["n"] or ""),
                with_interval(row["published"], None),
                "lacks data" if entry.lacking else row["note"],
            ]
            for entry, row in zip(self.entries, self.rows(records), strict=True)
        ]
        notes = [f"Percent ({self.experiment.metric}). Ours is the mean ± 95% interval over n seeds."]
        notes += [f"Differs: {difference}" for difference in self.differences]
        for reason, entries in grouped(self.entries, lambda entry: entry.lacking).items():
            rows = ", ".join(dict.fromkeys(entry.line.label for entry in entries))
            columns = ", ".join(dict.fromkeys(entry.column.label for entry in entries))
            if reason:
                notes.append(f"Lacks data ({rows}; {columns}): {reason}")
        texts = ("Row", "Column", "Note")
        return Sheet(
            titles=list(filter(None, (self.experiment.description, self.experiment.citation))),
            headings=[Heading(name, name not in texts) for name in ("Row", "Column", "Ours", "n", "Paper", "Note")],
            rows=cells,
            notes=notes,
        )

    def _row(self, entry: Entry, records: list[Record]) -> dict[str, Any]:
        scored = [record for record in records if record.metrics]
        ours, margin = estimate(metric_scores(scored, self.experiment.metric)) if scored else (None, None)
        notes = [entry.lacking, *(f"seed {record.seed} {record.status}" for record in records if not record.metrics)]
        if unfinished := len(set(entry.runs)) - len({record.id for record in records}):
            notes.append(f"{unfinished} runs unfinished")
        return {
            "row": entry.line.label,
            "column": entry.column.label,
            "metric": self.experiment.metric,
            "ours": ours,
            "ours_ci": margin,
            "n": len({record.seed for record in scored}),
            "published": entry.line.published.get(entry.column.label),
            "note": "; ".join(filter(None, notes)),
            "differences": self.differences,
            "runs": entry.runs,
        }
