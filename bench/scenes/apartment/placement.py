"""Fits pieces into a room by their bounding boxes, so that nothing intersects and the room stays walkable."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from bench.scenes.apartment.piece import Piece
from bench.scenes.apartment.plan import Room, Wall
from bench.scenes.raycast import Floats

WALL_GAP = 0.012  # clears the skirting board
AISLE = 0.6  # the narrowest gap that counts as a way through
DOOR_APPROACH = 1.0
TRIES = 40


@dataclass(frozen=True)
class Wish:
    """A piece that a room should hold."""

    piece: Piece
    access: float = 0.0  # free floor in front of it, or all round it if it stands free
    essential: bool = False
    free_standing: bool = False


def _world_box(wall: Wall, box: Floats) -> Floats:
    return np.sort(wall.to_world(box), axis=-2)


def _overlaps(boxes: Floats, others: Sequence[Floats]) -> Floats:
    """For (N, 2, 3) boxes, how many of the (2, 3) `others` each one cuts."""
    against = np.reshape(others, (-1, 2, 3))
    cuts = (boxes[:, None, 0] < against[:, 1]) & (against[:, 0] < boxes[:, None, 1])
    return np.asarray(cuts.all(axis=2).sum(axis=1))


class Arrangement:
    """One attempt at furnishing a room that already holds the `fixed` pieces, given in the world's frame."""

    def __init__(self, room: Room, fixed: Sequence[Piece], rng: np.random.Generator) -> None:
        self._room, self._rng = room, rng
        self._fixed = list(fixed)
        self._placed: list[tuple[Piece, Floats, float]] = []
        self._solids = [piece.bounds() for piece in fixed]
        self._kept_clear: list[Floats] = []
        self._entrances: list[Floats] = []
        for opening in room.openings:
            wall, half = room.wall(opening.side), opening.width / 2 + 0.08
            reach = 0.6 if opening.kind == "window" else DOOR_APPROACH
            zone = np.array([[opening.x - half, 0, opening.bottom - 0.04], [opening.x + half, reach, opening.top]])
            self._kept_clear.append(_world_box(wall, zone))
            if opening.kind != "window":
                self._entrances.append(wall.to_world(np.array([opening.x, AISLE * 0.7, 0])))

    def pieces(self) -> list[Piece]:
        """Everything in the room, in the world's frame."""
        return self._fixed + [piece.transformed(offset, turn) for piece, offset, turn in self._placed]

    def place(self, wish: Wish) -> bool:
        """Put a piece at a random spot that fits, square to a wall, and say whether there was one."""
        bounds = wish.piece.bounds()
        margin = [wish.access, wish.access, 0] if wish.free_standing else [0, 0, 0]
        reach = np.stack([bounds[0] - margin, bounds[1] + np.maximum(margin, [0, wish.access, 0])])
        for side in self._rng.permutation(4):
            wall = self._room.wall(side)
            offsets = self._offsets(side, reach, wish.free_standing)
            solids, zones = (_world_box(wall, box + offsets[:, None]) for box in (bounds, reach))
            clashes = _overlaps(zones, self._solids) + _overlaps(solids, self._kept_clear)
            for index in np.flatnonzero(clashes == 0)[:4]:
                if self._walkable([*self._solids, solids[index]]):
                    self._solids.append(solids[index])
                    self._kept_clear.append(zones[index])
                    self._placed.append((wish.piece, wall.to_world(offsets[index]), wall.turn))
                    return True
        return False

    def _offsets(self, side: int, reach: Floats, free_standing: bool) -> Floats:
        """(N, 3) offsets in a wall's frame that keep the box `reach` inside the room; none if it is too big."""
        half, depth = self._room.wall(side).length / 2, self._room.wall((side + 1) % 4).length
        low = np.array([WALL_GAP - half, WALL_GAP]) - reach[0, :2]
        high = np.array([half - WALL_GAP, depth - WALL_GAP]) - reach[1, :2]
        # Overshooting and clipping favours corners, as people do, which leaves longer stretches of wall free.
        along = self._rng.uniform(-0.15, 1.15, TRIES).clip(0, 1)
        out = self._rng.random(TRIES) * free_standing
        offsets = np.column_stack([low + np.column_stack([along, out]) * (high - low), np.zeros(TRIES)])
        return offsets if (low <= high).all() else offsets[:0]

    def _walkable(self, solids: Sequence[Floats]) -> bool:
        """Whether aisles join every entrance to most of the open floor."""
        cell, radius = 0.05, AISLE / 2
        low, high = self._room.bounds[0, :2] + radius, self._room.bounds[1, :2] - radius
        free = np.ones(((high - low) / cell).astype(int) + 1, bool)
        for solid in solids:
            if solid[0, 2] < 1.5:
                start, stop = np.ceil((solid[:, :2] + [[-radius], [radius]] - low) / cell).clip(0).astype(int)
                free[start[0] : stop[0], start[1] : stop[1]] = False
        regions, _ = ndimage.label(free)
        reached = {regions[tuple(((point[:2] - low) / cell).astype(int))] for point in self._entrances}
        return len(reached) == 1 and 0 not in reached and (regions == reached.pop()).sum() > 0.8 * free.sum()


def arrange(room: Room, fixed: Sequence[Piece], wishes: Sequence[Wish], rng: np.random.Generator) -> list[Piece] | None:
    """Place every essential wish and as many others as fit. Return None if the room cannot hold the essentials."""
    for _ in range(30):
        arrangement = Arrangement(room, fixed, rng)
        if all(arrangement.place(wish) for wish in wishes if wish.essential):
            for wish in wishes:
                if not wish.essential:
                    arrangement.place(wish)
            return arrangement.pieces()
    return None
