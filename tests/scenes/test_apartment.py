from itertools import combinations

import numpy as np
import pytest

from bench.scenes.apartment.generate import generate_apartment
from bench.scenes.apartment.plan import WALL_THICKNESS, floor_plan
from bench.scenes.classes import CLASS_NAMES
from bench.scenes.raycast import RayCaster
from bench.scenes.render import Renderer, face_labels
from bench.scenes.viewgrid import ViewGrid


@pytest.fixture(scope="module", params=[1, 2, 3, 4])
def toured(request):
    apartment = generate_apartment(np.random.default_rng(request.param))
    mesh = apartment.mesh()
    caster = RayCaster(mesh.vertices, mesh.faces)
    return apartment, mesh, caster, ViewGrid().poses(caster, 320)


def test_furniture_stays_inside_a_room_and_apart(toured):
    apartment = toured[0]
    boxes = [piece.bounds() for piece in apartment.furniture]
    for low, high in boxes:
        assert any(
            (low > room.bounds[0] - 0.01).all() and (high < room.bounds[1] + 0.01).all() for room in apartment.rooms
        )
    for first, second in combinations(boxes, 2):
        assert (np.minimum(first[1], second[1]) - np.maximum(first[0], second[0])).min() < 1e-6


def test_the_tour_enters_every_room_and_no_furniture(toured):
    apartment, mesh, _, poses = toured
    stops = np.unique(poses[:, :3, 3], axis=0)
    for room in apartment.rooms:
        assert ((room.bounds[0] < stops) & (stops < room.bounds[1])).all(axis=1).any(), room.use
    assert min(np.linalg.norm(mesh.vertices - stop, axis=1).min() for stop in stops) > 0.25


def test_every_class_is_seen_often_and_no_ray_escapes(toured):
    _, mesh, caster, poses = toured
    renderer = Renderer(
        caster, face_labels(mesh.labels), lambda origin, directions, hits, pitch: 0 * directions, size=32
    )
    counts = np.array(
        [np.bincount(renderer.render(pose).labels.ravel(), minlength=len(CLASS_NAMES) + 1) for pose in poses]
    )
    assert counts[:, 0].sum() == 0
    assert (counts[:, 1:] > 0).sum(axis=0).min() >= 8


def test_every_doorway_of_every_plan_opens_into_a_matching_one():
    for seed in range(300):
        near, far = [], []
        for room in floor_plan(np.random.default_rng(seed)):
            for opening in (opening for opening in room.openings if opening.kind != "window"):
                wall = room.wall(opening.side)
                assert abs(opening.x) + opening.width / 2 < wall.length / 2
                middle = wall.to_world(np.array([opening.x, -WALL_THICKNESS / 2, 0]))
                (far if opening.kind == "passage" else near).append(tuple(middle.round(6)))
        assert len(near) == 4 and sorted(near) == sorted(far)
