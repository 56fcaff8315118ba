"""A leaderboard table as people read it: titles, headings, cells and notes, all plain text."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from bench.core.text import format_duration
from bench.reporting.tables import Row, Table

BOUND_SIGNS = {"": "", "at most": "≤ ", "more than": "> "}


class Heading(NamedTuple):
    text: str
    numeric: bool = True


@dataclass(frozen=True, kw_only=True)
class Sheet:
    titles: list[str]
    headings: list[Heading]
    rows: list[list[str]]
    notes: list[str]


def leaderboard_sheet(table: Table) -> Sheet:
    sharing = Counter(row.rank for row in table.ranked)
    columns: dict[Heading, Callable[[Row], str]] = {
        Heading("#"): lambda row: f"={row.rank}" if sharing[row.rank] > 1 else str(row.rank or ""),
        Heading("Strategy", False): lambda row: f"{row.label} ({row.note})" if row.note else row.label,
        Heading("mIoU"): lambda row: with_interval(row.miou, row.miou_ci),
        Heading("Gain"): lambda row: with_interval(row.gain, row.gain_ci, "+"),
        Heading("Pixel acc."): lambda row: with_interval(row.pixel_accuracy, row.pixel_accuracy_ci),
        Heading("Mean acc."): lambda row: with_interval(row.mean_accuracy, row.mean_accuracy_ci),
        Heading("n"): _repeats,
        Heading("Labels to match"): _labels_to_match,
        Heading("Pretraining"): _cost,
        Heading("Used", False): lambda row: ", ".join(row.consumed),
        Heading("Parts", False): lambda row: "all" if "decoder" in row.pretrained else "".join(row.pretrained),
        Heading("Run", False): lambda row: row.runs[0][:6],
    }
    cells = {heading: [cell(row) for row in table.rows] for heading, cell in columns.items()}
    cells = {heading: column for heading, column in cells.items() if any(column)}
    return Sheet(
        titles=titles(table),
        headings=list(cells),
        rows=[[cell or "-" for cell in row] for row in zip(*cells.values(), strict=True)],
        notes=[what_varied(table), _reading(table), *departures(table)],
    )


def titles(table: Table) -> list[str]:
    partial = f" (a partial copy: {table.expected_frames} expected)" if table.frames < table.expected_frames else ""
    validated = f" and {table.validation} more for validation" if table.validation else ""
    beyond = ", labels propagated" if table.propagate else ""
    beyond += "" if table.choose == "random" else f", frames chosen by {table.choose}"
    old = f" (superseded: last run on {table.last_run[:10]}, with other data or code)" if table.superseded else ""
    elsewhere = f", scored on {table.test_frames} frames of {table.tested_on}" if table.tested_on else ""
    return [
        f"{target_name(table)}, {table.labelled} of {table.frames} frames labelled{validated}{partial}{elsewhere}",
        f"{table.model}, preset {table.preset}, split {table.split}{beyond} {table.changes}".strip() + old,
    ]


def target_name(table: Table) -> str:
    return f"{table.target}:{table.scene}" if table.scene else table.target


def with_interval(mean: float | None, margin: float | None, sign: str = "") -> str:
    if mean is None:
        return ""
    return f"{mean:{sign}.1f}" + ("" if margin is None else f" ± {margin:.1f}")


def what_varied(table: Table) -> str:
    varied = "Seeds vary the labelled frames and the fine-tuning"
    if any(len(row.pretraining_seeds) > 1 for row in table.rows):
        return f"{varied}. Where n is AxB, each of A seeds starts from B pretrainings; elsewhere from one."
    return f"{varied}, not the pretraining."


def departures(table: Table) -> list[str]:
    """What sets the table apart from the papers' protocol."""
    on_test = not table.tested_on and any(record.trained_on_test_images for row in table.rows for record in row.records)
    said = {
        "The labelled frames were chosen to cover the scene, without reading any label.": table.choose != "random",
        "Labels were carried into other frames through depth and pose.": table.propagate,
        "The networks were fine-tuned on the test images, with carried labels.": on_test,
        "This is not the papers' protocol.": table.propagate or table.choose != "random",
    }
    sentences = [sentence for sentence, holds in said.items() if holds]
    return [" ".join(sentences)] if sentences else []


def _reading(table: Table) -> str:
    gain = f" Gain is the paired mIoU over {table.baseline}." if any(row.gain is not None for row in table.rows) else ""
    if max(row.n for row in table.ranked or table.rows) < 2:
        return f"Percent.{gain} One seed claims no significance, so no row outranks another."
    return f"Percent, mean ± 95% interval.{gain} A rank counts only the rows that Tukey's test finds better."


def _labels_to_match(row: Row) -> str:
    return "" if row.labels_to_match is None else f"{BOUND_SIGNS[row.labels_to_match_bound]}{row.labels_to_match:.0f}"


def _repeats(row: Row) -> str:
    return f"{row.n}x{len(row.pretraining_seeds)}" if len(row.pretraining_seeds) > 1 else str(row.n)


def _cost(row: Row) -> str:
    if not row.pretraining_crops:
        return ""
    return f"{row.pretraining_crops:,} crops, {format_duration(row.pretraining_seconds)}"
