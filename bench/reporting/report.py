"""The report: one HTML file that needs no other, and its figures as PDF and PNG."""

import base64
import re
from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from bench.core.errors import BenchError
from bench.core.progress import Reporter
from bench.core.workspace import DISTRIBUTION
from bench.data.images import encode_image
from bench.reporting.curves import Series, series_of
from bench.reporting.plots import draw_figures, encode
from bench.reporting.protocol import protocol_paragraph
from bench.reporting.sheets import leaderboard_sheet, target_name, titles
from bench.reporting.tables import Table
from bench.store.files import write_atomically
from bench.store.keys import content_key

MOST_SERIES = 100
STAMP = f'<meta name="generator" content="{DISTRIBUTION}">'
CAPTIONS = {
    "labels": "mIoU against labels, with 95% bands",
    "gain": "Paired gain over the baseline, with Tukey's simultaneous 95% intervals",
    "cost": "Accuracy against the cost of pretraining. Published weights count as free",
    "classes": "IoU by class, as the mean over seeds",
    "losses": "Training losses of the first seed",
}


@dataclass(frozen=True, kw_only=True)
class Gallery:
    headings: list[str]
    rows: list[list[Image.Image]]
    legend: dict[str, str]  # class name to CSS colour


def write_report(tables: list[Table], out: Path, gallery_of: Callable[[Table], Gallery], reporter: Reporter) -> Path:
    """`gallery_of` raises `BenchError` where it lacks the frames or the models."""
    if out.exists() and (out.is_dir() or STAMP.encode() not in out.read_bytes()):
        raise BenchError(f"{out} exists and is not an earlier report. Choose another file for --out.")
    every_series = series_of(tables)
    if len(every_series) > MOST_SERIES:
        raise BenchError(
            f"These records make {len(every_series)} sections, and a report holds {MOST_SERIES}. "
            "Narrow it with --target, --model or --preset."
        )
    sections = []
    with reporter.task("Drawing", len(every_series)) as advance:
        for series in every_series:
            sections.append(_section(series, plots_folder(out)) | _gallery(series.tables[0], gallery_of))
            advance(1)
    page = files("bench.reporting") / "page"
    style, script = ((page / name).read_text(encoding="utf-8") for name in ("style.css", "sort.js"))
    template = jinja2.Template((page / "report.html").read_text(encoding="utf-8"), autoescape=True, trim_blocks=True)
    write_atomically(out, template.render(sections=sections, stamp=STAMP, style=style, script=script).encode())
    return out


def plots_folder(out: Path) -> Path:
    return out.with_name(f"{out.stem}-plots")


def _section(series: Series, plots: Path) -> dict[str, Any]:
    table = series.tables[0]
    name = re.sub(r"[^A-Za-z0-9]+", "-", f"{target_name(table)} {table.preset}").strip("-")[:80]
    stem = f"{name}-{content_key(table.comparison_key)[:6]}"
    figures = []
    for kind, figure in draw_figures(series).items():
        picture = encode(figure, "png")
        write_atomically(plots / f"{stem}-{kind}.png", picture)
        write_atomically(plots / f"{stem}-{kind}.pdf", encode(figure, "pdf"))
        caption = CAPTIONS[kind]
        if kind == "labels":
            caption += (
                ", on the test frames that all share" if series.shares_test_frames else ", each on its own test set"
            )
        figures.append({"source": _data_address(picture, "png"), "caption": f"{caption}."})
    return {
        "title": f"{target_name(table)}, scored on {table.tested_on}" if table.tested_on else target_name(table),
        "subtitle": titles(table)[1],
        "sheets": [leaderboard_sheet(each) for each in series.tables],
        "figures": figures,
        "protocol": protocol_paragraph(series),
    }


def _gallery(table: Table, gallery_of: Callable[[Table], Gallery]) -> dict[str, Any]:
    try:
        gallery = gallery_of(table)
    except BenchError as error:
        return {"no_gallery": str(error)}

    def address(image: Image.Image) -> str:
        file_format = "png" if image.mode == "P" else "jpeg"
        return _data_address(encode_image(image, file_format), file_format)

    return {"gallery": gallery, "pictures": [list(map(address, row)) for row in gallery.rows]}


def _data_address(content: bytes, file_format: str) -> str:
    return f"data:image/{file_format};base64,{base64.b64encode(content).decode()}"
