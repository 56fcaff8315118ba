import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.scenes.raycast import RayCaster
from bench.scenes.shapes import box, merge, sheet
from bench.scenes.viewgrid import ViewGrid


@pytest.fixture(scope="module")
def hall():
    """A roofless 12 m by 3 m hall with a low block at x = -2, and a wall at x = 3 that seals off its end."""
    walls = [box(12, 0.1, 2.5).at(y=y) for y in (-1.55, 1.55)] + [box(0.1, 3, 2.5).at(x) for x in (-6.05, 3.05, 6.05)]
    shape = merge([sheet(-6, 6, -1.5, 1.5).turned(90, "x"), box(1, 1, 0.5).at(-2), *walls])
    return RayCaster(shape.points, shape.faces)


def test_cameras_keep_clear_of_walls_and_furniture_and_stay_on_reachable_floor(hall):
    x, y, z = ViewGrid().poses(hall, 400)[:, :3, 3].T
    assert (x > -5.16).all() and (x < 2.16).all() and (np.abs(y) < 0.66).all()
    assert (np.maximum(np.abs(x + 2), np.abs(y)) > 0.7).all()
    np.testing.assert_allclose(z, 1.2)


def test_the_walk_runs_from_one_end_to_the_other(hall):
    x = ViewGrid(headings=1).poses(hall, 5)[:, 0, 3]
    assert abs(np.sign(np.diff(x)).sum()) == 4 and np.ptp(x) > 5


def test_poses_are_upright_rotations_at_even_headings(hall):
    rotations = ViewGrid(headings=4, pitch_degrees=30).poses(hall, 7)[:, :3, :3]
    assert len(rotations) == 7
    np.testing.assert_allclose(np.linalg.det(rotations), 1)
    np.testing.assert_allclose(rotations[:, 2], [[0, -np.sqrt(0.75), -0.5]] * 7, atol=1e-12)
    np.testing.assert_allclose(rotations[:4, :2, 2] / np.sqrt(0.75), [[1, 0], [0, 1], [-1, 0], [0, -1]], atol=1e-12)


@pytest.mark.parametrize("views", [0, 100_000])
def test_an_impossible_number_of_views_is_explained(hall, views):
    with pytest.raises(BenchError, match=f"Cannot place {views} views"):
        ViewGrid().poses(hall, views)
