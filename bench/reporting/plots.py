"""The report's figures. Each function returns None where the records have nothing to draw."""

import io
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bench.core.text import printable
from bench.reporting.curves import Series
from bench.reporting.tables import Row, Table

# A `$` in a name is no formula, and publishers refuse Type 3 fonts.
STYLE: Any = {
    "text.parse_math": False,
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}
DOTS_PER_INCH = 130
# More lines than this cannot be told apart. The best are drawn.
MOST_ROWS = 20
MOST_CLASSES = 150
LONGEST_NAME = 48


def draw_figures(series: Series) -> dict[str, Figure]:
    """By name. Those of one table show the table with the fewest labels."""
    table = series.tables[0]
    rows = [row for row in table.rows if row.records][:MOST_ROWS]
    colours = _Colours()
    with mpl.rc_context(STYLE):
        figures = {
            "labels": _against_labels(series, colours),
            "gain": _gain(series, colours),
            "cost": _cost(table, rows, colours),
            "classes": _classes(table, rows),
            "losses": _losses(rows, colours),
        }
    return {name: figure for name, figure in figures.items() if figure}


def encode(figure: Figure, file_format: str) -> bytes:
    encoded = io.BytesIO()
    with mpl.rc_context(STYLE):
        figure.savefig(encoded, format=file_format, dpi=DOTS_PER_INCH)
    return encoded.getvalue()


class _Colours(dict[tuple[str, str], Any]):
    """A row keeps its colour from one figure to the next."""

    def __missing__(self, identity: tuple[str, str]) -> Any:
        return self.setdefault(identity, mpl.colormaps["tab20"]((2 * len(self) + len(self) // 10) % 20))


def _against_labels(series: Series, colours: _Colours) -> Figure | None:
    curves = list(series.curves.values())[:MOST_ROWS]
    if len(series.tables) < 2 or not curves:
        return None
    figure, axes = _figure("Labelled frames", "mIoU (%)")
    for curve in curves:
        labels, colour = [point.labelled for point in curve], colours[curve[0].row.identity]
        means, margins = np.array([point.estimate for point in curve], float).T
        axes.plot(labels, means, "o-", color=colour, markersize=4)
        axes.fill_between(labels, means - margins, means + margins, color=colour, alpha=0.13, linewidth=0)
    # With few seeds a band can reach scores that do not exist, and would flatten the curves.
    axes.set_ylim(*np.clip(axes.get_ylim(), 0, 100))
    axes.set_xscale("log")
    axes.set_xticks([table.labelled for table in series.tables], [str(table.labelled) for table in series.tables])
    axes.minorticks_off()
    _legend(figure, axes.lines, [curve[0].row for curve in curves])
    return figure


def _gain(series: Series, colours: _Colours) -> Figure | None:
    tables = [table for table in series.tables if any(row.gain is not None for row in table.rows)]
    if not tables:
        return None
    gaining = {row.identity: row for table in tables for row in table.rows if row.gain is not None}
    shown = list(gaining.values())[:MOST_ROWS]
    places = {row.identity: place for place, row in enumerate(shown)}
    figure = Figure(figsize=(min(3 + 1.8 * len(tables), 16), 1.3 + 0.28 * len(shown)), layout="constrained")
    panels = figure.subplots(1, len(tables), sharex=True, sharey=True, squeeze=False)[0]
    for table, axes in zip(tables, panels, strict=True):
        axes.axvline(0, color="grey", linewidth=0.8)
        axes.set_title(f"{table.labelled} labels", fontsize="medium")
        for row in table.rows:
            if row.gain is not None and row.identity in places:
                axes.errorbar(row.gain, places[row.identity], xerr=row.gain_ci, fmt="o", color=colours[row.identity])
    panels[0].set_yticks(range(len(shown)), [_name(row.label) for row in shown])
    panels[0].set_ylim(len(shown) - 0.5, -0.5)
    figure.supxlabel(f"mIoU over {_name(tables[0].baseline)} (points)", fontsize="medium")
    return figure


def _cost(table: Table, rows: list[Row], colours: _Colours) -> Figure | None:
    if not any(row.pretraining_seconds for row in rows):
        return None
    figure, axes = _figure("Minutes of pretraining", f"mIoU with {table.labelled} labels (%)")
    marks = [
        axes.errorbar(
            row.pretraining_seconds / 60, row.miou or 0, yerr=row.miou_ci, fmt="o", color=colours[row.identity]
        )
        for row in rows
    ]
    _legend(figure, marks, rows)
    return figure


def _classes(table: Table, rows: list[Row]) -> Figure | None:
    def class_means(row: Row) -> dict[str, float]:
        scores = [record.metrics.per_class_iou for record in row.records if record.metrics]
        found = {name: [iou for score in scores if (iou := score.get(name)) is not None] for name in scores[0]}
        return {name: fmean(ious) for name, ious in found.items() if ious}

    means = [class_means(row) for row in rows]
    names = sorted(
        {name for row in means for name in row}, key=lambda name: (-sum(row.get(name, 0) for row in means), name)
    )
    if not (names := names[:MOST_CLASSES]):
        return None
    figure = Figure(figsize=(3.5 + 0.2 * len(names), 1.9 + 0.25 * len(rows)), layout="constrained")
    axes = figure.subplots()
    image = axes.imshow([[row.get(name, np.nan) for name in names] for row in means], vmin=0, vmax=100, aspect="auto")
    axes.set_xticks(range(len(names)), map(_name, names), rotation=60, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(rows)), [_name(row.label) for row in rows])
    figure.colorbar(image, label=f"IoU, {table.labelled} labels (%)", pad=0.01)
    return figure


def _losses(rows: list[Row], colours: _Colours) -> Figure | None:
    """Methods' losses have different scales, so each pretraining has a panel. Fine-tunings share the last."""
    pretrained = [(row, weights.training) for row in rows if (weights := row.records[0].pretraining.weights)]
    logs = [(_name(row.label), [(row, log)]) for row, log in pretrained if log]
    if tuned := [(row, log) for row in rows if (log := row.records[0].finetuning)]:
        logs.append(("Fine-tuning", tuned))
    if not logs:
        return None
    across = min(4, len(logs))
    down = -(-len(logs) // across)
    figure = Figure(figsize=(2.2 + 2.4 * across, max(2.1 * down + 0.4, 0.2 * len(tuned))), layout="constrained")
    for place, (title, lines) in enumerate(logs, start=1):
        axes = figure.add_subplot(down, across, place, xlabel="Step", ylabel="Loss")
        axes.set_title(title, fontsize="medium")
        for row, log in lines:
            losses = next(iter(log.curves.values()))
            axes.plot((np.arange(len(losses)) + 0.5) * log.steps / len(losses), losses, color=colours[row.identity])
    _legend(figure, axes.lines, [row for row, _ in lines])
    return figure


def _figure(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.grid(alpha=0.25)
    return figure, axes


def _legend(figure: Figure, marks: Sequence[Any], rows: Sequence[Row]) -> None:
    # The space keeps a name that starts with an underscore from being hidden.
    figure.legend(list(marks), [f" {_name(row.label)}" for row in rows], loc="outside right upper", frameon=False)


def _name(text: str) -> str:
    text = printable(text)
    return text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME // 2]}…{text[-LONGEST_NAME // 2 :]}"
