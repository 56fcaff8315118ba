"""The 95% points of the studentized range and of Student's t.

SciPy has both, and the tests compare with it. It takes a second to import and a tenth of one per range quantile, which
is longer than a whole leaderboard.
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

CONFIDENCE = 0.95
# The range of even a million standard normals stays below 12.
RANGES = np.linspace(0, 12, 601)
NORMAL_GRID = np.linspace(-8, 8, 201)
SCALE_POINTS = 801
BISECTIONS = 25


@cache
def range_quantile(groups: int, freedom: int) -> float:
    """Of the range of `groups` standard normals, over a standard deviation with `freedom` degrees of freedom."""
    reach = 8 / math.sqrt(2 * freedom)
    edges = np.linspace(max(0, 1 - reach), 1 + reach, SCALE_POINTS)
    scales = (edges[1:] + edges[:-1]) / 2
    log_density = (freedom - 1) * np.log(scales) - freedom * scales**2 / 2
    weights = np.exp(log_density - log_density.max())
    weights /= weights.sum()

    low, high = 0.0, 256.0
    for _ in range(BISECTIONS):
        middle = (low + high) / 2
        covered = weights @ np.interp(middle * scales, RANGES, _range_distribution(groups))
        low, high = (middle, high) if covered < CONFIDENCE else (low, middle)
    return high


def t_quantile(freedom: int) -> float:
    """Two-sided."""
    return range_quantile(2, freedom) / math.sqrt(2)


@cache
def _range_distribution(groups: int) -> NDArray[np.float64]:
    """The chance that the range is below each of `RANGES`: one is the least, and the others lie within reach of it."""
    density = np.exp(-(NORMAL_GRID**2) / 2)
    return np.asarray(groups * _mass_above_grid() ** (groups - 1) @ (density / density.sum()))


@cache
def _mass_above_grid() -> NDArray[np.float64]:
    """The normal probability between each grid point and each of `RANGES` above it."""
    fine = np.linspace(-8, 20, 1401)
    cumulative = [math.erfc(-value / math.sqrt(2)) / 2 for value in fine]
    below = np.interp(NORMAL_GRID + RANGES[:, None], fine, cumulative)
    return np.asarray(below - below[0])
