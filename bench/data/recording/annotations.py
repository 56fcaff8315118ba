"""Shapes from LabelMe's JSON and CVAT's XML, drawn into masks."""

import base64
import io
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.core.errors import BenchError, unknown_name
from bench.data.images import MAX_PIXELS, Shape
from bench.data.text_files import read_text

# The id of pixels that no shape covers.
UNCOVERED = 0
# They have no area.
LINES_AND_POINTS = ("line", "linestrip", "point", "points", "polyline", "tag", "skeleton")
ELLIPSE_CORNERS = 180


class Figure(NamedTuple):
    label: str
    corners: NDArray[np.float64]  # (K, 2) x and y, from the image's top-left corner
    pixels: NDArray[np.bool_] | None = None  # instead of an outline, with its top-left at the first corner


@dataclass(frozen=True)
class Drawing:
    source: Path
    shape: Shape
    figures: list[Figure]  # the lowest first

    def ids(self, by_name: Mapping[str, int]) -> NDArray[np.int32]:
        """A pixel belongs to the last shape that covers its centre."""
        from skimage.draw import polygon

        if not 0 < self.shape[0] * self.shape[1] <= MAX_PIXELS:
            raise BenchError(f"{self.source} gives the image size {self.shape}. Export it again.")
        ids = np.full(self.shape, UNCOVERED, np.int32)
        for label, corners, pixels in self.figures:
            if label not in by_name:
                raise unknown_name(f"label in {self.source} (add it to the card)", label, by_name)
            if pixels is None:
                ids[polygon(corners[:, 1] - 0.5, corners[:, 0] - 0.5, self.shape)] = by_name[label]
            else:
                places = np.argwhere(pixels) + corners[0, ::-1].astype(int)
                ids[tuple(places[((places >= 0) & (places < self.shape)).all(1)].T)] = by_name[label]
        return ids


def class_name(label: str) -> str:
    """Labels are typed by hand, so neither case nor stray spaces make another class."""
    return " ".join(label.casefold().split()) or "unnamed"


def read_labelme(path: Path) -> Drawing:
    with _parsing(path, "LabelMe"):
        document = json.loads(read_text(path))
        shapes = [shape for shape in document["shapes"] if shape.get("shape_type") not in LINES_AND_POINTS]
        return Drawing(path, (int(document["imageHeight"]), int(document["imageWidth"])), list(map(_labelme, shapes)))


def read_cvat(path: Path) -> dict[str, Drawing]:
    """By image name, from "CVAT for images". Frames without a shape are left out, as unlabelled."""
    with _parsing(path, "CVAT for images"):
        root = ElementTree.fromstring(read_text(path))
        if root.find("track") is not None:
            raise ValueError("it holds tracks, so it is CVAT for video")
        drawings = {}
        for image in root.findall("image"):
            shapes = sorted(image, key=lambda shape: int(shape.get("z_order", 0)))
            if figures := [_cvat(shape) for shape in shapes if shape.tag not in LINES_AND_POINTS]:
                drawings[image.attrib["name"]] = Drawing(
                    path, (int(image.attrib["height"]), int(image.attrib["width"])), figures
                )
        return drawings


def _labelme(shape: dict[str, Any]) -> Figure:
    label, kind = class_name(shape["label"]), shape.get("shape_type") or "polygon"
    points = np.array(shape["points"], float).reshape(-1, 2)
    if not np.isfinite(points).all():
        raise ValueError(f"a point of '{label}' is not a number")
    if kind == "mask":
        return Figure(label, points, np.array(Image.open(io.BytesIO(base64.b64decode(shape["mask"]))).convert("L")) > 0)
    if kind == "circle":
        return Figure(label, _ellipse(points[0], np.full(2, np.linalg.norm(points[1] - points[0]))))
    if kind not in ("polygon", "rectangle", "oriented_rectangle"):
        raise ValueError(f"the shape type '{kind}' is not known")
    return Figure(label, _box(*points.ravel()) if kind == "rectangle" and len(points) == 2 else points)


def _cvat(shape: ElementTree.Element) -> Figure:
    def numbers(*names: str) -> NDArray[np.float64]:
        return np.array([float(shape.attrib[name]) for name in names])

    label = class_name(shape.attrib["label"])
    if shape.tag == "polygon":
        return Figure(
            label, np.array([point.split(",") for point in shape.attrib["points"].split(";")], float).reshape(-1, 2)
        )
    if shape.tag == "mask":
        runs, (height, width) = np.array(shape.attrib["rle"].split(","), int), numbers("height", "width").astype(int)
        if not runs.sum() == height * width <= MAX_PIXELS:
            raise ValueError(f"a mask of '{label}' does not fill its box")
        return Figure(
            label, numbers("left", "top")[None], np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
        )
    if shape.tag not in ("box", "ellipse"):
        raise ValueError(f"the shape '{shape.tag}' is not known")
    corners = (
        _box(*numbers("xtl", "ytl", "xbr", "ybr"))
        if shape.tag == "box"
        else _ellipse(numbers("cx", "cy"), numbers("rx", "ry"))
    )
    angle, centre = np.radians(float(shape.get("rotation", 0))), corners.mean(0)
    return Figure(
        label, centre + (corners - centre) @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    )


def _box(left: float, top: float, right: float, bottom: float) -> NDArray[np.float64]:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def _ellipse(centre: NDArray[np.float64], radii: NDArray[np.float64]) -> NDArray[np.float64]:
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_CORNERS, endpoint=False)
    return np.asarray(centre + radii * np.stack([np.cos(angles), np.sin(angles)], axis=1))


@contextmanager
def _parsing(path: Path, tool: str) -> Iterator[None]:
    try:
        yield
    except (
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OSError,
        RecursionError,
        ElementTree.ParseError,
    ) as error:
        raise BenchError(f"Cannot read {path} as an export of {tool}: {error!r}. Export it again.") from None
