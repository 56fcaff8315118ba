"""Intervals and ties. Seeds are blocks: all rows share a seed's labels, so what they do to all rows cancels."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.reporting.quantiles import range_quantile, t_quantile

# One row's score by (seed, pretraining seed).
Scores = Mapping[tuple[int, int], float]


class Estimate(NamedTuple):
    mean: float
    margin: float | None  # half the width of the 95% interval; one seed has none


class _Variance(NamedTuple):
    value: float
    freedom: int


def estimate(scores: Scores) -> Estimate:
    """The mean over seeds, with Student's interval. Several pretrainings widen it by their own spread."""
    by_seed = seed_means(scores)
    mean, count = fmean(by_seed.values()), len(by_seed)
    if count < 2:
        return Estimate(mean, None)
    between_seeds = _Variance(sum((value - mean) ** 2 for value in by_seed.values()) / (count - 1) / count, count - 1)
    squares, pretrainings = _pretraining_spread(scores, by_seed)
    extra = _Variance(squares / max(1, pretrainings - 1) / pretrainings, pretrainings - 1)
    total = _summed(between_seeds, extra)
    return Estimate(mean, t_quantile(total.freedom) * math.sqrt(total.value))


def seed_means(scores: Scores) -> dict[int, float]:
    return _means(scores, axis=0)


def tukey_margins(rows: Sequence[Scores]) -> NDArray[np.float64] | None:
    """The (rows, rows) least differences of means that count, with 95% confidence for all pairs at once.

    Every row has the same seeds. The error is the residual of a two-way layout, pooled over rows and seeds. A row with
    several pretrainings also carries their pooled variance. None if there is nothing to estimate the error from.
    """
    table = np.array([[value for _, value in sorted(seed_means(row).items())] for row in rows], ndmin=2)
    count, seeds = table.shape
    if count < 2 or seeds < 2:
        return None
    blocks = table.mean(0)
    residuals = table - table.mean(1, keepdims=True) - blocks + table.mean()
    freedom = (count - 1) * (seeds - 1)
    error = _Variance(2 * float((residuals**2).sum()) / freedom / seeds, freedom)

    block_of = dict(zip(sorted(seed_means(rows[0])), blocks.tolist(), strict=True))
    squares, pretrainings = np.array([_pretraining_spread(row, block_of) for row in rows]).T
    pretraining_freedom = int((pretrainings - 1).sum())
    pooled = squares.sum() / max(1, pretraining_freedom)
    extras, kind = np.unique(np.where(pretrainings > 1, pooled / pretrainings, 0), return_inverse=True)

    @cache
    def margin(extra: float) -> float:
        total = _summed(error, _Variance(extra, pretraining_freedom))
        return range_quantile(count, total.freedom) * math.sqrt(total.value / 2)

    return np.array([[margin(one + other) for other in extras] for one in extras])[np.ix_(kind, kind)]


def ranks(means: Sequence[float], margins: NDArray[np.float64] | None) -> list[int]:
    """One more than the number of rows that are significantly better."""
    if margins is None:
        return [1] * len(means)
    leads = np.array(means) - np.array(means)[:, None]
    # Without any noise the margin is 0, and rounding must not then split equal means.
    found: list[int] = (1 + (leads > margins + 1e-9).sum(1)).tolist()
    return found


def _means(scores: Scores, axis: int) -> dict[int, float]:
    groups: dict[int, list[float]] = {}
    for key, value in scores.items():
        groups.setdefault(key[axis], []).append(value)
    return {key: sum(values) / len(values) for key, values in groups.items()}


def _pretraining_spread(scores: Scores, seed_effects: Mapping[int, float]) -> tuple[float, int]:
    """The sum of squares between a row's pretrainings, and their number."""
    means = _means({key: value - seed_effects[key[0]] for key, value in scores.items()}, axis=1).values()
    centre = sum(means) / len(means)
    return sum((mean - centre) ** 2 for mean in means), len(means)


def _summed(first: _Variance, second: _Variance) -> _Variance:
    """With Satterthwaite's degrees of freedom, rounded down."""
    if not second.value:
        return first
    total = first.value + second.value
    freedom = total**2 / (first.value**2 / first.freedom + second.value**2 / second.freedom)
    return _Variance(total, max(1, int(freedom)))
