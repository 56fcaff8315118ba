"""Cabinets, wardrobes and shelves."""

from bench.scenes.apartment import decor
from bench.scenes.apartment.piece import Piece, centres, corners
from bench.scenes.apartment.style import Style
from bench.scenes.mesh import Material
from bench.scenes.shapes import ball, box, rod


def cupboard(style: Style, name: str, size: tuple[float, float, float], finish: Material, *, drawers: int = 0) -> Piece:
    """A carcass of (width, depth, height), fronted with doors or with rows of drawers."""
    width, depth, height = size
    columns, rows = max(1, round(width / (0.75 if drawers else 0.48))), max(1, drawers)
    wide, tall, face = width / columns, height / rows, depth / 2 - 0.02
    panelled, knobs = style.chance(0.4), style.chance(0.4)
    fronts, handles = [], []
    for column, x in enumerate(centres(width, columns)):
        for z in (tall * row for row in range(rows)):
            fronts.append(box(wide - 0.018, 0.02, tall - 0.018).at(x, face + 0.01, z + 0.009))
            if panelled and not drawers:
                fronts.append(box(wide - 0.2, 0.024, tall - 0.2, 0.011).at(x, face + 0.02, z + 0.1))
            grip = ball(0.02, sides=6) if knobs else box(0.016, 0.02, 0.16).at(z=-0.08).turned(90 * bool(drawers), "y")
            aside = 0 if drawers else (wide / 2 - 0.055) * (-1) ** column
            handles.append(grip.at(x + aside, face + 0.032, z + 0.55 * tall))
    piece = Piece(name).add(finish, box(width, depth - 0.02, height).at(y=-0.01), *fronts)
    # The gaps between fronts are too thin for baked light to darken.
    piece.add(style.black, box(width - 0.03, 0.004, height - 0.03).at(0, face + 0.004, 0.015))
    return piece.add(style.pick(style.metals), *handles)


def cabinet(style: Style, width: float, depth: float, height: float) -> Piece:
    """A sideboard or a chest of drawers, on feet."""
    lift, finish = style.between(0.05, 0.16), style.pick(style.finishes)
    drawers = max(1, round((height - lift) / 0.22)) if style.chance() else 0
    piece = cupboard(style, "cabinet", (width, depth, height - lift - 0.025), finish, drawers=drawers).moved(z=lift)
    feet = [rod((x, y, 0), (x, y, lift), 0.016, 0.026) for x, y in corners(width - 0.1, depth - 0.1)]
    top = box(width + 0.02, depth + 0.02, 0.025).at(z=height - 0.025)
    return piece.add(style.pick([finish, *style.woods]), top, *feet)


def sideboard(style: Style) -> Piece:
    """A cabinet with things on it."""
    width, height = style.between(0.8, 1.4), style.between(0.7, 0.95)
    return cabinet(style, width, 0.42, height).put(decor.clutter(style, width), z=height)


def television(style: Style) -> Piece:
    """A television on a low cabinet."""
    width, height = style.between(1.3, 1.7), style.between(0.42, 0.55)
    return cabinet(style, width, 0.4, height).put(decor.screen(style, style.between(1.0, 1.25)), z=height)


def wardrobe(style: Style) -> Piece:
    """A tall wardrobe, on a plinth or on drawers."""
    width, height, finish = style.between(0.95, 1.6), style.between(1.9, 2.15), style.pick(style.finishes)
    base = style.pick([0.08, 0.3])
    piece = cupboard(style, "wardrobe", (width, 0.56, height - base), finish).moved(z=base)
    if base > 0.1:
        piece.put(cupboard(style, "wardrobe", (width, 0.56, base), finish, drawers=1))
    else:
        piece.add(finish, box(width - 0.04, 0.5, base))
    return piece.add(finish, box(width + 0.05, 0.6, 0.045).at(z=height))


def _shelf_load(style: Style, width: float, headroom: float) -> Piece:
    if style.chance(0.4):
        return decor.clutter(style, width, headroom)
    filled = style.between(0.5, 1) * width
    return decor.books(style, filled, headroom).moved(style.pick([-1, 1]) * (width - filled) / 2, 0.03)


def bookcase(style: Style) -> Piece:
    """Filled shelves, in a case or on an open frame."""
    width, levels, pitch = style.between(0.78, 1.2), style.count(3, 5), style.between(0.35, 0.4)
    height, finish = 0.09 + levels * pitch, style.pick(style.finishes)
    piece = Piece("shelf").add(finish, *(box(width, 0.32, 0.03).at(z=0.06 + pitch * i) for i in range(levels + 1)))
    if style.chance(0.7):
        sides = [box(0.03, 0.33, height).at(x) for x in (-width / 2 - 0.015, width / 2 + 0.015)]
        piece.add(finish, *sides, box(width, 0.012, height).at(y=-0.166))
    else:
        piece.add(style.pick(style.metals), *(box(0.03, 0.03, height).at(x, y) for x, y in corners(width + 0.03, 0.3)))
    for level in range(levels):
        piece.put(_shelf_load(style, width - 0.04, pitch - 0.06), z=0.09 + pitch * level)
    return piece


def wall_shelf(style: Style) -> Piece:
    """One or two loaded boards at hanging height."""
    width, lowest, finish = style.between(0.72, 1.1), style.between(1.25, 1.4), style.pick(style.finishes)
    piece = Piece("shelf")
    for z in (lowest, lowest + 0.38)[: style.count(1, 2)]:
        brackets = [box(0.025, 0.16, 0.07).at(x, -0.05, z - 0.07) for x in (0.03 - width / 2, width / 2 - 0.03)]
        piece.add(finish, box(width, 0.26, 0.035).at(z=z), *brackets).put(_shelf_load(style, width, 0.27), z=z + 0.035)
    return piece
