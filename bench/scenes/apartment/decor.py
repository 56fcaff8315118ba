"""Small things: lamps, plants, books, pictures, screens and other clutter."""

import numpy as np

from bench.scenes.apartment.piece import Piece, centres
from bench.scenes.apartment.style import Style
from bench.scenes.shapes import Shape, ball, box, cylinder, lathe, pleats, rod, sheet

CLUTTER_PITCH = 0.34  # each item of clutter fits in a square this wide


def _vessel(style: Style, radius: float, height: float) -> Shape:
    outlines = [(0.5, 0.9, 1, 0.7, 0.35, 0.5), (0.8, 0.9, 0.9, 0.8, 0.3, 0.25), (0.55, 0.6, 0.7, 0.8, 0.9, 1)]
    outside = [(radius * width, height * index / 5) for index, width in enumerate(style.pick(outlines))]
    return lathe([*outside, (0.8 * outside[-1][0], height), (0, 0.8 * height)], sides=12)


def vase(style: Style, height: float) -> Piece:
    """A turned vase, jar or bottle."""
    material = style.pick(style.paints + style.prints + style.stones)
    return Piece("vase").add(material, _vessel(style, min(0.42 * height, 0.1 + 0.08 * height), height))


def plant(style: Style, height: float) -> Piece:
    """A potted fan of blades or a leafy bush, which spreads up to about 0.4 of its height from the stem."""
    rim, radius = 0.28 * height, 0.06 + 0.08 * height
    pot = lathe([(0.7 * radius, 0), (radius, rim), (0.85 * radius, rim), (0, 0.9 * rim)], 12, smooth=False)
    piece = Piece("plant").add(style.pick(style.paints + style.woods), pot)
    blade = ball(0.5, sides=4).at(z=0.5)
    leaves = []
    if style.chance(0.4):
        for _ in range(22):
            leaf = blade.scaled(0.075 * height, 0.012, style.between(0.45, 0.72) * height)
            leaves.append(leaf.turned(style.between(3, 28), "x").turned(style.between(0, 360)).at(z=0.9 * rim))
    else:
        piece.add(style.woods[0], rod((0, 0, 0.9 * rim), (0, 0, 0.85 * height), 0.012, 0.005))
        for _ in range(int(20 + 22 * height)):
            leaf = blade.scaled(0.11 * height, 0.01, style.between(0.16, 0.26) * height).at(z=0.02 * height)
            leaf = leaf.turned(style.between(20, 110), "x").turned(style.between(0, 360))
            leaves.append(leaf.at(z=style.between(0.45, 0.85) * height))
    return piece.add(style.leaves[0], *leaves[::2]).add(style.leaves[1], *leaves[1::2])


def _lampshade(style: Style, radius: float, z: float) -> Piece:
    drum, cone = [(radius, 0), (radius, 1.2 * radius)], [(radius, 0), (0.55 * radius, 1.2 * radius)]
    dome = [(radius * width, radius * rise) for width, rise in ((1, 0), (0.9, 0.5), (0.6, 0.95), (0.02, 1.2))]
    shade = Piece("lamp", bulbs=[np.array([0, 0, z + 0.5 * radius])])
    return shade.add(style.pick(style.shades), lathe(style.pick([drum, cone, dome]), 18).at(z=z))


def lamp(style: Style, height: float) -> Piece:
    """A table lamp or, if taller than a metre, a floor lamp."""
    radius = 0.1 + 0.07 * height
    neck = height - 1.2 * radius
    piece = _lampshade(style, radius, neck)
    material = style.pick(style.metals + style.woods)
    if style.chance():
        return piece.add(material, cylinder(0.7 * radius, 0.025), rod((0, 0, 0), (0, 0, neck), 0.016))
    if height < 1:
        return piece.add(style.pick(style.paints), _vessel(style, 0.08, neck))
    return piece.add(material, *(rod((0.2, 0, 0.006), (0.02, 0, neck), 0.015).turned(turn) for turn in (0, 120, 240)))


def pendant(style: Style, ceiling: float) -> Piece:
    """A lamp that hangs from a ceiling of the given height."""
    radius = style.between(0.18, 0.27)
    piece = _lampshade(style, radius, 1.92)
    cord = rod((0, 0, 1.92 + 1.1 * radius), (0, 0, ceiling), 0.008)
    return piece.add(style.pick(style.metals), cord, cylinder(0.06, 0.03).at(z=ceiling - 0.03))


def books(style: Style, width: float, height: float) -> Piece:
    """A row of upright books, spines to the front, within the given size."""
    piece, x = Piece("book"), -width / 2
    while x + (thickness := style.between(0.03, 0.06)) < width / 2:
        book = box(thickness - 0.003, style.between(0.14, 0.2), style.between(0.68, 1) * min(height, 0.26))
        piece.add(style.pick([*style.paints, style.black]), book.at(x + thickness / 2))
        x += thickness
    return piece


