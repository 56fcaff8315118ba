"""Rays against a triangle mesh, with Embree."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bench.core.errors import BenchError

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Hits:
    """Where each of N rays first meets the mesh. Every field has shape (N,)."""

    face: Indices  # -1 for a miss
    distance: Floats  # in lengths of the ray's direction vector; infinite for a miss
    u: Floats  # barycentric weight of the face's second corner
    v: Floats  # and of its third


class RayCaster:
    """Casts rays at both sides of `faces` (F, 3) over `vertices` (V, 3). Threads may share one."""

    def __init__(self, vertices: Floats, faces: Indices) -> None:
        try:
            from embreex.mesh_construction import TriangleMesh
            from embreex.rtcore_scene import EmbreeScene
        except ImportError as error:
            raise BenchError(
                "Rendering needs the 'embreex' package, which did not load. Run `pip install embreex`. There is no "
                "wheel for Linux on Arm: render on another machine and copy the frames."
            ) from error
        self.bounds: Floats = np.stack([vertices.min(axis=0), vertices.max(axis=0)])
        # Without `robust`, a ray can slip between two triangles that share an edge.
        self._scene = EmbreeScene(robust=True)
        TriangleMesh(scene=self._scene, vertices=vertices.astype(np.float32), indices=faces.astype(np.int32))
        # The first query builds the search tree, which threads must not race to do.
        self.first_hits((0, 0, 0), (0, 0, 1))

    def first_hits(self, origins: ArrayLike, directions: ArrayLike) -> Hits:
        """Trace rays whose `origins` and `directions` broadcast to (N, 3)."""
        found = self._scene.run(*_as_rays(origins, directions), output=1)
        hit = found["primID"] >= 0
        return Hits(
            face=found["primID"],
            distance=np.where(hit, found["tfar"], np.inf),
            u=np.where(hit, found["u"], 0),
            v=np.where(hit, found["v"], 0),
        )

    def blocked(self, origins: ArrayLike, offsets: ArrayLike) -> NDArray[np.bool_]:
        """Whether the mesh cuts each segment from `origins` to `origins + offsets`; these broadcast to (N, 3)."""
        starts, spans = _as_rays(origins, offsets)
        found = self._scene.run(starts, spans, dists=np.ones(len(starts), np.float32), query="OCCLUDED")
        return np.asarray(found >= 0)


def _as_rays(origins: ArrayLike, directions: ArrayLike) -> list[Floats]:
    pair = np.broadcast_arrays(np.asarray(origins), np.asarray(directions))
    return [np.array(array, dtype=np.float32, order="C").reshape(-1, 3) for array in pair]


def interpolate(values: Floats, faces: Indices, hits: Hits) -> Floats:
    """The (N, K) blend at each hit of (V, K) values at the vertices. That of a miss means nothing."""
    first, second, third = (values[corner] for corner in faces[hits.face].T)
    return np.asarray(first + hits.u[:, None] * (second - first) + hits.v[:, None] * (third - first))
