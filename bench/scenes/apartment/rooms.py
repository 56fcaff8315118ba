"""What each kind of room holds. Large pieces come first, while there is still wall to stand them against."""

from collections.abc import Callable

from bench.scenes.apartment import decor, fixtures, furniture, storage
from bench.scenes.apartment.placement import Wish
from bench.scenes.apartment.shell import closed_door
from bench.scenes.apartment.style import Style


def _armchair(style: Style) -> Wish:
    return Wish(furniture.sofa(style, 1).moved(turn=style.between(-25, 25)), 0.4)


def _trimmings(style: Style, *, plants: int, pictures: int) -> list[Wish]:
    pieces = [decor.plant(style, style.between(0.9, 1.5)) for _ in range(plants)]
    pieces += [storage.wall_shelf(style), decor.box_pile(style)]
    return [Wish(piece) for piece in pieces] + [Wish(decor.picture(style), 0.4) for _ in range(pictures)]


def _living_room(style: Style) -> list[Wish]:
    return [
        Wish(furniture.lounge(style), 0.4, essential=True),
        Wish(storage.television(style), 0.8, essential=True),
        Wish(storage.bookcase(style), 0.6, essential=True),
        Wish(closed_door(style), 0.8),
        Wish(furniture.sofa(style, 2), 0.5),
        _armchair(style),
        Wish(furniture.sofa(style, 1).moved(turn=style.between(0, 360)), 0.3, free_standing=True),
        Wish(storage.sideboard(style), 0.5),
        Wish(storage.bookcase(style), 0.5),
        Wish(decor.lamp(style, style.between(1.45, 1.7))),
        Wish(furniture.laid_table(style, 0.5, 0.5, 0.55)),
        Wish(decor.vase(style, style.between(0.55, 0.8))),
        *_trimmings(style, plants=2, pictures=4),
    ]


def _kitchen(style: Style) -> list[Wish]:
    return [
        Wish(fixtures.kitchen_run(style), 0.9, essential=True),
        Wish(furniture.dining_set(style), 0.4, essential=True, free_standing=True),
        Wish(fixtures.fridge(style), 0.7, essential=True),
        Wish(storage.sideboard(style), 0.5),
        Wish(storage.bookcase(style), 0.5),
        Wish(furniture.chair(style), 0.3),
        Wish(decor.towel_rail(style), 0.3),
        *_trimmings(style, plants=1, pictures=2),
    ]


def _bedroom(style: Style) -> list[Wish]:
    return [
        Wish(furniture.bed(style, 2), 0.6, essential=True),
        Wish(storage.wardrobe(style), 0.7, essential=True),
        Wish(storage.sideboard(style), 0.5),
        _armchair(style),
        *_trimmings(style, plants=1, pictures=3),
    ]


def _office(style: Style) -> list[Wish]:
    spare_bed = style.chance(0.6)
    return [
        Wish(furniture.desk(style), 0.2, essential=True),
        Wish(storage.bookcase(style), 0.6, essential=True),
        Wish(furniture.bed(style, 1).moved(turn=90) if spare_bed else furniture.sofa(style, 2), 0.5),
        Wish(storage.wardrobe(style), 0.6),
        Wish(storage.sideboard(style), 0.5),
        Wish(decor.lamp(style, style.between(1.45, 1.7))),
        *_trimmings(style, plants=1, pictures=2),
    ]


def _bathroom(style: Style) -> list[Wish]:
    return [
        Wish(fixtures.bathtub(style), 0.6, essential=True),
        Wish(fixtures.washstand(style), 0.6, essential=True),
        Wish(fixtures.toilet(style), 0.6, essential=True),
        Wish(decor.towel_rail(style), 0.3, essential=True),
        Wish(decor.towel_rail(style), 0.3),
        *_trimmings(style, plants=1, pictures=1),
    ]


WISH_LISTS: dict[str, Callable[[Style], list[Wish]]] = {
    "living room": _living_room,
    "kitchen": _kitchen,
    "bedroom": _bedroom,
    "office": _office,
    "bathroom": _bathroom,
}
