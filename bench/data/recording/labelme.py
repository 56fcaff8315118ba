"""LabelMe's JSON: one file per image."""

import base64
import io
import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.data.recording.drawings import Drawing, Figure, box, class_name, ellipse, parsing
from bench.data.text_files import read_text

TOOL = "LabelMe"
WITHOUT_AREA = ("line", "linestrip", "point", "points")


def read_labelme(path: Path) -> Drawing:
    with parsing(path, TOOL):
        document = json.loads(read_text(path))
        figures = [_figure(shape) for shape in document["shapes"] if shape.get("shape_type") not in WITHOUT_AREA]
        return Drawing(path, TOOL, (int(document["imageHeight"]), int(document["imageWidth"])), figures)


def _figure(shape: dict[str, Any]) -> Figure:
    label, kind = class_name(shape["label"]), shape.get("shape_type") or "polygon"
    points = np.array(shape["points"], float).reshape(-1, 2)
    if kind == "mask":
        return Figure(label, points, partial(_pixels, shape["mask"]))
    if kind == "circle":
        return Figure(label, ellipse(points[0], np.full(2, np.linalg.norm(points[1] - points[0]))))
    if kind not in ("polygon", "rectangle", "oriented_rectangle"):
        raise ValueError(f"the shape type '{kind}' is not known")
    return Figure(label, box(*points.ravel()) if kind == "rectangle" and len(points) == 2 else points)


def _pixels(encoded: str) -> NDArray[np.bool_]:
    return np.array(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("L")) > 0
