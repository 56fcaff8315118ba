"""The floor plan: two rows of rectangular rooms, with doorways between them and windows on the outside."""

from dataclasses import dataclass, field

import numpy as np

from bench.scenes.raycast import Floats
from bench.scenes.shapes import rotation

WALL_THICKNESS = 0.12
DOOR_WIDTH, DOOR_HEIGHT = 0.9, 2.05
SOUTH, EAST, NORTH, WEST = range(4)


@dataclass(frozen=True)
class Wall:
    """The inner face of a wall. In its own frame x runs along it from its middle and y points into the room."""

    middle: Floats  # (3,) on the floor
    turn: float  # degrees about z, from its frame to the world's
    length: float

    def to_world(self, points: Floats) -> Floats:
        """Convert (..., 3) points from the wall's frame."""
        return points @ rotation(self.turn).T + self.middle


@dataclass(frozen=True)
class Opening:
    """A hole in one of a room's walls."""

    kind: str  # "window", "door", "arch", or "passage" for the far side of either of the last two
    side: int
    x: float  # of its middle, in the wall's frame
    width: float
    bottom: float
    top: float


@dataclass
class Room:
    """A room's use, its (2, 3) lowest and highest corner, and its openings."""

    use: str
    bounds: Floats
    openings: list[Opening] = field(default_factory=list)

    @property
    def height(self) -> float:
        """From floor to ceiling."""
        return float(self.bounds[1, 2])

    def wall(self, side: int) -> Wall:
        """The wall on the given side."""
        (west, south, _), (east, north, _) = self.bounds
        x, y = (west + east) / 2, (south + north) / 2
        middle = [(x, south, 0), (east, y, 0), (x, north, 0), (west, y, 0)][side]
        return Wall(np.array(middle), 90 * side, north - south if side % 2 else east - west)

    def cut(self, kind: str, side: int, position: float, width: float, bottom: float, top: float) -> None:
        """Add an opening whose middle is at `position` on the world axis that its wall runs along."""
        offset = position - self.wall(side).middle[side % 2]
        self.openings.append(Opening(kind, side, offset if side in (SOUTH, EAST) else -offset, width, bottom, top))


def floor_plan(rng: np.random.Generator) -> list[Room]:
    """A living room and a kitchen to the south; a bedroom, a bathroom and an office to the north."""
    width, height = rng.uniform(10.0, 11.2), rng.uniform(2.5, 2.75)
    divide = rng.uniform(4.2, 4.7)
    depth = divide + rng.uniform(3.7, 4.2)
    front = _row(rng, {"living room": 5.8, "kitchen": 4.9}, np.array([[0, 0, 0], [width, divide, height]]))
    back_bounds = np.array([[0, divide + WALL_THICKNESS, 0], [width, depth, height]])
    back = _row(rng, {"bedroom": 4.4, "bathroom": 3.0, "office": 3.6}, back_bounds)
    if not all(_door_spots(room, front) for room in back):
        return floor_plan(rng)  # a narrow room faces the end of the wall between the front rooms

    arch = (rng.uniform(0.35, 0.65) * divide, rng.uniform(1.3, 2.0), 0, 2.2)
    front[0].cut("arch", EAST, *arch)
    front[1].cut("passage", WEST, *arch)
    for room in back:
        spots = _door_spots(room, front)
        x, other = spots[int(rng.integers(len(spots)))]
        room.cut("door", SOUTH, x, DOOR_WIDTH, 0, DOOR_HEIGHT)
        other.cut("passage", NORTH, x, DOOR_WIDTH, 0, DOOR_HEIGHT)
        _add_windows(rng, room, NORTH, 1)
    for room in front:
        _add_windows(rng, room, SOUTH, int(rng.integers(1, 3)))
    return front + back


def _row(rng: np.random.Generator, widths: dict[str, float], bounds: Floats) -> list[Room]:
    """Divide `bounds` along x into rooms in random order, roughly in proportion to `widths`."""
    uses = [str(use) for use in rng.permutation(list(widths))]
    shares = np.array([widths[use] for use in uses]) * rng.uniform(0.94, 1.06, len(uses))
    edges = np.cumsum([0, *shares]) / shares.sum() * (bounds[1, 0] + WALL_THICKNESS)
    rooms = [Room(use, bounds.copy()) for use in uses]
    for index, room in enumerate(rooms):
        room.bounds[:, 0] = edges[index], edges[index + 1] - WALL_THICKNESS
    return rooms


def _door_spots(room: Room, front: list[Room]) -> list[tuple[float, Room]]:
    """Each world x at which a door could go, and where it leads. Near a corner, the open leaf is out of the way."""
    margin = DOOR_WIDTH / 2 + 0.15
    return [
        (x, other)
        for x in room.bounds[:, 0] + [margin + 0.15, -margin - 0.15]
        for other in front
        if other.bounds[0, 0] + margin < x < other.bounds[1, 0] - margin
    ]


def _add_windows(rng: np.random.Generator, room: Room, side: int, count: int) -> None:
    share = room.wall(side).length / count
    width = min(rng.uniform(0.32, 0.45) * share, 2.0)
    sill, top = rng.uniform(0.85, 1.0), rng.uniform(2.05, 2.2)
    for index in range(count):
        position = room.bounds[0, 0] + share * (index + rng.uniform(0.44, 0.56))
        room.cut("window", side, position, width, sill + 0.3 * (room.use == "bathroom"), top)
