"""CVAT's "CVAT for images" XML: one file for all images."""

from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from bench.data.images import MAX_PIXELS
from bench.data.recording.drawings import Drawing, Figure, box, class_name, ellipse, parsing, turned
from bench.data.text_files import read_text

TOOL = "CVAT for images"
WITHOUT_AREA = ("points", "polyline", "tag", "skeleton")


def read_cvat(path: Path) -> list[tuple[str, Drawing]]:
    """With each image's name. Frames without a shape are left out, as unlabelled."""
    with parsing(path, TOOL):
        root = ElementTree.fromstring(read_text(path))
        if root.find("track") is not None:
            raise ValueError("it holds tracks, so it is CVAT for video")
        drawings = []
        for image in root.findall("image"):
            shapes = sorted(image, key=lambda shape: int(shape.get("z_order", 0)))
            if figures := [_figure(shape) for shape in shapes if shape.tag not in WITHOUT_AREA]:
                size = int(image.attrib["height"]), int(image.attrib["width"])
                drawings.append((image.attrib["name"], Drawing(path, TOOL, size, figures)))
        return drawings


def _figure(shape: ElementTree.Element) -> Figure:
    def numbers(*names: str) -> NDArray[np.float64]:
        return np.array([float(shape.attrib[name]) for name in names])

    label = class_name(shape.attrib["label"])
    if shape.tag == "polygon":
        points = [point.split(",") for point in shape.attrib["points"].split(";")]
        return Figure(label, np.array(points, float).reshape(-1, 2))
    if shape.tag == "mask":
        pixels = partial(_pixels, shape.attrib["rle"], *numbers("height", "width").astype(int))
        return Figure(label, numbers("left", "top")[None], pixels)
    if shape.tag == "box":
        corners = box(*numbers("xtl", "ytl", "xbr", "ybr"))
    elif shape.tag == "ellipse":
        corners = ellipse(numbers("cx", "cy"), numbers("rx", "ry"))
    else:
        raise ValueError(f"the shape '{shape.tag}' is not known")
    return Figure(label, turned(corners, float(shape.get("rotation", 0)), corners.mean(0)))


def _pixels(encoded: str, height: int, width: int) -> NDArray[np.bool_]:
    """The lengths of runs outside and inside the mask, in turn."""
    runs = np.array(encoded.split(","), int)
    if not runs.sum() == height * width <= MAX_PIXELS:
        raise ValueError("a mask does not fill its box")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
