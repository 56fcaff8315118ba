"""What every reader provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.catalogue import Card, load_card
from bench.core.registry import READERS, lookup
from bench.core.workspace import Workspace
from bench.store.cache import Cache


@dataclass(frozen=True, kw_only=True)
class GeometryFiles:
    depths: list[Path]
    units_per_metre: float
    poses: NDArray[np.float64]  # (N, 4, 4) camera-to-world, OpenCV axes, metres
    horizontal_fov: float  # degrees


@dataclass(frozen=True, kw_only=True)
class SceneFiles:
    """One scene's frames, in the order they were recorded."""

    scene: str
    root: Path  # records name frames relative to it
    images: list[Path]
    masks: list[Path]
    # Called only for methods that need geometry, so that the others run without it.
    geometry: Callable[[], GeometryFiles]


class Availability(NamedTuple):
    ready: bool
    detail: str


class Reader(ABC):
    def __init__(self, name: str, card: Card, workspace: Workspace) -> None:
        self.name = name
        self.card = card
        self.folder = workspace.data / name

    @abstractmethod
    def availability(self) -> Availability:
        """Whether a run could start now. It must be quick."""

    @abstractmethod
    def open(self, scene: str, cache: Cache) -> SceneFiles:
        """List the files of `scene`, or of the default scene if it is empty."""


def load_reader(name: str, workspace: Workspace) -> Reader:
    card = load_card(name, workspace)
    reader: Reader = lookup("reader", card.reader, READERS)(name, card, workspace)
    return reader
