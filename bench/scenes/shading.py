"""The colour of points on a mesh. Surfaces are matt, so a point looks the same from everywhere."""

import numpy as np

from bench.scenes.lighting import SURFACE_OFFSET, Lighting, Occluders, bake
from bench.scenes.mesh import Mesh
from bench.scenes.raycast import Floats, Hits, Indices

SUN_DISTANCE = 100.0  # metres; beyond any building


class TextureAtlas:
    """Square textures and their halvings, for filtered lookups across all materials at once."""

    def __init__(self, textures: Floats) -> None:
        """`textures` is (M, T, T, 3), indexed [material, u, v]."""
        levels: list[Floats] = [textures.astype(np.float32)]
        while (level := levels[-1]).shape[1] > 1:
            rows = level[:, ::2] + level[:, 1::2]
            levels.append((rows[:, :, ::2] + rows[:, :, 1::2]) / 4)
        self.side: int = textures.shape[1]
        self._starts = np.cumsum([0] + [level.size // 3 for level in levels[:-1]]).astype(np.int32)
        self._texels = np.concatenate([level.reshape(-1, 3) for level in levels])

    def sample(self, material: Indices, uv: Floats, footprint: Floats) -> Floats:
        """Bilinear (N, 3) colours at `uv` (N, 2), blurred to `footprint` (N,). Both are in texture repeats."""
        level = np.log2(np.maximum(footprint * self.side, 1)).clip(0, len(self._starts) - 1).astype(np.int32)
        side = self.side >> level
        start = self._starts[level] + material * side * side
        position = uv.T * side.astype(np.float32) - 0.5
        corner = np.floor(position)
        along_u, along_v = (position - corner)[..., None]
        u, v = corner.astype(np.int32)
        rows = []
        for row in (u, u + 1):
            row_start = start + (row & (side - 1)) * side
            near, far = (self._texels.take(row_start + (column & (side - 1)), axis=0) for column in (v, v + 1))
            rows.append(near + along_v * (far - near))
        return np.asarray(rows[0] + along_u * (rows[1] - rows[0]))


class Shader:
    """Texture, times baked soft light plus sunlight. The sun's sharp shadows are traced for each point."""

    def __init__(self, mesh: Mesh, lighting: Lighting, rng: np.random.Generator, *, samples: int, workers: int) -> None:
        self._mesh = mesh
        self._lighting = lighting
        self._occluders = Occluders(mesh)
        self._atlas = TextureAtlas(np.stack([material.texture for material in mesh.materials]))
        self._repeats_per_metre = np.array([1 / (material.period or 1) for material in mesh.materials], np.float32)
        baked = bake(mesh, self._occluders, lighting, rng, samples=samples, workers=workers)
        sun_cosine = (mesh.normals * lighting.towards_sun).sum(axis=1)
        # One table, because gathering rows costs far more than their width does.
        self._vertex_table = np.column_stack([baked, mesh.uv, sun_cosine]).astype(np.float32)

    def colours(self, origin: Floats, directions: Floats, hits: Hits, pixel_pitch: float) -> Floats:
        """(N, 3) sRGB in [0, 1] where rays from `origin` (3,) along `directions` (N, 3) hit; black for a miss.

        `pixel_pitch` is the width of a pixel one direction vector away. It only sets how much textures are blurred.
        """
        mesh, found = self._mesh, hits.face >= 0
        distance = np.where(found, hits.distance, 0)
        first, second, third = (self._vertex_table.take(c, axis=0) for c in mesh.faces.take(hits.face, axis=0).T)
        values = first + hits.u[:, None] * (second - first) + hits.v[:, None] * (third - first)
        normals = mesh.face_normals.take(hits.face, axis=0)
        material, glow = mesh.material_ids[hits.face], mesh.glow[hits.face]

        slant = np.maximum(np.abs(np.einsum("ij,ij->i", normals, directions)), 0.05)
        footprint = 1.3 * distance * pixel_pitch / np.sqrt(slant) * self._repeats_per_metre[material]
        albedo = self._atlas.sample(material, values[:, 3:5], footprint)

        points = origin + distance[:, None] * directions + SURFACE_OFFSET * normals
        light = values[:, :3] + self._sunlight(points, values[:, 5])
        light[glow > 0] = glow[glow > 0, None]
        # A gamma of two and a soft shoulder: near enough to a camera's response, and cheap.
        radiance = albedo * albedo * light * found[:, None]
        return np.asarray(np.sqrt(radiance / np.sqrt(1 + radiance * radiance)))

    def _sunlight(self, points: Floats, cosine: Floats) -> Floats:
        facing = np.flatnonzero(cosine > 0)
        strength = np.zeros(len(points), np.float32)
        if len(facing):
            shaded = self._occluders.caster.blocked(points[facing], SUN_DISTANCE * self._lighting.towards_sun)
            strength[facing] = cosine[facing] * ~shaded
        return strength[:, None] * self._lighting.sun_colour.astype(np.float32)
