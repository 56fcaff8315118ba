"""Colour, depth and labels of a mesh from camera poses, and their files."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zlib import Z_RLE

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.scenes.raycast import Floats, Hits, RayCaster

Shade = Callable[[Floats, Floats, Hits, float], Floats]  # the signature of `Shader.colours`
Label = Callable[[Floats, Floats, Hits], NDArray[np.unsignedinteger[Any]]]  # from the origin, directions and hits
SUBPIXELS = np.array([(-0.125, -0.375), (0.375, -0.125), (0.125, 0.375), (-0.375, 0.125)], np.float32)


@dataclass(frozen=True)
class View:
    """One square frame. Depth and labels are exact at pixel centres, and 0 where there is no surface."""

    rgb: NDArray[np.uint8]  # (S, S, 3)
    depth: Floats  # (S, S), metres along the camera's z axis
    labels: NDArray[np.unsignedinteger[Any]]  # (S, S)


@dataclass(frozen=True)
class Renderer:
    """A pinhole camera in a mesh: square pixels, principal point at the image centre."""

    caster: RayCaster
    label: Label
    shade: Shade
    size: int
    fov_degrees: float = 90

    def render(self, pose: Floats) -> View:
        """Draw the view from a (4, 4) camera-to-world matrix with OpenCV axes: x right, y down, z forward."""
        shape = (self.size, self.size)
        centres = np.indices(shape, dtype=np.float32)[::-1].reshape(2, -1).T + 0.5
        rays = self._rays(pose, centres)
        hits, colours = self._trace(*rays)
        found = hits.face >= 0
        # As in a photograph, colours blend across an edge. Only edges are worth the extra rays.
        edges = np.flatnonzero(_high_contrast(colours.reshape(*shape, 3)))
        if len(edges):
            _, extra = self._trace(*self._rays(pose, (centres[edges] + SUBPIXELS[:, None]).reshape(-1, 2)))
            colours[edges] = (colours[edges] + extra.reshape(len(SUBPIXELS), -1, 3).sum(axis=0)) / (len(SUBPIXELS) + 1)
        return View(
            rgb=(colours * 255 + 0.5).astype(np.uint8).reshape(*shape, 3),
            depth=np.where(found, hits.distance, 0).reshape(shape),
            labels=(self.label(*rays, hits) * found).reshape(shape),
        )

    @property
    def _half_width(self) -> float:
        return math.tan(math.radians(self.fov_degrees) / 2)

    @property
    def _pitch(self) -> float:
        return 2 * self._half_width / self.size

    def _rays(self, pose: Floats, pixels: Floats) -> tuple[Floats, Floats]:
        right, down, forward, origin = pose[:3].T.astype(np.float32)
        x, y = pixels.T * self._pitch - self._half_width
        # Each direction has z = 1 in the camera's frame, so distance along it is z-depth.
        return origin, np.stack([x * right[axis] + y * down[axis] + forward[axis] for axis in range(3)], axis=1)

    def _trace(self, origin: Floats, directions: Floats) -> tuple[Hits, Floats]:
        hits = self.caster.first_hits(origin, directions)
        return hits, self.shade(origin, directions, hits, self._pitch)


def face_labels(labels: NDArray[np.uint8]) -> Label:
    """For a mesh with one label per face."""
    return lambda origin, directions, hits: labels[hits.face]


def _high_contrast(image: Floats) -> NDArray[np.bool_]:
    brightness = image[..., 0] + image[..., 1] + image[..., 2]
    edges = np.zeros(brightness.shape, bool)
    for marks, values in ((edges, brightness), (edges.T, brightness.T)):
        step = np.abs(values[1:] - values[:-1]) > 0.3
        marks[1:] |= step
        marks[:-1] |= step
    return edges


def write_views(
    folder: Path, renderer: Renderer, poses: Floats, *, workers: int, advance: Callable[[int], None]
) -> None:
    """Render `poses` (N, 4, 4) into `folder` in the Semantic-NeRF layout, with depth in millimetres.

    Embree, NumPy and zlib all release the GIL, so threads fill the cores. `advance` runs on the calling thread.
    """

    def write(index: int) -> None:
        view = renderer.render(poses[index])
        millimetres = np.rint(view.depth * 1000).astype(np.uint16)
        for kind, pixels in (("rgb", view.rgb), ("depth", millimetres), ("semantic_class", view.labels)):
            (folder / kind).mkdir(exist_ok=True)
            # Run-length matching is several times faster than zlib's default and nearly as small.
            Image.fromarray(pixels).save(folder / kind / f"{kind}_{index}.png", compress_type=Z_RLE)

    pool = ThreadPoolExecutor(workers)
    try:
        for _ in pool.map(write, range(len(poses))):
            advance(1)
    finally:
        pool.shutdown(cancel_futures=True)  # or an interrupt would wait for every remaining view
    np.savetxt(folder / "traj_w_c.txt", poses.reshape(-1, 16), fmt="%.9f")
