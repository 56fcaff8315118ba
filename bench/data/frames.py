"""The one form that every dataset is converted to."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

# In a map of class indices, the pixels that no class claims.
VOID = -1


@dataclass(frozen=True, kw_only=True)
class Geometry:
    depth: NDArray[np.float32]  # (N, H, W) z-depth in metres, 0 where unknown
    poses: NDArray[np.float32]  # (N, 4, 4) camera-to-world, OpenCV axes; NaN where unknown
    intrinsics: NDArray[np.float32]  # (N, 4) fx / W, fy / H, cx / W, cy / H, from the top-left corner
    fingerprint: str


@dataclass(frozen=True, kw_only=True)
class Frames:
    """Labels are held apart, so that a self-supervised method cannot reach them."""

    images: NDArray[np.uint8]  # (N, H, W, 3)
    geometry: Geometry | None = None
