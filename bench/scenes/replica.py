"""A scene of Replica's official release: `mesh_semantic.ply`, with vertex colours and an object id per quad."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.scenes.raycast import Floats, Hits, RayCaster, interpolate
from bench.scenes.render import face_labels
from bench.scenes.scans import Scan

FLOOR_CLASSES = ("floor", "rug", "mat")
MAX_HEADER_BYTES = 2**16
PLY_TYPES = {
    "char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4",
    "float": "f4", "double": "f8",
}  # fmt: skip
QUAD_HALVES = ((0, 1, 2), (0, 2, 3))


def load_replica(mesh: Path, info: Path) -> Scan:
    try:
        vertices, quads = _read_ply(mesh)
        points = np.stack([vertices[axis] for axis in "xyz"], axis=1)
        colours = np.stack([vertices[channel] for channel in ("red", "green", "blue")], axis=1) / np.float32(255)
        faces, objects = quads["corners"][:, QUAD_HALVES].reshape(-1, 3).astype(np.int64), quads["object_id"].repeat(2)
        if (quads["count"] != 4).any() or not 0 <= faces.min() <= faces.max() < len(points):
            raise ValueError("its faces are not all quads of its own vertices")
    except (OSError, ValueError, KeyError, IndexError, TypeError) as error:
        raise BenchError(f"Cannot read {mesh} as Replica's semantic mesh: {error}. Unpack it again.") from None
    try:
        described = json.loads(info.read_bytes())
        # Its list of objects omits some that this array gives a class. Negative classes are void.
        labels = np.array(described["id_to_label"]).clip(min=0).astype(np.uint8)[objects]
        floor_ids = [entry["id"] for entry in described["classes"] if entry["name"] in FLOOR_CLASSES]
    except (OSError, ValueError, KeyError, IndexError, TypeError) as error:
        raise BenchError(f"{info} does not describe {mesh.name}: {error!r}. Unpack both again.") from None

    def shade(origin: Floats, directions: Floats, hits: Hits, pitch: float) -> Floats:
        return np.asarray(interpolate(colours, faces, hits) * (hits.face >= 0)[:, None])

    floor = points[faces[np.isin(labels, floor_ids)]]
    return Scan(source=mesh, caster=RayCaster(points, faces), shade=shade, label=face_labels(labels), floor=floor)


def _read_ply(path: Path) -> tuple[NDArray[Any], NDArray[Any]]:
    """The vertex and face records. Mesh libraries split quads in an order of their own, and lose track of their ids."""
    with path.open("rb") as file:
        header, found, _ = file.read(MAX_HEADER_BYTES).partition(b"end_header\n")
        lines = [line.split() for line in header.decode("latin-1").splitlines()]
        if not found or ["format", "binary_little_endian", "1.0"] not in lines:
            raise ValueError("it is not a little-endian binary PLY")
        elements: list[tuple[str, int, list[tuple[Any, ...]]]] = []
        for keyword, *words in filter(None, lines):
            if keyword == "element":
                elements.append((words[0], int(words[1]), []))
            elif keyword == "property" and words[0] == "list":
                elements[-1][2].extend([("count", _type(words[1])), ("corners", _type(words[2]), 4)])
            elif keyword == "property":
                elements[-1][2].append((words[1], _type(words[0])))
        file.seek(len(header + found))
        records = {}
        for name, count, fields in elements:
            if count * np.dtype(fields).itemsize > path.stat().st_size - file.tell():
                raise ValueError("it ends too soon")
            records[name] = np.fromfile(file, fields, count)
    return records["vertex"], records["face"]


def _type(name: str) -> np.dtype[Any]:
    return np.dtype(PLY_TYPES.get(name, name)).newbyteorder("<")
