"""Things to sit, sleep and work at."""

from bench.scenes.apartment import decor
from bench.scenes.apartment.piece import Piece, centres, corners
from bench.scenes.apartment.storage import cabinet
from bench.scenes.apartment.style import Style
from bench.scenes.shapes import Shape, box, cylinder, lathe, rod


def legs(style: Style, width: float, depth: float, height: float, radius: float) -> list[Shape]:
    """Four square, splayed or turned legs under the corners of a rectangle."""
    feet = corners(width, depth)
    kind = style.pick(["square", "splayed", "turned"])
    if kind == "splayed":
        inset = 1 - 0.25 * height / max(width, depth)
        return [rod((x, y, 0.004), (inset * x, inset * y, height), 0.6 * radius, radius) for x, y in feet]
    beads = [(0.5, 0), (0.9, 0.35), (1.3, 0.62), (0.6, 0.7), (1.3, 0.78), (1.1, 1)]
    turned = lathe([(radius * swell, height * rise) for swell, rise in beads], sides=8)
    leg = turned if kind == "turned" else box(1.8 * radius, 1.8 * radius, height)
    return [leg.at(x, y) for x, y in feet]


def sofa(style: Style, seats: int) -> Piece:
    """An upholstered sofa with loose cushions. With one seat it is an armchair."""
    span, arm, soft = seats * style.between(0.56, 0.64), style.between(0.1, 0.2), style.between(0.03, 0.09)
    lift, back, arm_top = style.between(0.06, 0.17), style.between(0.76, 0.92), style.between(0.54, 0.68)
    frame = [box(span, 0.82, 0.32 - lift, 0.02).at(z=lift), box(span + arm, 0.16, back - lift, soft).at(0, -0.35, lift)]
    frame += [box(arm, 0.86, arm_top - lift, soft).at(side * (span + arm) / 2, 0, lift) for side in (-1, 1)]
    for x in centres(span, seats):
        frame.append(box(span / seats, 0.68, 0.15, 0.05).at(x, 0.09, 0.31))
        frame.append(box(span / seats, 0.16, back - 0.4, 0.07).turned(10, "x").at(x, -0.19, 0.44))
    piece = Piece("sofa" if seats > 1 else "chair").add(style.pick(2 * style.cloths + style.prints), *frame)
    piece.add(style.pick(style.woods + style.metals), *legs(style, span + arm, 0.7, lift + 0.01, 0.028))
    for x in centres(span, seats):
        if style.chance(0.75):
            size = style.between(0.36, 0.45)
            piece.put(decor.cushion(style, size, size, 20), x, 0.02, 0.46)
    return piece


def chair(style: Style) -> Piece:
    """A dining chair with a spindle, ladder or padded back."""
    top, kind = style.between(0.84, 0.98), style.pick(["spindle", "ladder", "padded"])
    frame = [box(0.42, 0.42, 0.035, 0.012).at(z=0.42), *legs(style, 0.36, 0.36, 0.42, 0.02)]
    back = [box(0.035, 0.03, top - 0.44).at(x) for x in (-0.19, 0.19)] + [box(0.42, 0.032, 0.07).at(z=top - 0.5)]
    if kind == "spindle":
        back += [rod((x, 0, 0), (x, 0, top - 0.48), 0.011) for x in centres(0.34, 4)]
    elif kind == "ladder":
        back += [box(0.36, 0.018, 0.055).at(z=z) for z in (0.1, 0.22)]
    piece = Piece("chair").add(style.pick(style.finishes), *frame, *(s.turned(7, "x").at(0, -0.19, 0.44) for s in back))
    if kind == "padded":
        rest = box(0.4, 0.06, 0.3, 0.03).turned(7, "x").at(0, -0.185, top - 0.32)
        piece.add(style.pick(style.fabrics), rest, box(0.4, 0.38, 0.05, 0.025).at(0, 0.01, 0.45))
    return piece


def swivel_chair(style: Style) -> Piece:
    """An office chair on five spokes."""
    spokes = [rod((0, 0, 0.11), (0.28, 0, 0.025), 0.02).turned(72 * index) for index in range(5)]
    posts = [rod((0, 0, 0.08), (0, 0, 0.44), 0.028), rod((0, -0.2, 0.44), (0, -0.27, 0.75), 0.022)]
    rest = box(0.44, 0.07, style.between(0.32, 0.5), 0.035).turned(6, "x").at(0, -0.22, 0.57)
    piece = Piece("chair").add(style.pick(style.metals), *spokes, *posts)
    return piece.add(style.pick(style.cloths), box(0.47, 0.46, 0.08, 0.04).at(z=0.42), rest)


