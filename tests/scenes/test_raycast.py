import sys

import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.scenes.raycast import RayCaster


def brute_force(triangles, origin, direction):
    """Solve origin + t direction = a + u (b - a) + v (c - a) for every triangle; return the nearest (face, t, u, v)."""
    a, b, c = triangles.transpose(1, 0, 2)
    systems = np.stack([np.broadcast_to(-direction, a.shape), b - a, c - a], axis=2)
    t, u, v = np.linalg.solve(systems, (origin - a)[..., None])[..., 0].T
    t[(t < 0) | (u < 0) | (v < 0) | (u + v > 1)] = np.inf
    face = t.argmin()
    return (face, t[face], u[face], v[face]) if np.isfinite(t[face]) else (-1, np.inf, 0, 0)


@pytest.fixture(scope="module")
def soup():
    rng = np.random.default_rng(0)
    triangles = rng.uniform(-2, 2, (80, 1, 3)) + rng.uniform(-1, 1, (80, 3, 3))
    origins, directions = rng.uniform(-2, 2, (400, 3)), rng.normal(size=(400, 3))
    expected = np.array([brute_force(triangles, *ray) for ray in zip(origins, directions, strict=True)])
    return RayCaster(triangles.reshape(-1, 3), np.arange(240).reshape(-1, 3)), origins, directions, expected


def test_first_hits_match_brute_force(soup):
    caster, origins, directions, expected = soup
    hits = caster.first_hits(origins, directions)
    assert 0.2 < (expected[:, 0] >= 0).mean() < 0.8
    np.testing.assert_allclose(np.column_stack([hits.face, hits.distance, hits.u, hits.v]), expected, atol=1e-4)


def test_a_segment_is_blocked_only_by_what_lies_before_its_end(soup):
    caster, origins, directions, expected = soup
    assert (np.isfinite(expected[:, 1]) & (expected[:, 1] > 1)).any()
    np.testing.assert_array_equal(caster.blocked(origins, directions), expected[:, 1] < 1)


def test_missing_embree_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "embreex.mesh_construction", None)
    with pytest.raises(BenchError, match="Linux on Arm"):
        RayCaster(np.eye(3), np.array([[0, 1, 2]]))
