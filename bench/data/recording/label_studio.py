"""Label Studio's JSON export: one file for all images. Its PNG export does not say which image a mask belongs to."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.data.images import IMAGE_SUFFIXES, Shape
from bench.data.recording.drawings import Drawing, Figure, box, class_name, parsing, turned
from bench.data.text_files import read_text

TOOL = "Label Studio (JSON, not JSON-MIN)"
# What it puts before the name of an uploaded file.
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
PNG_EXPORT = re.compile(r"task-\d+-annotation-\d+")
WITHOUT_AREA = ("keypoint", "keypointlabels")
CHANNELS = 4


def read_label_studio(path: Path) -> list[tuple[str, Drawing]]:
    """With each image's name. Skipped tasks, drafts and a model's predictions are no labels."""
    with parsing(path, TOOL):
        drawings = []
        for task in json.loads(read_text(path)):
            annotations = [each for each in task["annotations"] if not each.get("was_cancelled")]
            annotations = [each for each in annotations if each.get("ground_truth")] or annotations
            drawn = [drawing for each in annotations if (drawing := _drawing(each["result"], path))]
            if len(drawn) > 1:
                raise BenchError(
                    f"{path} has {len(drawn)} annotations of {_image_name(task)}. Delete all but one in Label Studio, "
                    "or mark one as ground truth."
                )
            drawings += [(_image_name(task), drawing) for drawing in drawn]
        return drawings


def _image_name(task: dict[str, Any]) -> str:
    addresses = (urlsplit(value) for value in task["data"].values() if isinstance(value, str))
    # Local storage gives the path as /data/local-files/?d=PATH.
    paths = [parse_qs(address.query).get("d", [unquote(address.path)])[0] for address in addresses]
    names = [path for path in paths if path.lower().endswith(IMAGE_SUFFIXES)]
    if len(names) != 1:
        raise ValueError(f"task {task.get('id')} names {len(names)} images, not one")
    return names[0]


def _drawing(results: list[dict[str, Any]], path: Path) -> Drawing | None:
    # A shape and its label may be two results that share an id.
    regions: dict[Any, dict[str, Any]] = {}
    for place, result in enumerate(results):
        if "original_width" in result and result["type"] not in WITHOUT_AREA:
            region = regions.setdefault(result.get("id", place), {})
            region |= result["value"] | {"shape": (int(result["original_height"]), int(result["original_width"]))}
    points = {result.get("id") for result in results if result.get("type") in WITHOUT_AREA}
    shapes = [region for name, region in regions.items() if name not in points]
    return Drawing(path, TOOL, shapes[0]["shape"], list(map(_figure, shapes))) if shapes else None


def _figure(region: dict[str, Any]) -> Figure:
    labels = [label for key, values in region.items() if key.endswith("labels") for label in values]
    if len(labels) != 1:
        raise ValueError(f"a region has {len(labels)} labels, not one")
    label, per_percent = class_name(labels[0]), np.array(region["shape"][::-1]) / 100
    if "rle" in region:
        return Figure(label, np.zeros((1, 2)), partial(_brush_pixels, bytes(region["rle"]), region["shape"]))
    if "points" in region:
        return Figure(label, np.array(region["points"], float).reshape(-1, 2) * per_percent)
    if "height" not in region:
        raise ValueError(f"a region of '{label}' is no brush, polygon or rectangle")
    left, top, width, height = (float(region[key]) for key in ("x", "y", "width", "height"))
    corners = box(left, top, left + width, top + height) * per_percent
    return Figure(label, turned(corners, float(region.get("rotation", 0)), corners[0]))


def _brush_pixels(encoded: bytes, shape: Shape) -> NDArray[np.bool_]:
    """A brush is an RGBA picture, packed into a stream of bits as runs of one value or of several."""
    bits, position = format(int.from_bytes(encoded), f"0{8 * len(encoded)}b"), 0

    def read(count: int) -> int:
        nonlocal position
        position += count
        if position > len(bits):
            raise ValueError("a brush is cut short")
        return int(bits[position - count : position], 2)

    total, value_bits, length_bits = read(32), read(5) + 1, [read(4) + 1 for _ in range(4)]
    if total != CHANNELS * shape[0] * shape[1]:
        raise ValueError("a brush is not the size of its image")
    values = bytearray()
    while len(values) < total:
        repeated, length = read(1), read(length_bits[read(2)]) + 1
        values += bytes([read(value_bits)]) * length if repeated else bytes(read(value_bits) for _ in range(length))
    opacity = np.frombuffer(values, np.uint8).reshape(*shape, CHANNELS)[..., -1]
    # A stroke's edge is smoothed.
    return np.asarray(opacity > opacity.max() // 2)
