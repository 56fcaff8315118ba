"""Tileable textures, indexed [u, v]. Patterns are (T, T) blends in [0, 1]; pictures are (T, T, 3) sRGB."""

import numpy as np
from numpy.random import Generator

from bench.scenes.raycast import Floats

SIDE = 128


def _coordinates() -> Floats:
    return (np.indices((SIDE, SIDE)) + 0.5) / SIDE


def noise(rng: Generator, cycles_u: float, cycles_v: float) -> Floats:
    """Smooth noise with detail up to about so many cycles a repeat along each axis."""
    frequency_u, frequency_v = np.fft.fftfreq(SIDE, 1 / SIDE)[:, None], np.fft.rfftfreq(SIDE, 1 / SIDE)
    falloff = 1 / (1 + (frequency_u / cycles_u) ** 2 + (frequency_v / cycles_v) ** 2)
    field = np.fft.irfft2(np.fft.rfft2(rng.random((SIDE, SIDE)) - 0.5) * falloff)
    return np.asarray((0.5 + 0.2 * (field - field.mean()) / field.std()).clip(0, 1))


def grain(rng: Generator) -> Floats:
    """Wood with its fibres along v."""
    return noise(rng, rng.uniform(12, 30), 1)


def weave(rng: Generator) -> Floats:
    """Plain cloth."""
    return 0.7 * noise(rng, 60, 60) + 0.3 * noise(rng, 4, 4)


def marble(rng: Generator) -> Floats:
    """Stone with thin veins."""
    return np.asarray(0.8 * np.exp(-14 * np.abs(noise(rng, 1.2, 2) - 0.5)) + 0.2 * noise(rng, 30, 30))


def blocks(rng: Generator, rows: int, columns: int, stagger: float) -> Floats:
    """Tiles, bricks or planks of uneven tone, with joints at 1. Each row shifts by `stagger` of a block."""
    u, v = _coordinates()
    row, across = np.divmod(v * rows, 1)
    column, along = np.divmod(u * columns + row * stagger, 1)
    tone = rng.uniform(0, 0.45, (rows, columns))[row.astype(int), column.astype(int) % columns]
    return np.where((across < rows / SIDE) | (along < columns / SIDE), 1.0, tone)


def planks(rng: Generator) -> Floats:
    """Floorboards."""
    return 0.75 * blocks(rng, 8, int(rng.integers(1, 3)), 0.375) + 0.35 * grain(rng).T


def motif(rng: Generator, kind: int) -> Floats:
    """A print for cloth or wallpaper. Consecutive values of `kind` give different designs."""
    u, v = np.abs((_coordinates() * 4) % 1 - 0.5) * 2
    width = rng.uniform(0.3, 0.6)
    designs = [
        u < width,
        0.5 * (u < width) + 0.5 * (v < width),
        np.hypot(u, v) < width,
        np.abs(u + v - 1) < width / 2,
        noise(rng, 4, 4) > 0.57,
        (u / 2 + _coordinates()[1] * 8) % 1 < width,
    ]
    return np.asarray(0.8 * designs[kind % len(designs)] + 0.2 * weave(rng))


def blend(pattern: Floats, low: Floats, high: Floats) -> Floats:
    """Colour a pattern, from `low` (3,) at 0 to `high` at 1."""
    return (low + pattern[..., None] * (high - low)).clip(0, 1).astype(np.float32)


def landscape(rng: Generator, sky: Floats, land: Floats) -> Floats:
    """Ranges of hills under clouds."""
    _, v = _coordinates()
    image = blend(1.5 * (1 - v) * noise(rng, 1.5, 4) + 0.15, sky, np.ones(3))
    leaves = noise(rng, 12, 12)
    for haze, height in ((0.6, 0.5), (0.3, 0.36), (0.0, 0.2)):
        ground = v < height + 0.35 * (noise(rng, 1.5, 1.5)[:, :1] - 0.5)
        colour = land + haze * (sky - land)
        image[ground] = blend(leaves, 0.7 * colour, 1.2 * colour)[ground]
    return image


def abstract(rng: Generator, colours: list[Floats]) -> Floats:
    """Overlapping discs and rectangles on a ground of the first colour."""
    u, v = _coordinates()
    image = blend(weave(rng), 0.9 * colours[0], colours[0])
    for colour in colours[1:]:
        x, y = (u - rng.uniform(0.2, 0.8)) / rng.uniform(0.08, 0.3), (v - rng.uniform(0.2, 0.8)) / rng.uniform(0.1, 0.3)
        image[(np.hypot(x, y) if rng.random() < 0.5 else np.maximum(np.abs(x), np.abs(y))) < 1] = colour
    return image
