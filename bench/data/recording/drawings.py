"""The shapes that annotation tools export, drawn into masks."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError, unknown_name
from bench.data.images import MAX_PIXELS, Shape

# The id of pixels that no shape covers.
UNCOVERED = 0
ELLIPSE_CORNERS = 180

Corners = NDArray[np.float64]  # (K, 2) x and y, from the image's top-left corner


class Figure(NamedTuple):
    label: str
    corners: Corners
    # Instead of an outline, with its top-left at the first corner. A whole export's would not fit in memory at once.
    pixels: Callable[[], NDArray[np.bool_]] | None = None


@dataclass(frozen=True)
class Drawing:
    source: Path
    tool: str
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
            with parsing(self.source, self.tool):
                if not np.isfinite(corners).all():
                    raise ValueError(f"a point of '{label}' is not a number")
                if pixels is None:
                    ids[polygon(corners[:, 1] - 0.5, corners[:, 0] - 0.5, self.shape)] = by_name[label]
                else:
                    places = np.argwhere(pixels()) + corners[0, ::-1].astype(int)
                    ids[tuple(places[((places >= 0) & (places < self.shape)).all(1)].T)] = by_name[label]
        return ids


def class_name(label: str) -> str:
    """Labels are typed by hand, so neither case nor stray spaces make another class."""
    return " ".join(label.casefold().split()) or "unnamed"


def box(left: float, top: float, right: float, bottom: float) -> Corners:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)])


def ellipse(centre: NDArray[np.float64], radii: NDArray[np.float64]) -> Corners:
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_CORNERS, endpoint=False)
    return np.asarray(centre + radii * np.stack([np.cos(angles), np.sin(angles)], axis=1))


def turned(corners: Corners, degrees: float, pivot: NDArray[np.float64]) -> Corners:
    """Clockwise, as seen in the image."""
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.asarray(pivot + (corners - pivot) @ [[cos, sin], [-sin, cos]])


@contextmanager
def parsing(path: Path, tool: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, OSError, RecursionError, SyntaxError) as error:
        raise BenchError(f"Cannot read {path} as an export of {tool}: {error!r}. Export it again.") from None
