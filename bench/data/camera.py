"""A card's camera: its intrinsics, and what the numbers in its depth maps mean."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bench.core.settings import Settings
from bench.data import images
from bench.data.images import Shape

Focal = Annotated[float, Field(gt=0)]
# fx, fy, cx and cy in pixels, with the top-left pixel's centre at (0, 0), as OpenCV has them.
Intrinsics = tuple[Focal, Focal, float, float]


class Camera(Settings):
    horizontal_fov: float = Field(default=90, gt=1, lt=179)
    intrinsics: Intrinsics | None = None  # instead of the field of view
    # Where depth comes through another lens than colour does, beside it.
    depth_intrinsics: Intrinsics | None = None
    depth_units_per_metre: float = Field(default=1000, gt=0)
    depth_bits: Literal[8, 16] = 16
    depth_kind: Literal["z", "ray"] = "z"
    max_depth: float | None = Field(default=None, gt=0)  # metres; anything further is unknown

    @property
    def refinements(self) -> list[dict[str, Any]]:
        """For keys: whatever is set beyond the field of view and the units, or nothing."""
        fields = Camera.model_fields.keys() - {"horizontal_fov", "depth_units_per_metre"}
        changed = self.model_dump(include=fields, exclude_defaults=True)
        return [changed] if changed else []

    def normalised(self, shape: Shape) -> NDArray[np.float32]:
        """fx / W, fy / H, cx / W and cy / H, from the top-left corner."""
        if self.intrinsics:
            return _normalised(self.intrinsics, shape)
        focal = 0.5 / math.tan(math.radians(self.horizontal_fov) / 2)
        return np.array([focal, focal * shape[1] / shape[0], 0.5, 0.5], np.float32)

    def stored_depth(self, path: Path) -> NDArray[Any]:
        return images.read_depth(path, self.depth_bits)

    def z_depth(self, stored: NDArray[Any], shape: Shape) -> NDArray[np.float32]:
        """Metres along the optical axis at each pixel of a colour image resized to `shape`, or 0 where unknown."""
        native = (stored.shape[0], stored.shape[1])
        fx, fy, cx, cy = self.normalised(native)
        across, down = (
            ((np.arange(shape[1]) + 0.5) / shape[1] - cx) / fx,
            ((np.arange(shape[0]) + 0.5) / shape[0] - cy) / fy,
        )
        if self.depth_intrinsics:
            fx, fy, cx, cy = _normalised(self.depth_intrinsics, native)
            places = ((down * fy + cy) * native[0], (across * fx + cx) * native[1])
            # The border of zeros stands for all that the depth lens does not see.
            rows, columns = (
                np.floor(at).clip(-1, side).astype(int) + 1 for at, side in zip(places, native, strict=True)
            )
            values = np.pad(stored, 1)[np.ix_(rows, columns)]
        else:
            values = images.resize_nearest(stored, shape)
        # A sensor writes its largest value where it saw nothing.
        known = np.isfinite(values) & (values > 0) & (values != 2**self.depth_bits - 1)
        metres = np.where(known, values, 0) / self.depth_units_per_metre
        if self.depth_kind == "ray":
            metres /= np.sqrt(1 + across**2 + down[:, None] ** 2)
        return np.where(metres <= (self.max_depth or np.inf), metres, 0).astype(np.float32)


def _normalised(intrinsics: Intrinsics, shape: Shape) -> NDArray[np.float32]:
    return np.asarray(np.add(intrinsics, (0, 0, 0.5, 0.5)) / (shape[::-1] * 2), np.float32)
