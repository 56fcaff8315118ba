"""Soft light and shadow, baked once onto a mesh's vertices so that every view agrees."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bench.scenes.mesh import Mesh
from bench.scenes.raycast import Floats, RayCaster
from bench.scenes.shapes import Point, unit

SURFACE_OFFSET = 0.003  # metres; rays start this far out so as not to hit the surface they leave
OCCLUSION_RANGE = 0.9  # metres within which a surface dims its neighbours
CHUNK = 4096  # vertices per job; fixed, so that the result cannot depend on the number of workers


@dataclass(frozen=True)
class Light:
    """A box that shines equally in all directions."""

    centre: Point
    size: Point
    colour: Floats  # (3,) linear RGB irradiance close by


@dataclass(frozen=True)
class Lighting:
    """All the light in a scene. Colours are (3,) linear RGB irradiances."""

    lights: Sequence[Light]
    ambient: Floats
    sun_colour: Floats
    towards_sun: Floats  # (3,) unit vector


class Occluders:
    """The faces of a mesh that cast shadows: all but those that glow, such as panes and lampshades."""

    def __init__(self, mesh: Mesh) -> None:
        opaque = mesh.glow == 0
        self.caster = RayCaster(mesh.vertices, mesh.faces[opaque])
        self.normals = mesh.face_normals[opaque]


def bake(
    mesh: Mesh, occluders: Occluders, lighting: Lighting, rng: np.random.Generator, *, samples: int, workers: int
) -> Floats:
    """Return (V, 3) linear RGB irradiance from all but the sun, using about `2 * samples` rays a vertex."""
    neighbours = _neighbour_average(mesh)
    # A vertex in a corner lies in the plane of the next wall. Stepping into its own faces gets it out.
    inwards = neighbours @ mesh.vertices - mesh.vertices
    points = mesh.vertices + 0.15 * inwards + SURFACE_OFFSET * mesh.normals
    starts = range(0, len(points), CHUNK)

    def bake_chunk(start: int, chunk_rng: np.random.Generator) -> Floats:
        where, normals = points[start : start + CHUNK], mesh.normals[start : start + CHUNK]
        openness, exposed = _openness(occluders, where, normals, chunk_rng, samples)
        # A slight bias with direction gives shape to objects that no lamp reaches.
        light = (openness * (1 + 0.12 * normals[:, 2] + 0.08 * normals[:, 0]))[:, None] * lighting.ambient
        for source in lighting.lights:
            light += _direct(occluders.caster, source, where, normals, chunk_rng, max(1, samples // 5))
        return np.asarray(np.column_stack([light, np.ones(len(light))]) * (exposed + 1e-3)[:, None])

    with ThreadPoolExecutor(workers) as pool:
        weighted = np.concatenate(list(pool.map(bake_chunk, starts, rng.spawn(len(starts)))))
    # Averaging removes sampling noise, and lights buried vertices, which would smear black past their cover.
    weighted = neighbours @ (neighbours @ weighted)
    return np.asarray(weighted[:, :3] / weighted[:, 3:], dtype=np.float32)


def _neighbour_average(mesh: Mesh) -> sparse.csr_array:
    """The (V, V) matrix that averages each vertex with those it shares a face with."""
    corners = mesh.faces.ravel()
    incidence = sparse.csr_array((np.ones(len(corners), np.float32), (corners, np.arange(len(corners)) // 3)))
    shared = incidence @ incidence.T
    return sparse.csr_array(shared.multiply(1 / shared.sum(axis=1)[:, None]))


def _openness(
    occluders: Occluders, points: Floats, normals: Floats, rng: np.random.Generator, samples: int
) -> tuple[Floats, Floats]:
    """For N points, ambient visibility in [0, 1], and 1 or 0 for being outside or inside a solid. Both (N,)."""
    index = np.arange(samples, dtype=np.float32)
    spin, lift = rng.random((2, len(points), 1), dtype=np.float32)
    height = 1 - 2 * (index + lift) / samples
    angle = 2.39996 * index + 2 * np.pi * spin  # the golden angle spreads a spiral evenly over the sphere
    ring = np.sqrt(1 - height**2)
    sphere = np.stack([ring * np.cos(angle), ring * np.sin(angle), height], -1)
    # A normal plus a uniform point on the sphere is cosine-distributed about that normal.
    directions = unit(1.001 * normals[:, None] + sphere).reshape(-1, 3)
    hits = occluders.caster.first_hits(points.repeat(samples, axis=0), directions)
    from_behind = (np.einsum("ij,ij->i", occluders.normals[hits.face], directions) > 0) & (hits.face >= 0)
    reach = np.minimum(hits.distance / OCCLUSION_RANGE, 1).reshape(-1, samples).mean(axis=1)
    return 0.12 + 0.88 * reach, (from_behind.reshape(-1, samples).mean(axis=1) < 0.4).astype(np.float32)


def _direct(
    caster: RayCaster, light: Light, points: Floats, normals: Floats, rng: np.random.Generator, samples: int
) -> Floats:
    """(N, 3) irradiance from one light, with soft shadows."""
    offsets = np.array(light.centre, np.float32) - points
    squared = np.einsum("ij,ij->i", offsets, offsets)
    # Falloff is gentler than the inverse square, in place of bounced light, and ends so that far rays are saved.
    strength = np.einsum("ij,ij->i", offsets, normals) / np.sqrt(squared + 1e-6) / (1 + 0.45 * squared) - 0.04
    lit = np.flatnonzero(strength > 0)
    irradiance = np.zeros(len(points))
    if len(lit):
        spread = (rng.random((len(lit), samples, 3), dtype=np.float32) - 0.5) * np.array(light.size, np.float32)
        hidden = caster.blocked(points[lit, None], offsets[lit, None] + spread).reshape(-1, samples)
        irradiance[lit] = strength[lit] * (1 - hidden.mean(axis=1))
    return irradiance[:, None] * light.colour
