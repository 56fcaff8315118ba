import numpy as np
import pytest
from scipy import stats

from bench.reporting.quantiles import range_quantile, t_quantile
from bench.reporting.statistics import estimate, ranks, tukey_margins


@pytest.mark.parametrize(("groups", "freedom"), [(2, 1), (3, 2), (3, 4), (12, 22), (40, 39), (500, 998), (5, 20000)])
def test_quantiles_are_scipys(groups, freedom):
    assert range_quantile(groups, freedom) == pytest.approx(stats.studentized_range.ppf(0.95, groups, freedom), 1e-3)
    assert t_quantile(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), 1e-3)


def as_rows(table):
    """From (rows, seeds, pretraining seeds)."""
    return [dict(np.ndenumerate(row)) for row in table]


def winner(table):
    found = ranks(table.mean((1, 2)).tolist(), tukey_margins(as_rows(table)))
    return found.index(1) if found.count(1) == 1 else None


def simulate(random, rows, seeds, pretrainings=1, pretraining_noise=0):
    """Label subsets move every row by far more than the noise of 1 does."""
    table = random.normal(40, 1, (rows, seeds, pretrainings)) + random.normal(0, 5, (1, seeds, 1))
    return table + random.normal(0, pretraining_noise, (rows, 1, pretrainings))


def test_the_margin_is_that_of_a_least_squares_fit_with_seeds_as_blocks():
    table = simulate(np.random.default_rng(0), 5, 3)
    design = np.hstack([np.repeat(np.eye(5), 3, 0), np.tile(np.eye(3), (5, 1))[:, 1:]])
    (squares,) = np.linalg.lstsq(design, table.ravel(), rcond=None)[1]
    expected = stats.studentized_range.ppf(0.95, 5, 8) * np.sqrt(squares / 8 / 3)
    assert tukey_margins(as_rows(table)) == pytest.approx(np.full((5, 5), expected), 1e-3)


@pytest.mark.parametrize("layout", [(2, 3), (3, 2), (12, 3), (3, 3, 3, 2)])
def test_without_a_true_difference_rows_are_split_one_time_in_twenty_at_most(layout):
    random = np.random.default_rng(1)
    tables = [simulate(random, *layout) for _ in range(1500)]
    split = [max(ranks(table.mean((1, 2)).tolist(), tukey_margins(as_rows(table)))) > 1 for table in tables]
    # 5%, and three standard errors of the simulation.
    assert 0.01 < np.mean(split) < 0.067


def test_a_lead_of_five_among_twelve_rows_is_found_nine_times_in_ten():
    random, lead = np.random.default_rng(2), 5 * (np.arange(12) == 7)[:, None, None]
    assert np.mean([winner(simulate(random, 12, 3) + lead) == 7 for _ in range(2000)]) >= 0.9


@pytest.mark.parametrize("pretrainings", [1, 3])
def test_the_interval_covers_the_true_mean(pretrainings):
    random = np.random.default_rng(3)
    rows = [as_rows(simulate(random, 1, 3, pretrainings, 8 * (pretrainings > 1)))[0] for _ in range(2000)]
    assert 0.93 < np.mean([abs(mean - 40) <= margin for mean, margin in map(estimate, rows)]) < 0.99
