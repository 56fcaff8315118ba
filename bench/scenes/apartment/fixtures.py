"""Kitchen and bathroom fittings, and radiators."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from bench.scenes.apartment import decor
from bench.scenes.apartment.piece import Piece, centres, corners
from bench.scenes.apartment.storage import cupboard
from bench.scenes.apartment.style import Style
from bench.scenes.mesh import Material
from bench.scenes.shapes import Shape, ball, box, cylinder, lathe, rod, sheet

WORKTOP = 0.9
UNIT = 0.62


def _tap(height: float) -> list[Shape]:
    path = [(0.0, 0.0, 0.0), (0, 0, 0.8 * height), (0, 0.06, height), (0, 0.13, height), (0, 0.17, 0.8 * height)]
    return [rod(start, end, 0.015) for start, end in pairwise(path)] + [box(0.14, 0.03, 0.03).at(z=0.03)]


def _basin(width: float, depth: float, height: float, squareness: float) -> Shape:
    """A hollow bowl on z = 0: oval at a `squareness` of 2, and more of a rounded rectangle above that."""
    outline = [
        (0.8, 0),
        (0.93, 0.45),
        (0.98, 0.92),
        (1, 0.98),
        (0.94, 1),
        (0.87, 0.97),
        (0.8, 0.5),
        (0.6, 0.2),
        (0, 0.15),
    ]
    bowl = lathe([(radius, height * rise) for radius, rise in outline], sides=32)
    angle = np.arctan2(bowl.points[:, 1], bowl.points[:, 0])
    reach = (np.abs(np.cos(angle)) ** squareness + np.abs(np.sin(angle)) ** squareness) ** (-1 / squareness)
    points = bowl.points * np.stack([reach * width / 2, reach * depth / 2, np.ones_like(reach)], axis=1)
    return replace(bowl, points=points)


def fridge(style: Style) -> Piece:
    """A fridge-freezer, square or rounded."""
    width, height, soft = style.between(0.62, 0.8), style.between(1.6, 1.9), style.pick([0.012, 0.035])
    split = style.pick([0.36, 0.7]) * height
    doors = [
        box(width, 0.08, split - 0.06, soft).at(0, 0.29, 0.05),
        box(width, 0.08, height - split, soft).at(0, 0.29, split),
    ]
    piece = Piece("fridge").add(style.pick(style.enamels), box(width, 0.56, height, soft).at(y=-0.04), *doors)
    handles = [box(0.025, 0.04, 0.32).at(width / 2 - 0.07, 0.345, z) for z in (split - 0.38, split + 0.06)]
    piece.add(style.pick(style.metals), *handles)
    for x in centres(0.36, style.count(0, 3)):
        piece.add(
            style.pick(style.artworks), sheet(-0.05, 0.05, 0, 0.13).at(x - 0.05, 0.333, split + style.between(0.1, 0.3))
        )
    return piece


def _stove(style: Style) -> Piece:
    body = style.pick([*style.enamels, style.steel])
    hood = lathe([(0, 0), (0.42, 0), (0.42, 0.05), (0.17, 0.25), (0.17, 0.6)], sides=4, smooth=False).turned(45)
    piece = Piece("stove").add(body, box(UNIT, 0.6, WORKTOP), hood.scaled(y=0.8).at(0, -0.06, 1.58))
    burners = [cylinder(0.085, 0.02, sides=12).at(x, y, WORKTOP) for x, y in corners(0.3, 0.27)]
    dials = [ball(0.022, sides=6).at(x, 0.305, 0.82) for x in centres(0.5, 5)]
    piece.add(style.black, *burners, *dials, box(0.48, 0.012, 0.4).at(0, 0.305, 0.24))
    return piece.add(style.pick(style.metals), rod((-0.26, 0.335, 0.71), (0.26, 0.335, 0.71), 0.013))


def _kitchen_sink(style: Style, finish: Material) -> Piece:
    piece = cupboard(style, "cabinet", (UNIT, 0.58, 0.6), finish).moved(z=0.1)
    piece.add(finish, box(UNIT, 0.5, 0.1).at(y=-0.04))
    walls = [box(UNIT - 0.08, depth, 0.21).at(0, y, 0.7) for depth, y in ((0.12, -0.24), (0.04, 0.31))]
    walls += [box(0.04, 0.63, 0.21).at(side * (UNIT / 2 - 0.02), 0.015, 0.7) for side in (-1, 1)]
    piece.add(style.pick([style.white, style.steel]), *walls, box(UNIT - 0.08, 0.5, 0.03).at(0, 0.04, 0.7), name="sink")
    return piece.add(style.pick(style.metals), *(pipe.at(0, -0.24, 0.91) for pipe in _tap(0.3)), name="sink")


def _counter(style: Style, finish: Material, worktop: Material) -> Piece:
    piece = cupboard(style, "cabinet", (UNIT, 0.58, 0.75), finish, drawers=style.pick([0, 0, 3])).moved(z=0.1)
    piece.add(finish, box(UNIT, 0.5, 0.1).at(y=-0.04))
    slab = [box(UNIT, 0.63, 0.05).at(0, 0.015, WORKTOP - 0.05), box(UNIT, 0.02, 0.1).at(0, -0.29, WORKTOP)]
    return piece.add(worktop, *slab, name="countertop").put(decor.clutter(style, UNIT, 0.32), 0, -0.1, WORKTOP)


def kitchen_run(style: Style) -> Piece:
    """A line of counters with a sink, a stove and wall cabinets."""
    finish, worktop = style.pick(style.finishes), style.pick(style.stones + style.woods)
    kinds = ["counter", "sink", "counter", "stove", "counter"]
    kinds.insert(style.count(0, 5), "counter")
    kinds = kinds[:: style.pick([-1, 1])][: style.count(5, 6)]
    width = UNIT * len(kinds)
    piece = Piece("cabinet")
    piece.add(style.pick(style.tiles), sheet(-width / 2, width / 2, WORKTOP, 1.6).at(y=-0.301), name="wall")
    upper = cupboard(style, "cabinet", (UNIT, 0.32, 0.66), finish)
    for x, kind in zip(centres(width, len(kinds)), kinds, strict=True):
        if kind == "stove":
            piece.put(_stove(style), x)
            continue
        piece.put(_kitchen_sink(style, finish) if kind == "sink" else _counter(style, finish, worktop), x)
        if kind == "sink":
            piece.put(decor.towel(style, 0.26, 0.38), x, 0.345, 0.7)
        if style.chance(0.85):
            piece.put(upper, x, -0.14, 1.5)
    return piece


def washstand(style: Style) -> Piece:
    """A basin on a vanity unit or a pedestal."""
    china, bowl = style.pick([style.white, *style.pale_paints]), _basin(0.54, 0.4, 0.16, style.between(2, 5))
    piece = Piece("sink").add(china, bowl.at(0, 0.04, 0.76))
    if style.chance(0.65):
        width = style.between(0.7, 1.0)
        piece.put(cupboard(style, "cabinet", (width, 0.5, 0.72), style.pick(style.finishes)))
        piece.add(style.pick(style.stones + style.woods), box(width + 0.02, 0.52, 0.04).at(z=0.72), name="countertop")
    else:
        column = lathe([(0.15, 0), (0.09, 0.12), (0.08, 0.55), (0.2, 0.78)]).scaled(y=0.8)
        piece.add(china, column, box(0.44, 0.13, 0.08, 0.02).at(0, -0.17, 0.76))
    return piece.add(style.pick(style.metals), *(pipe.at(0, -0.2, 0.76) for pipe in _tap(0.3)))


def toilet(style: Style) -> Piece:
    """A toilet with its lid up or down."""
    foot = lathe([(0.14, 0), (0.115, 0.1), (0.16, 0.26)]).scaled(y=1.45)
    tank = box(0.4, 0.18, style.between(0.38, 0.46), style.between(0.02, 0.06)).at(0, -0.32, 0.38)
    china = [foot, _basin(0.39, 0.52, 0.2, 2.3).at(0, 0.03, 0.21), tank, box(0.22, 0.26, 0.4, 0.04).at(y=-0.27)]
    lid = cylinder(0.19, 0.025, sides=20).scaled(y=1.25).at(y=0.24).turned(style.pick([0, 86]), "x")
    piece = Piece("toilet").add(style.pick([style.white, *style.pale_paints]), *china)
    return piece.add(style.pick([style.white, *style.woods]), lid.at(0, -0.2, 0.41))


def bathtub(style: Style) -> Piece:
    """A tub on feet or on the floor, with a shower."""
    length, lift = style.between(1.5, 1.72), style.pick([0, 0.1])
    tub = _basin(length, 0.76, 0.58 - lift, style.between(2.8, 7)).at(z=lift)
    piece = Piece("bathtub").add(style.pick([style.white, *style.pale_paints]), tub)
    feet = [ball(0.06, sides=6).at(x, y, 0.06) for x, y in corners(0.55 * length, 0.4) if lift]
    shower = [rod((0, -0.39, 0.5), (0, -0.39, 1.9), 0.013), rod((0, -0.39, 1.9), (0, -0.15, 1.93), 0.013)]
    shower += [cylinder(0.09, 0.02).at(0, -0.15, 1.9), *(pipe.at(0, -0.38, 0.58) for pipe in _tap(0.16))]
    return piece.add(style.pick(style.metals), *feet, *shower)


def radiator(style: Style, width: float) -> Piece:
    """A radiator of columns or of one ribbed panel."""
    height = style.between(0.48, 0.6)
    pipes = [rod((-width / 2, 0, z), (width / 2, 0, z), 0.018) for z in (0.2, 0.09 + height)]
    pipes.append(rod((width / 2, 0, 0), (width / 2, 0, 0.2), 0.012))
    if style.chance():
        column = lathe([(0, 0), (0.028, 0.03), (0.028, height / 2), (0.028, height - 0.03), (0, height)], sides=6)
        fins = [column.scaled(y=1.6).at(x, 0, 0.14) for x in centres(width, int(width / 0.075))]
    else:
        fins = [box(0.03, 0.08, height - 0.06).at(x, 0, 0.17) for x in centres(width - 0.04, int(width / 0.07))]
        fins.append(box(width, 0.045, height).at(z=0.14))
    return Piece("radiator").add(style.pick(style.enamels), *pipes, *fins)
