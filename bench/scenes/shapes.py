"""Primitive surfaces, in metres with z up. They are cut finely enough to carry lighting on their vertices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from math import ceil, cos, radians, sin

import numpy as np

from bench.scenes.raycast import Floats, Indices

Point = tuple[float, float, float]
LONGEST_EDGE = 0.13


@dataclass(frozen=True)
class Shape:
    """V points with outward unit normals, and F triangles between them."""

    points: Floats  # (V, 3)
    normals: Floats  # (V, 3)
    uv: Floats  # (V, 2), metres along the surface
    faces: Indices  # (F, 3)

    def at(self, x: float = 0, y: float = 0, z: float = 0) -> "Shape":
        """Move by an offset."""
        return Shape(self.points + np.array([x, y, z]), self.normals, self.uv, self.faces)

    def turned(self, degrees: float, axis: str = "z") -> "Shape":
        """Rotate anticlockwise about a coordinate axis."""
        return self.rotated(rotation(degrees, axis))

    def rotated(self, matrix: Floats) -> "Shape":
        """Rotate by a (3, 3) matrix."""
        return Shape(self.points @ matrix.T, self.normals @ matrix.T, self.uv, self.faces)

    def scaled(self, x: float = 1, y: float = 1, z: float = 1) -> "Shape":
        """Stretch about the origin."""
        factors = np.array([x, y, z])
        return replace(self, points=self.points * factors, normals=unit(self.normals / factors))


def unit(vectors: Floats) -> Floats:
    """Scale vectors along the last axis to length one."""
    return np.asarray(vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None])


def rotation(degrees: float, axis: str = "z") -> Floats:
    """The (3, 3) anticlockwise rotation about axis "x", "y" or "z"."""
    first, second = {"x": (1, 2), "y": (2, 0), "z": (0, 1)}[axis]
    matrix = np.eye(3)
    matrix[first, first] = matrix[second, second] = cos(radians(degrees))
    matrix[second, first], matrix[first, second] = sin(radians(degrees)), -sin(radians(degrees))
    return matrix


def merge(shapes: Sequence[Shape]) -> Shape:
    """Join shapes without welding their vertices, so that creases stay sharp."""
    starts = np.cumsum([0] + [len(shape.points) for shape in shapes[:-1]])
    return Shape(
        np.concatenate([shape.points for shape in shapes]),
        np.concatenate([shape.normals for shape in shapes]),
        np.concatenate([shape.uv for shape in shapes]),
        np.concatenate([shape.faces + start for shape, start in zip(shapes, starts, strict=True)]),
    )


def sheet(left: float, right: float, bottom: float, top: float) -> Shape:
    """A rectangle in the plane y = 0 that faces +y."""
    across, up = np.meshgrid(_ticks(left, right), _ticks(bottom, top), indexing="ij")
    x, z = across.ravel(), up.ravel()
    normals = np.tile([0.0, 1.0, 0.0], (len(x), 1))
    return Shape(np.stack([x, 0 * x, z], 1), normals, np.stack([x, z], 1), _grid_faces(*across.shape))


def pleats(width: float, height: float, wavelength: float, depth: float) -> Shape:
    """Hanging cloth that faces +y, centred on x = 0, with its hem at z = 0."""
    ticks = _ticks(-width / 2, width / 2, wavelength / 6)
    across, up = np.meshgrid(ticks, _ticks(0, height, 0.25), indexing="ij")
    x, z = across.ravel(), up.ravel()
    phase = 2 * np.pi * x / wavelength + np.sin(9 * x + z)
    normals = unit(np.stack([-np.pi * depth / wavelength * np.cos(phase), np.ones_like(x), 0 * x], 1))
    points = np.stack([x, depth / 2 * np.sin(phase), z], 1)
    return Shape(points, normals, np.stack([x, z], 1), _grid_faces(*across.shape))


def box(width: float, depth: float, height: float, rounding: float = 0) -> Shape:
    """A box standing on the origin, its edges rounded to the radius `rounding`."""
    half = np.array([width, depth, height]) / 2
    rounding = min(rounding, 0.98 * half.min())
    inner = half - rounding
    ticks = [_ticks(-extent, extent) for extent in inner]
    if rounding:
        ticks = [np.concatenate([[-extent], tick, [extent]]) for tick, extent in zip(ticks, half, strict=True)]
    layout = _box_layout(*map(len, ticks))
    values = np.concatenate(ticks)
    points, normals = values[layout.points.astype(int)], layout.normals
    if rounding:
        core = points.clip(-inner, inner)
        normals = unit(points - core)
        points = core + rounding * normals
    return Shape(points, normals, values[layout.uv.astype(int)], layout.faces).at(z=height / 2)


def lathe(profile: Sequence[tuple[float, float]], sides: int = 14, *, smooth: bool = True) -> Shape:
    """Spin (radius, z) points about the z axis. The profile runs upwards on the outside, downwards inside."""
    if not smooth:
        return merge([lathe(segment, sides) for segment in pairwise(profile)])
    outline = np.array(profile, dtype=float)
    steps = np.diff(outline, axis=0, prepend=outline[:1], append=outline[-1:])
    tangents = unit(steps[:-1] + steps[1:])
    along = np.cumsum(np.hypot(*steps[:-1].T))
    ring, spoke = np.divmod(np.arange(len(outline) * (sides + 1)), sides + 1)
    angle = spoke * 2 * np.pi / sides
    radius, z = outline[ring].T
    outward, upward = tangents[ring, 1], -tangents[ring, 0]
    return Shape(
        np.stack([radius * np.cos(angle), radius * np.sin(angle), z], 1),
        np.stack([outward * np.cos(angle), outward * np.sin(angle), upward], 1),
        np.stack([angle * radius.max(), along[ring]], 1),
        _grid_faces(len(outline), sides + 1),
    )


def cylinder(radius: float, height: float, sides: int = 16) -> Shape:
    """A closed cylinder standing on the origin."""
    lid = lathe([(float(ring), height) for ring in _ticks(0, radius)[::-1]], sides)
    return merge([lathe([(0, 0), (radius, 0), (radius, height)], sides, smooth=False), lid])


def ball(radius: float, sides: int = 10) -> Shape:
    """A sphere centred on the origin."""
    latitudes = np.linspace(0, np.pi, sides // 2 + 2)
    return lathe([(radius * sin(angle), -radius * cos(angle)) for angle in latitudes], sides)


def rod(start: Point, end: Point, radius: float, end_radius: float | None = None) -> Shape:
    """An open-ended round bar, which tapers if given `end_radius`."""
    x, y, z = np.subtract(end, start)
    length = float(np.linalg.norm([x, y, z]))
    bar = lathe([(radius, 0), (end_radius or radius, length)], sides=6)
    aim = rotation(np.degrees(np.arctan2(y, x))) @ rotation(np.degrees(np.arctan2(np.hypot(x, y), z)), "y")
    return bar.rotated(aim).at(*start)


def _ticks(start: float, stop: float, step: float = LONGEST_EDGE) -> Floats:
    count = max(1, ceil((stop - start) / step))
    return start + np.arange(count + 1) * ((stop - start) / count)


@cache
def _grid_faces(rows: int, columns: int) -> Indices:
    corner = np.arange(rows * columns).reshape(rows, columns)[:-1, :-1].reshape(-1, 1)
    return np.reshape(corner + np.array([0, 1, columns, 1, columns + 1, columns]), (-1, 3))


@cache
def _box_layout(*counts: int) -> Shape:
    """A box whose coordinates are indices into its x, y and z ticks laid end to end. Many boxes share one."""
    ticks = np.split(np.arange(sum(counts), dtype=float), np.cumsum(counts)[:-1])
    sides = []
    for axis, (first, second) in enumerate([(1, 2), (0, 2), (0, 1)]):
        uv = np.stack(np.meshgrid(ticks[first], ticks[second], indexing="ij"), -1).reshape(-1, 2)
        for end, sign in ((0, -1), (-1, 1)):
            points = np.full((len(uv), 3), ticks[axis][end])
            points[:, [first, second]] = uv
            normals = np.tile(sign * np.eye(3)[axis], (len(uv), 1))
            sides.append(Shape(points, normals, uv, _grid_faces(counts[first], counts[second])))
    return merge(sides)
