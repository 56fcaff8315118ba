"""A labelled, textured triangle mesh. Lengths are metres and z is up."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bench.scenes.raycast import Floats, Indices
from bench.scenes.shapes import Shape, merge


@dataclass(frozen=True, eq=False)
class Material:
    """A matt surface. One that glows ignores the lighting and casts no shadow."""

    texture: Floats  # (T, T, 3) sRGB in [0, 1], tileable; T is one power of two throughout a mesh
    period: float | None  # metres between repeats; None stretches one copy over each part
    glow: float = 0.0


@dataclass(frozen=True)
class Part:
    """A shape with one material and one label id."""

    shape: Shape
    material: Material
    label: int


@dataclass(frozen=True)
class Mesh:
    """V vertices and F faces."""

    vertices: Floats  # (V, 3)
    normals: Floats  # (V, 3), unit length, outwards
    uv: Floats  # (V, 2), in repeats of the texture
    faces: Indices  # (F, 3)
    labels: NDArray[np.uint8]  # (F,)
    material_ids: Indices  # (F,) into `materials`
    materials: tuple[Material, ...]

    @cached_property
    def glow(self) -> Floats:
        """(F,) brightness of the faces that glow, and 0 for the others."""
        return np.array([material.glow for material in self.materials], np.float32)[self.material_ids]

    @cached_property
    def face_normals(self) -> Floats:
        """(F, 3) mean of the corners' normals, which unlike a cross product does not depend on winding."""
        return np.asarray(sum(self.normals[corner] for corner in self.faces.T) / 3)


def assemble(parts: Sequence[Part]) -> Mesh:
    """Join parts into one mesh."""
    materials = tuple(dict.fromkeys(part.material for part in parts))
    whole = merge([part.shape for part in parts])
    face_counts = [len(part.shape.faces) for part in parts]
    return Mesh(
        vertices=whole.points.astype(np.float32),
        normals=whole.normals.astype(np.float32),
        uv=np.concatenate([_texture_coordinates(part) for part in parts]).astype(np.float32),
        faces=whole.faces.astype(np.int32),
        labels=np.repeat([part.label for part in parts], face_counts).astype(np.uint8),
        material_ids=np.repeat([materials.index(part.material) for part in parts], face_counts).astype(np.int32),
        materials=materials,
    )


def _texture_coordinates(part: Part) -> Floats:
    uv = part.shape.uv
    if part.material.period is not None:
        return uv / part.material.period
    # The margin keeps filtering from wrapping round to the picture's far edge.
    return np.asarray(0.02 + 0.96 * (uv - uv.min(axis=0)) / np.ptp(uv, axis=0))
