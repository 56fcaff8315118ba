"""Plans, furnishes and lights an apartment."""

from dataclasses import dataclass

import numpy as np

from bench.scenes.apartment import decor
from bench.scenes.apartment.piece import Piece
from bench.scenes.apartment.placement import arrange
from bench.scenes.apartment.plan import Room, floor_plan
from bench.scenes.apartment.rooms import WISH_LISTS
from bench.scenes.apartment.shell import door_leaf, shell, window_dressing
from bench.scenes.apartment.style import Style
from bench.scenes.lighting import Light, Lighting
from bench.scenes.mesh import Mesh, assemble
from bench.scenes.shapes import rotation


@dataclass(frozen=True)
class Apartment:
    """Everything is in the world's frame, with the floor at z = 0."""

    rooms: list[Room]
    surfaces: list[Piece]  # floors, rugs, walls and ceilings
    furniture: list[Piece]
    lighting: Lighting

    def mesh(self) -> Mesh:
        """The whole apartment as one mesh."""
        return assemble([part for piece in self.surfaces + self.furniture for part in piece.parts])


def generate_apartment(rng: np.random.Generator) -> Apartment:
    """Draw floor plans until one has room for all its essential furniture."""
    style = Style(rng)
    while True:
        rooms = floor_plan(rng)
        if (furniture := _furnish(style, rooms)) is not None:
            break
    surfaces = [shell(style, room) for room in rooms] + [_rug(style, room) for room in rooms if room.use != "kitchen"]
    return Apartment(rooms, surfaces, furniture, _lighting(style, rooms, furniture))


def _furnish(style: Style, rooms: list[Room]) -> list[Piece] | None:
    furniture = []
    for room in rooms:
        pieces = arrange(room, _fixed_pieces(style, room), WISH_LISTS[room.use](style), style.rng)
        if pieces is None:
            return None
        furniture += pieces
    return furniture


def _fixed_pieces(style: Style, room: Room) -> list[Piece]:
    """The pieces whose place the plan decides: the ceiling lamp, open doors and window dressings."""
    x, y, _ = room.bounds.mean(axis=0)
    pieces = [decor.pendant(style, room.height).moved(x, y)]
    for opening in room.openings:
        if opening.kind == "window":
            piece = window_dressing(style, opening, curtains=room.use != "bathroom").moved(opening.x)
        elif opening.kind == "door":
            hinge_side = np.sign(opening.x)
            leaf = door_leaf(style).moved(x=0.43).moved(turn=90 - hinge_side * style.between(0, 12))
            piece = leaf.moved(opening.x + hinge_side * opening.width / 2, 0.01)
        else:
            continue
        wall = room.wall(opening.side)
        pieces.append(piece.transformed(wall.middle, wall.turn))
    return pieces


def _rug(style: Style, room: Room) -> Piece:
    width, depth, _ = (room.bounds[1] - room.bounds[0]) * style.rng.uniform(0.38, 0.54, 3)
    x, y, _ = room.bounds.mean(axis=0) + style.rng.uniform(-0.25, 0.25, 3)
    return decor.rug(style, width, depth).moved(x, y)


def _lighting(style: Style, rooms: list[Room], furniture: list[Piece]) -> Lighting:
    lights = []
    for x, y, z in (bulb for piece in furniture for bulb in piece.bulbs):
        warmth = style.between(0.1, 0.35)
        power = style.between(1.6, 2.3) if z > 1.9 else style.between(0.5, 0.9)
        lights.append(Light((x, y, z), (0.2, 0.2, 0.1), power * np.array([1, 1 - warmth / 2, 1 - warmth])))
    daylight = style.between(0.8, 1.2) * np.array([0.88, 0.95, 1.05])
    for room in rooms:
        for window in (opening for opening in room.openings if opening.kind == "window"):
            x, y, z = room.wall(window.side).to_world(np.array([window.x, 0.1, (window.bottom + window.top) / 2]))
            size = (0.7 * window.width, 0.02, 0.8 * (window.top - window.bottom))
            lights.append(Light((x, y, z), size, daylight * window.width))
    bearing = style.pick([-90, -90, 90]) + style.between(-40, 40)
    towards_sun = rotation(bearing) @ rotation(-style.between(28, 48), "y")[:, 0]
    sun_colour = style.between(2, 3) * np.array([1, 0.92, 0.75])
    return Lighting(lights, style.between(0.5, 0.62) * np.array([1, 0.98, 0.95]), sun_colour, towards_sun)