def book_pile(style: Style) -> Piece:
    """A few books lying flat."""
    piece = Piece("book")
    for index in range(style.count(2, 4)):
        book = box(style.between(0.2, 0.25), style.between(0.14, 0.18), 0.034).turned(style.between(-15, 15))
        piece.add(style.pick(style.paints), book.at(z=0.035 * index))
    return piece


def storage_box(style: Style, width: float, depth: float, height: float) -> Piece:
    """A lidded box with a label."""
    piece = Piece("box").add(style.pick(style.woods + style.fabrics), box(width - 0.02, depth - 0.02, height - 0.01))
    piece.add(style.pick(style.finishes), box(width, depth, 0.18 * height).at(z=0.82 * height))
    return piece.add(
        style.pick(style.metals), box(0.3 * width, 0.01, 0.14 * height).at(0, depth / 2 - 0.008, height / 2)
    )


def box_pile(style: Style) -> Piece:
    """One or two large boxes on the floor."""
    width, height = style.between(0.4, 0.55), style.between(0.28, 0.4)
    piece = storage_box(style, width, 0.38, height)
    if style.chance(0.6):
        piece.put(storage_box(style, 0.75 * width, 0.3, 0.7 * height), z=height, turn=style.between(-12, 12))
    return piece


def clutter(style: Style, width: float, headroom: float = 0.45) -> Piece:
    """Odds and ends in a line along a surface."""
    height = min(headroom, 0.4)
    makers = [
        lambda: vase(style, style.between(0.6, 1) * height),
        lambda: vase(style, style.between(0.5, 0.8) * height),
        lambda: plant(style, 0.85 * height),
        lambda: book_pile(style),
        lambda: books(style, 0.26, height),
        lambda: storage_box(style, 0.26, 0.2, 0.5 * height),
    ]
    piece = Piece("vase")
    for x in centres(width, int(width / CLUTTER_PITCH)):
        if style.chance(0.75):
            piece.put(style.pick(makers)(), x)
    return piece


def picture(style: Style) -> Piece:
    """A framed picture at hanging height."""
    width, height, border = style.between(0.45, 1.1), style.between(0.45, 0.75), style.between(0.02, 0.05)
    piece = Piece("picture").add(style.pick(style.woods + style.metals), box(width, 0.03, height))
    if style.chance():
        piece.add(style.white, sheet(border - width / 2, width / 2 - border, border, height - border).at(y=0.017))
        border += 0.05
    canvas = sheet(border - width / 2, width / 2 - border, border, height - border).at(y=0.019)
    return piece.add(style.pick(style.artworks), canvas).moved(z=style.between(1.2, 1.4))


def screen(style: Style, width: float) -> Piece:
    """A television or monitor on a stand, on or off."""
    height = 0.58 * width
    stand = [box(0.35 * width, 0.18, 0.015), box(0.07, 0.025, 0.2).at(y=-0.03)]
    piece = Piece("screen").add(style.pick(style.metals[:2]), box(width, 0.035, height).at(z=0.11), *stand)
    panel = sheet(0.02 - width / 2, width / 2 - 0.02, 0.13, 0.09 + height).at(y=0.02)
    return piece.add(style.pick(style.artworks) if style.chance(0.4) else style.black, panel)


def cushion(style: Style, width: float, height: float, lean: float) -> Piece:
    """A plump cushion on its edge, leaning back by `lean` degrees."""
    pad = box(width, width / 2, height, rounding=width / 4).scaled(y=0.28 / width)
    return Piece("cushion").add(style.pick(style.fabrics), pad.turned(style.between(-6, 6), "y").turned(lean, "x"))


def rug(style: Style, width: float, depth: float) -> Piece:
    """An oval rug, or a rectangular one with a border."""
    piece = Piece("rug")
    if style.chance(0.3):
        return piece.add(style.pick(style.cloths), cylinder(width / 2, 0.01, sides=40).scaled(y=depth / width))
    piece.add(style.pick(style.cloths), box(width, depth, 0.008))
    field = sheet(0.1 - width / 2, width / 2 - 0.1, 0.1 - depth / 2, depth / 2 - 0.1).turned(90, "x")
    return piece.add(style.pick(style.prints), field.at(z=0.01))


def towel(style: Style, width: float, length: float) -> Piece:
    """A towel that hangs down from z = 0."""
    return Piece("towel").add(style.pick(style.fabrics), pleats(width, length, 0.2, 0.02).at(z=-length))


def towel_rail(style: Style) -> Piece:
    """Towels on a wall rail."""
    count, height = style.count(1, 2), style.between(1.15, 1.45)
    half = 0.24 * count + 0.03
    brackets = [rod((x, -0.06, height), (x, 0, height), 0.012) for x in (-half, half)]
    piece = Piece("towel").add(style.pick(style.metals), rod((-half, 0, height), (half, 0, height), 0.012), *brackets)
    for x in centres(0.48 * count, count):
        piece.put(towel(style, 0.42, style.between(0.55, 0.8)), x, 0.022, height + 0.012)
    return piece
