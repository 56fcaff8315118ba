"""What every reader provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from bench.core.catalogue import Card, load_card
from bench.core.errors import BenchError
from bench.core.registry import READERS, lookup
from bench.core.settings import Settings, validate
from bench.core.workspace import Workspace
from bench.data.labels import LabelTable
from bench.data.samples import MaskSamples, Samples
from bench.store.cache import Cache

# Complete downloads of GTA5 differ by a few dozen frames.
WHOLE_SHARE = 0.99

Options = TypeVar("Options", bound=Settings)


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

    def open(self, scene: str, cache: Cache) -> SceneFiles:
        """The dataset as a target: the files of `scene`, or of the default scene if it is empty."""
        raise BenchError(f"'{self.name}' can be a labelled source but not a target. See `bench list datasets`.")

    def samples(self, scene: str, cache: Cache, *, frames: int, size: int) -> Samples:
        """The dataset as a labelled source. A generator makes `frames` samples (0: its default) of `size` pixels."""
        files = self.open(scene, cache)
        return MaskSamples(list(zip(files.images, files.masks, strict=True)), LabelTable(self.name, self.card))

    def source_availability(self) -> Availability:
        """Stricter than `availability`, where a target may be partial."""
        return self.availability()

    def options(self, kind: type[Options]) -> Options:
        return validate(kind, self.card.options, source=f"The card '{self.name}'", prefix="options.")

    def is_partial(self, frames: int) -> bool:
        return frames < WHOLE_SHARE * self.card.expected_frames

    def judge(self, frames: int) -> Availability:
        """The availability of a source that has `frames` frames on disk."""
        if not frames:
            return Availability(False, f"not in {self.folder}. {self.card.how_to_get}")
        if self.is_partial(frames):
            return Availability(False, f"a partial copy: {frames} of {self.card.expected_frames} frames")
        return Availability(True, f"{frames} frames")

    def absent(self, layout: str) -> BenchError:
        return BenchError(
            f"The dataset '{self.name}' is not in {self.folder}: there is no {layout}. "
            f"Put it there, or point BENCH_DATA at the folder that holds '{self.name}'. {self.card.how_to_get}"
        )


def load_reader(name: str, workspace: Workspace) -> Reader:
    card = load_card(name, workspace)
    reader: Reader = lookup("reader", card.reader, READERS)(name, card, workspace)
    return reader
