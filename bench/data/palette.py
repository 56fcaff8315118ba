"""Colours for looking at label maps."""

import colorsys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.data.frames import VOID

GOLDEN_RATIO = 0.618034
# Saturation and value.
SHADES = ((0.65, 0.95), (0.9, 0.65), (0.35, 0.85))


def colour_of(label: int) -> tuple[int, ...]:
    """It depends on the number alone, so a class looks the same in every picture. Void is black."""
    if label == VOID:
        return 0, 0, 0
    return tuple(round(255 * value) for value in colorsys.hsv_to_rgb(label * GOLDEN_RATIO % 1, *SHADES[label % 3]))


def paint(labels: NDArray[Any]) -> Image.Image:
    table = np.array([colour_of(label) for label in (*range(int(labels.max()) + 1), VOID)], np.uint8)
    return Image.fromarray(table[labels])


def overlay(image: Image.Image, labels: NDArray[Any]) -> Image.Image:
    return Image.blend(image, paint(labels), 0.55)
