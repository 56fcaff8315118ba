"""What a reader finds: the files of one scene."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.data.camera import Camera


class NoGeometry(BenchError):
    """The dataset has no depth and poses at all, rather than broken ones."""


@dataclass(frozen=True, kw_only=True)
class GeometryFiles:
    depths: Sequence[Path | None]
    poses: NDArray[np.float64]  # (N, 4, 4) camera-to-world, OpenCV axes, metres; NaN where unknown
    camera: Camera


@dataclass(frozen=True)
class MaskDecoder:
    """For labels that are not stored as an image of ids."""

    read: Callable[[int], NDArray[Any]]  # a frame's (H, W) ids
    meaning: Callable[[int], Any]  # whatever else than its file decides them, for the fingerprint


def _no_geometry() -> NoReturn:
    raise NoGeometry("This needs depth and camera poses, and the target has none. Choose another strategy or target.")


@dataclass(frozen=True, kw_only=True)
class SceneFiles:
    """One scene's frames, in the order they were recorded."""

    scene: str
    root: Path  # records name frames relative to it
    images: list[Path]
    masks: Sequence[Path | None]  # None for a frame that nobody labelled
    # Called only for methods that need geometry, so that the others run without it.
    geometry: Callable[[], GeometryFiles] = _no_geometry
    decoder: MaskDecoder | None = None
    # The frames of each of its makers' parts, such as `train`.
    parts: Mapping[str, Sequence[int]] = field(default_factory=dict)
    # Where they depend on the scene, and so cannot be in the card.
    classes: dict[int, str] | None = None
    # Whether images may differ in size. Otherwise one that does is taken for a mistake.
    mixed_sizes: bool = False
    # An export that has a mask for every frame fills those of untouched frames with this id.
    blank_id: int | None = None
    # Rendered scenes are whole at any length.
    expected_frames: int | None = None
