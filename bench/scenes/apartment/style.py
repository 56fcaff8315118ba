"""One apartment's materials, and the dice for its design choices.

Materials come in small pools that many classes draw from, so that a colour does not give a label away.
"""

from collections.abc import Sequence
from colorsys import hsv_to_rgb
from typing import TypeVar

import numpy as np

from bench.scenes.apartment import patterns
from bench.scenes.apartment.patterns import blend
from bench.scenes.mesh import Material
from bench.scenes.raycast import Floats

Option = TypeVar("Option")


def _hsv(hue: float, saturation: float, value: float) -> Floats:
    return np.array(hsv_to_rgb(hue % 1, saturation, value))


class Style:
    """Pools of materials in one colour scheme."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        hues = rng.random() + np.array([0, 0.08, 0.45, 0.56])
        bold = [_hsv(hue, self.between(0.3, 0.52), self.between(0.48, 0.75)) for hue in hues]
        pale = [_hsv(hue, self.between(0.1, 0.22), self.between(0.78, 0.88)) for hue in hues[::2]]
        white, cream, grey, black = (
            _hsv(0.1, 0.02, 0.93),
            _hsv(0.1, 0.14, 0.86),
            _hsv(0.6, 0.05, 0.56),
            _hsv(0, 0, 0.16),
        )
        timber = [_hsv(self.between(0.06, 0.1), self.between(0.35, 0.55), value) for value in (0.48, 0.66, 0.84)]
        colours = [*bold, *pale, cream, grey]

        self.white, self.black, self.steel = self._plain(white), self._plain(black), self._plain(1.25 * grey)
        self.metals = [self.black, self.steel, self._plain(_hsv(0.11, 0.5, 0.72))]
        self.pale_paints = [self.white, *(self._plain(colour) for colour in (cream, *pale))]
        self.paints = self.pale_paints + [self._plain(colour) for colour in (*bold, grey)]
        self.woods = [Material(blend(patterns.grain(rng), 1.12 * tone, 0.7 * tone), 0.9) for tone in timber]
        self.finishes = 3 * self.woods + self.paints
        self.enamels = [*self.pale_paints, self.white, self.steel]
        self.prints = [self._print(kind, self.pick(bold), self.pick([cream, grey, *pale])) for kind in range(6)]
        self.cloths = [Material(blend(patterns.weave(rng), 0.75 * tone, 1.15 * tone), 0.6) for tone in colours]
        self.fabrics = self.cloths + self.prints
        self.stones = [Material(blend(patterns.marble(rng), tone, grey), 1.2) for tone in (white, cream, 1.5 * black)]
        self.tiles = [self._tiles(tone) for tone in (white, cream, grey, *pale)]
        self.boards = [Material(blend(patterns.planks(rng), 1.1 * tone, 0.55 * tone), 1.3) for tone in timber]
        self.wallpapers = [self._print(int(rng.integers(6)), 0.84 * tone, tone) for tone in (cream, *pale)]
        self.leaves = [self._plain(_hsv(self.between(0.22, 0.38), 0.55, value), 0.5) for value in (0.4, 0.55)]
        self.shades = [Material(paint.texture, 1.0, glow=1.8) for paint in self.pale_paints]
        self._make_pictures(colours)

    def between(self, low: float, high: float) -> float:
        """A uniform number."""
        return float(self.rng.uniform(low, high))

    def count(self, fewest: int, most: int) -> int:
        """A uniform whole number, ends included."""
        return int(self.rng.integers(fewest, most + 1))

    def chance(self, probability: float = 0.5) -> bool:
        """A biased coin."""
        return bool(self.rng.random() < probability)

    def pick(self, options: Sequence[Option]) -> Option:
        """One of the options."""
        return options[int(self.rng.integers(len(options)))]

    def _plain(self, colour: Floats, mottle: float = 0.06) -> Material:
        return Material(blend(patterns.noise(self.rng, 8, 8), (1 - mottle) * colour, colour), 1.0)

    def _print(self, kind: int, ink: Floats, ground: Floats) -> Material:
        return Material(blend(patterns.motif(self.rng, kind), ground, ink), self.between(0.4, 0.8))

    def _tiles(self, colour: Floats) -> Material:
        pattern = patterns.blocks(self.rng, *self.pick([(4, 4, 0.0), (8, 4, 0.5), (3, 3, 0.0)]))
        return Material(blend(pattern**2, colour, 0.62 * colour), self.between(0.9, 1.3))

    def _make_pictures(self, colours: list[Floats]) -> None:
        sky, land = _hsv(0.58, self.between(0.3, 0.5), 0.95), _hsv(self.between(0.15, 0.33), 0.5, 0.55)
        self.outdoors = [Material(patterns.landscape(self.rng, sky, land), None, glow=2.2) for _ in range(3)]
        images = [patterns.landscape(self.rng, self.pick([sky, *colours]), self.pick(colours[:4])) for _ in range(5)]
        images += [patterns.abstract(self.rng, [self.pick(colours) for _ in range(8)]) for _ in range(6)]
        self.artworks = [Material(image, None) for image in images]
