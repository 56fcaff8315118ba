import threading
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from bench.scenes.classes import CLASS_NAMES
from bench.scenes.demo import write_apartment

SIZE, VIEWS = 64, 48


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder, calls = tmp_path_factory.mktemp("demo"), []
    write_apartment(
        folder, 0, size=SIZE, views=VIEWS, workers=3, advance=lambda n: calls.append((n, threading.get_ident()))
    )
    rgb, depth, labels = (
        np.array([Image.open(folder / kind / f"{kind}_{index}.png") for index in range(VIEWS)])
        for kind in ("rgb", "depth", "semantic_class")
    )
    poses = np.loadtxt(folder / "traj_w_c.txt").reshape(-1, 4, 4)
    return SimpleNamespace(folder=folder, calls=calls, rgb=rgb, depth=depth, labels=labels, poses=poses)


def reproject(demo, source, target):
    """Pixels of `source` that land in `target`, the pixels they land on, and their depth error there in metres."""
    rows, columns = np.indices((SIZE, SIZE)).reshape(2, -1)
    z = demo.depth[source].ravel() / 1000
    points = np.stack([((columns + 0.5) * 2 / SIZE - 1) * z, ((rows + 0.5) * 2 / SIZE - 1) * z, z, np.ones_like(z)])
    moved = np.linalg.inv(demo.poses[target]) @ demo.poses[source] @ points
    landed = np.floor((moved[:2] / np.maximum(moved[2], 1e-6) + 1) * SIZE / 2).astype(int)
    inside = (moved[2] > 0) & ((landed >= 0) & (landed < SIZE)).all(axis=0)
    there = (target, landed[1, inside], landed[0, inside])
    return (source, rows[inside], columns[inside]), there, moved[2, inside] - demo.depth[there] / 1000


def test_layout_and_progress(demo):
    assert len(contents(demo.folder)) == 3 * VIEWS + 1 and len(demo.poses) == VIEWS
    assert demo.rgb.shape == (VIEWS, SIZE, SIZE, 3)
    assert (demo.rgb.dtype, demo.depth.dtype, demo.labels.dtype) == (np.uint8, np.uint16, np.uint8)
    assert demo.depth.min() > 0 and demo.labels.min() > 0 and len(np.unique(demo.labels)) >= 20
    assert sum(count for count, _ in demo.calls) == VIEWS
    assert {thread for _, thread in demo.calls} == {threading.get_ident()}


def test_floor_pixels_lie_on_the_floor(demo):
    view, row, column = np.nonzero(demo.labels == CLASS_NAMES.index("floor") + 1)
    rays = np.stack([(column + 0.5) * 2 / SIZE - 1, (row + 0.5) * 2 / SIZE - 1, np.ones(len(row))], axis=1)
    heights = (demo.poses[view, 2, :3] * rays).sum(axis=1) * demo.depth[view, row, column] / 1000 + demo.poses[
        view, 2, 3
    ]
    assert np.abs(heights).max() < 0.001


def test_views_agree_on_labels_and_colour_from_one_stop_to_another(demo):
    same_label, colour_error = [], []
    for source, target in np.argwhere(np.ptp(demo.poses[:, None, :3, 3] - demo.poses[:, :3, 3], axis=2) > 0):
        here, there, error = reproject(demo, source, target)
        seen = np.abs(error) < 0.02
        same_label.append((demo.labels[here] == demo.labels[there])[seen])
        colour_error.append(np.abs(demo.rgb[here].astype(int) - demo.rgb[there])[seen])
    assert len(np.concatenate(same_label)) > 10_000 and np.concatenate(same_label).mean() > 0.93
    assert np.median(np.concatenate(colour_error)) <= 4


def test_consecutive_views_overlap(demo):
    shared = np.array([(np.abs(reproject(demo, i, i + 1)[2]) < 0.1).sum() / SIZE**2 for i in range(VIEWS - 1)])
    iou = shared / (2 - shared)
    assert ((iou > 0.3) & (iou < 0.7)).mean() > 0.75


def test_bytes_depend_on_the_seed_and_not_on_the_workers(demo, tmp_path_factory):
    same, other = tmp_path_factory.mktemp("same"), tmp_path_factory.mktemp("other")
    write_apartment(same, 0, size=SIZE, views=VIEWS, workers=1)
    write_apartment(other, 1, size=SIZE, views=VIEWS, workers=2)
    original = contents(demo.folder)
    assert contents(same) == original
    assert all(data != original[name] for name, data in contents(other).items())


def test_colour_alone_does_not_give_the_label(demo):
    # The best lookup table from colour to class, scored on the very pixels it was fitted to.
    colour = np.ravel_multi_index((demo.rgb.reshape(-1, 3) // 8).T, (32, 32, 32))
    truth = demo.labels.ravel()
    votes = np.zeros((32**3, len(CLASS_NAMES) + 1))
    np.add.at(votes, (colour, truth), 1)
    guess = votes.argmax(axis=1)[colour]
    iou = [((guess == c) & (truth == c)).sum() / ((guess == c) | (truth == c)).sum() for c in np.unique(truth)]
    assert np.mean(iou) < 0.3