def table(style: Style, width: float, depth: float, height: float, *, oval: bool = False) -> Piece:
    """A rectangular table on legs, or an oval one on a pedestal."""
    thickness = style.between(0.025, 0.05)
    under, finish = height - thickness, style.pick(style.finishes)
    if oval:
        foot = 0.3 * min(width, depth)
        base = [lathe([(foot, 0), (0.8 * foot, 0.03), (0.05, 0.1), (0.04, 0.6 * under), (0.1, under)])]
        top = cylinder(width / 2, thickness, sides=32).scaled(y=depth / width)
    else:
        base = legs(style, width - 0.1, depth - 0.1, under, 0.03)
        base.append(box(width - 0.14, depth - 0.14, 0.06).at(z=under - 0.06))
        top = box(width, depth, thickness)
    piece = Piece("table").add(finish if style.chance(0.75) else style.pick(style.stones), top.at(z=under))
    return piece.add(finish if style.chance(0.6) else style.pick(style.metals), *base)


def laid_table(style: Style, width: float, depth: float, height: float) -> Piece:
    """A table of either shape with things on it."""
    piece = table(style, width, depth, height, oval=style.chance(0.35))
    return piece.put(decor.clutter(style, max(0.7 * width, decor.CLUTTER_PITCH)), z=height)


def lounge(style: Style) -> Piece:
    """A sofa and its coffee table."""
    low_table = laid_table(style, style.between(1.0, 1.2), style.between(0.5, 0.6), style.between(0.36, 0.45))
    return sofa(style, style.count(3, 4)).put(low_table, style.between(-0.2, 0.2), 1.1)


def dining_set(style: Style) -> Piece:
    """A table with four matching chairs, left a little askew."""
    width = style.between(1.3, 1.6)
    piece, seat = laid_table(style, width, 0.85, 0.75), chair(style)
    for x, y in corners(0.62, 1.16):
        piece.put(seat, x, y * style.between(1, 1.12), turn=(180 if y > 0 else 0) + style.between(-12, 12))
    return piece


def desk(style: Style) -> Piece:
    """A desk with a monitor, a lamp and a chair."""
    width = style.between(1.35, 1.65)
    piece = table(style, width, 0.68, 0.74).put(decor.screen(style, style.between(0.52, 0.66)), 0, -0.15, 0.74)
    piece.put(decor.lamp(style, 0.45), width / 2 - 0.17, -0.15, 0.74).put(
        decor.book_pile(style), 0.2 - width / 2, 0, 0.74
    )
    seat = swivel_chair(style) if style.chance(0.7) else chair(style)
    return piece.put(seat, style.between(-0.15, 0.15), 0.66, turn=180 + style.between(-35, 35))


def bed(style: Style, sleepers: int) -> Piece:
    """A made bed. A double has a bedside cabinet on either side."""
    width, top, head = 0.3 + sleepers * style.between(0.58, 0.66), style.between(0.48, 0.58), style.between(0.9, 1.15)
    finish = style.pick(style.finishes)
    piece = Piece("bed").add(
        finish, box(width + 0.06, 2, 0.18).at(z=0.14), *legs(style, width - 0.1, 1.85, 0.14, 0.035)
    )
    if style.chance():
        piece.add(style.pick(style.cloths), box(width + 0.1, 0.1, head, 0.045).at(y=-1.03))
    else:
        slats = [box(0.07, 0.03, head - 0.04).at(x, -1.02) for x in centres(width + 0.1, 5 * sleepers)]
        piece.add(finish, *slats, box(width + 0.08, 0.05, 0.1).at(0, -1.02, head - 0.1))
    piece.add(style.pick(style.pale_paints), box(width, 1.95, top - 0.3, 0.06).at(z=0.3))
    piece.add(style.pick(style.fabrics), box(width + 0.1, 1.45, top - 0.2, 0.08).at(0, 0.3, 0.24))
    piece.add(style.pick(style.fabrics), box(width + 0.12, 0.4, top - 0.24, 0.08).at(0, style.between(-0.2, 0.6), 0.3))
    for x in centres(width, sleepers):
        piece.put(decor.cushion(style, 0.6, 0.42, 55), x, -0.6, top + 0.03)
    if sleepers > 1:
        stand = cabinet(style, 0.42, 0.38, 0.5)
        for x in (-width / 2 - 0.3, width / 2 + 0.3):
            topping = decor.lamp(style, 0.48) if style.chance(0.7) else decor.clutter(style, 0.36)
            piece.put(stand, x, -0.85).put(topping, x, -0.85, 0.5)
    return piece
