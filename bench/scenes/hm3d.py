"""A scene of HM3D: one GLB whose textures are photographs, and one whose textures give each object a colour."""

import csv
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.core.errors import BenchError
from bench.scenes.raycast import Floats, Hits, RayCaster, interpolate
from bench.scenes.scans import Scan

HEADING = "HM3D Semantic Annotations"
VOID_NAMES = ("", "unknown")
FLOOR_NAMES = ("floor", "carpet", "rug", "flooring")
# Finer photographs would only alias in a small view, and a house has dozens.
PHOTO_SIDE = 1024


class Palette(NamedTuple):
    classes: dict[int, str]  # numbered from 1 in alphabetical order, since a scene's own numbers mean nothing elsewhere
    labels: dict[int, int]  # by 24-bit colour


def read_palette(path: Path) -> Palette:
    try:
        heading, *lines = path.read_text(encoding="utf-8-sig").splitlines()
        if HEADING not in heading:
            raise ValueError(f"it does not start with '{HEADING}'")
        names = {int(row[1], 16): row[2].strip().lower() for row in csv.reader(filter(str.strip, lines))}
    except (OSError, ValueError, IndexError, csv.Error) as error:
        raise BenchError(f"Cannot read {path}: {error}. Unpack the semantic-annots archive again.") from None
    ids = {name: label for label, name in enumerate(sorted(set(names.values()) - set(VOID_NAMES)), start=1)}
    labels = {colour: ids[name] for colour, name in names.items() if colour and name in ids}
    return Palette({label: name for name, label in ids.items()}, labels)


def load_hm3d(colour: Path, semantic: Path, palette: Palette) -> Scan:
    """Rays meet each mesh separately, since the two need not share their triangles."""
    by_colour = np.zeros(2**24, np.uint16)
    by_colour[list(palette.labels)] = list(palette.labels.values())

    def photograph(image: Image.Image) -> NDArray[Any]:
        return np.asarray(image.convert("RGB").reduce(max(1, max(image.size) // PHOTO_SIDE)))

    def label_map(image: Image.Image) -> NDArray[Any]:
        return np.asarray(by_colour[np.asarray(image.convert("RGB")) @ np.array([2**16, 2**8, 1])])

    photographed, labelled = _TexturedMesh(colour, photograph), _TexturedMesh(semantic, label_map)

    def shade(origin: Floats, directions: Floats, hits: Hits, pitch: float) -> Floats:
        return np.asarray(photographed.texels(hits) / np.float32(255))

    def label(origin: Floats, directions: Floats, hits: Hits) -> NDArray[np.uint16]:
        return labelled.texels(labelled.caster.first_hits(origin, directions))

    third = np.full(len(labelled.faces), 1 / 3)
    centres = labelled.texels(Hits(np.arange(len(third)), third, third, third))
    floor_ids = [label for label, name in palette.classes.items() if name in FLOOR_NAMES or name.endswith(" floor")]
    floor = labelled.vertices[labelled.faces[np.isin(centres, floor_ids)]]
    return Scan(source=semantic, caster=photographed.caster, shade=shade, label=label, floor=floor)


class _TexturedMesh:
    def __init__(self, path: Path, decode: Any) -> None:
        """`decode` turns a texture into the array to look texels up in."""
        import trimesh

        vertices, faces, uv, owners, count = [], [], [], [], 0
        textures: dict[int, tuple[int, NDArray[Any]]] = {}
        try:
            scene: Any = trimesh.load_scene(path, process=False)
            for node in scene.graph.nodes_geometry:
                transform, name = scene.graph[node]
                part = scene.geometry[name]
                image = part.visual.material.baseColorTexture
                if id(image) not in textures:
                    textures[id(image)] = len(textures), decode(image.copy())
                vertices.append(part.vertices @ transform[:3, :3].T + transform[:3, 3])
                faces.append(part.faces + count)
                uv.append(part.visual.uv)
                owners.append(np.full(len(part.faces), textures[id(image)][0]))
                count += len(part.vertices)
            self.vertices, self.faces, self.uv, self.owners = map(np.concatenate, (vertices, faces, uv, owners))
        except Exception as error:  # trimesh raises whatever a damaged file happens to cause
            raise BenchError(f"Cannot read {path} as a textured GLB: {error!r}. Unpack it again.") from None
        self.textures = [texture for _, texture in textures.values()]
        self.caster = RayCaster(self.vertices, self.faces)

    def texels(self, hits: Hits) -> NDArray[Any]:
        """The nearest texel at each hit, or 0 for a miss. Any filtering would invent objects between two colours."""
        u, v = interpolate(self.uv, self.faces, hits).T
        owners = np.where(hits.face >= 0, self.owners[hits.face], -1)
        found = np.zeros((len(u), *self.textures[0].shape[2:]), self.textures[0].dtype)
        for owner in np.unique(owners[owners >= 0]):
            texture, chosen = self.textures[owner], owners == owner
            # trimesh has already turned v upwards.
            places = zip((1 - v[chosen], u[chosen]), texture.shape, strict=False)
            found[chosen] = texture[tuple((at * side).clip(0, side - 1).astype(int) for at, side in places)]
        return found
