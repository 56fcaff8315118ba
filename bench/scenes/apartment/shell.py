"""A room's floor, ceiling and walls, and the doors and windows in them."""

from bench.scenes.apartment.fixtures import radiator
from bench.scenes.apartment.piece import Piece, centres
from bench.scenes.apartment.plan import DOOR_HEIGHT, DOOR_WIDTH, WALL_THICKNESS, Opening, Room
from bench.scenes.apartment.style import Style
from bench.scenes.mesh import Material
from bench.scenes.shapes import Shape, ball, box, pleats, rod, sheet

SEAM = 0.002  # neighbouring surfaces overlap by this much, so that no ray slips between them


def _panel(left: float, right: float, bottom: float, top: float) -> Shape:
    return sheet(left - SEAM, right + SEAM, bottom - SEAM, top + SEAM)


def shell(style: Style, room: Room) -> Piece:
    """The room's surfaces and the linings of its openings, in the world's frame."""
    (west, south, _), (east, north, _) = room.bounds
    tiled = room.use == "bathroom" or (room.use == "kitchen" and style.chance(0.7))
    flooring = style.pick(style.tiles + style.stones[:2] if tiled else 4 * style.boards + style.cloths[-2:])
    piece = Piece("wall").add(flooring, _panel(west, east, -north, -south).turned(90, "x"), name="floor")
    ceiling = _panel(west, east, south, north).turned(-90, "x").at(z=room.height)
    piece.add(style.pick(style.pale_paints[:2]), ceiling, name="ceiling")
    paint = style.pick(style.tiles if room.use == "bathroom" else style.pale_paints)
    feature_side, feature = style.count(0, 3), style.pick(style.wallpapers + style.paints[4:])
    for side in range(4):
        wall = room.wall(side)
        openings = sorted((opening for opening in room.openings if opening.side == side), key=lambda o: o.x)
        face = _wall(style, wall.length, room.height, openings, feature if side == feature_side else paint)
        for opening in openings:
            face.put(_lining(style, opening, paint, flooring), opening.x)
        piece.put(face.transformed(wall.middle, wall.turn))
    return piece


def _wall(style: Style, length: float, height: float, openings: list[Opening], paint: Material) -> Piece:
    panels, skirted, start = [], [], -length / 2
    for opening in openings:
        left, right = opening.x - opening.width / 2, opening.x + opening.width / 2
        panels += [_panel(start, left, 0, height), _panel(left, right, opening.top, height)]
        skirted.append((start, right if opening.bottom else left))
        if opening.bottom:
            panels.append(_panel(left, right, 0, opening.bottom))
        start = right
    panels.append(_panel(start, length / 2, 0, height))
    skirting = [box(right - left, 0.02, 0.09).at((left + right) / 2) for left, right in [*skirted, (start, length / 2)]]
    return Piece("wall").add(paint, *panels).add(style.white, *skirting)


def _frame(width: float, bottom: float, top: float, bar: float, depth: float) -> list[Shape]:
    """Two jambs and a head, centred on the edges of a hole."""
    jambs = [box(bar, depth, top - bottom - bar / 2).at(x, 0, bottom) for x in (-width / 2, width / 2)]
    return [*jambs, box(width + bar, depth, bar).at(z=top - bar / 2)]


def _lining(style: Style, opening: Opening, paint: Material, flooring: Material) -> Piece:
    """What closes the gap between the two faces of a wall. It is built from one side only."""
    if opening.kind == "passage":
        return Piece("wall")
    if opening.kind == "window":
        return _window(style, opening)
    frame = _frame(opening.width, 0, opening.top, 0.08, WALL_THICKNESS + 0.03)
    piece = Piece("door" if opening.kind == "door" else "wall")
    piece.add(style.white if opening.kind == "door" else paint, *(bar.at(y=-WALL_THICKNESS / 2) for bar in frame))
    threshold = _panel(-opening.width / 2, opening.width / 2, 0, WALL_THICKNESS).turned(90, "x")
    return piece.add(flooring, threshold, name="floor")


def _window(style: Style, opening: Opening) -> Piece:
    width, bottom, top = opening.width, opening.bottom, opening.top
    panes = max(2, round(width / 0.6))
    bars = [bar.at(y=-0.05) for bar in _frame(width, bottom, top, 0.08, 0.13)]
    bars += [box(0.045, 0.04, top - bottom).at(width * (i / panes - 0.5), -0.07, bottom) for i in range(1, panes)]
    bars.append(box(width + 0.14, 0.17, 0.05).at(0, -0.035, bottom - 0.03))
    if style.chance(0.6):
        bars.append(box(width, 0.035, 0.04).at(0, -0.07, bottom + style.pick([0.5, 0.7]) * (top - bottom)))
    piece = Piece("window").add(style.pick([style.white, style.white, style.black, *style.woods]), *bars)
    # The view is painted on the pane, so that what is seen agrees with the depth.
    return piece.add(style.pick(style.outdoors), sheet(-width / 2, width / 2, bottom, top).at(y=-0.09))


def window_dressing(style: Style, opening: Opening, *, curtains: bool) -> Piece:
    """A radiator and perhaps curtains, in the wall's frame about the window's middle."""
    piece = Piece("curtain")
    if not curtains or style.chance(0.8):
        piece.put(radiator(style, style.between(0.6, 0.8) * opening.width), y=0.07)
    if curtains:
        rail, hem, drawn = opening.top + 0.12, style.pick([0.04, 0.04, 0.7]), style.between(0.36, 0.5)
        cloth = pleats(drawn, rail - hem, style.between(0.11, 0.16), 0.06)
        edge = opening.width / 2 + 0.3
        piece.add(style.pick(style.fabrics), *(cloth.at(side * (edge - drawn / 2), 0.16, hem) for side in (-1, 1)))
        piece.add(style.pick(style.metals), rod((-edge, 0.16, rail), (edge, 0.16, rail), 0.015))
    return piece


def door_leaf(style: Style) -> Piece:
    """A flush or panelled door with a handle on both sides, hinged at -x."""
    width, height = DOOR_WIDTH - 0.08, DOOR_HEIGHT - 0.05
    leaf, columns = [box(width, 0.04, height)], style.count(0, 2)
    for x in centres(width - 0.14, columns):
        for z, tall in ((0.18, 0.68), (1.04, 0.8)):
            leaf.append(box((width - 0.14) / columns - 0.1, 0.07, tall, 0.03).at(x, 0, z))
    handles = [ball(0.03, sides=6).scaled(x=2.2).at(width / 2 - 0.09, y, 0.96) for y in (-0.045, 0.045)]
    finish = style.pick([*style.woods, *style.pale_paints])
    return Piece("door").add(finish, *leaf).add(style.pick(style.metals), *handles)


def closed_door(style: Style) -> Piece:
    """A door to somewhere outside the apartment."""
    return door_leaf(style).add(style.white, *_frame(DOOR_WIDTH, 0, DOOR_HEIGHT - 0.01, 0.08, 0.14))
