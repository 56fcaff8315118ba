"""A piece of furniture under construction.

By convention a piece stands on z = 0, is centred on x = y = 0 and faces +y.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from bench.scenes.classes import LABEL_IDS
from bench.scenes.mesh import Material, Part
from bench.scenes.raycast import Floats
from bench.scenes.shapes import Shape, merge, rotation


@dataclass
class Piece:
    """Labelled parts, and the (3,) positions of any light bulbs among them."""

    name: str  # the class of the shapes that `add` is given
    parts: list[Part] = field(default_factory=list)
    bulbs: list[Floats] = field(default_factory=list)

    def add(self, material: Material, *shapes: Shape, name: str | None = None) -> "Piece":
        """Add shapes of one material, labelled as the piece is unless given another class `name`."""
        if shapes:
            self.parts.append(Part(merge(shapes), material, LABEL_IDS[name or self.name]))
        return self

    def put(self, other: "Piece", x: float = 0, y: float = 0, z: float = 0, turn: float = 0) -> "Piece":
        """Add a copy of another piece, turned by `turn` degrees about z and then moved. It keeps its labels."""
        matrix = rotation(turn)
        self.parts += [replace(part, shape=part.shape.rotated(matrix).at(x, y, z)) for part in other.parts]
        self.bulbs += [matrix @ bulb + np.array([x, y, z]) for bulb in other.bulbs]
        return self

    def moved(self, x: float = 0, y: float = 0, z: float = 0, turn: float = 0) -> "Piece":
        """A turned and moved copy."""
        return Piece(self.name).put(self, x, y, z, turn)

    def transformed(self, origin: Floats, turn: float) -> "Piece":
        """A copy carried out of a frame that lies at `origin` (3,), turned by `turn` degrees."""
        return self.moved(origin[0], origin[1], origin[2], turn)

    def bounds(self) -> Floats:
        """(2, 3) lowest and highest corner."""
        points = np.concatenate([part.shape.points for part in self.parts])
        return np.stack([points.min(axis=0), points.max(axis=0)])


def corners(width: float, depth: float) -> list[tuple[float, float]]:
    """The (x, y) corners of a centred rectangle."""
    return [(x * width / 2, y * depth / 2) for x in (-1, 1) for y in (-1, 1)]


def centres(width: float, count: int) -> list[float]:
    """The middles of `count` equal divisions of a centred span."""
    return [width * ((index + 0.5) / count - 0.5) for index in range(count)]
