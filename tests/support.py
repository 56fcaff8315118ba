"""Small scenes and shortcuts that many tests share. The room is ray-cast here, apart from the product's renderer."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
needs_real_data = pytest.mark.skipif(not SHARED_DATA.is_dir(), reason="the real frames in ../shared/data are absent")

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

ROOM = np.array([[-3.0, -1.4, -2.5], [3.0, 1.2, 2.5]])
PILLAR = np.array([[1.2, -1.4, 0.9], [1.8, 1.2, 1.5]])
# Ids with gaps, so that confusing an id with an index shows.
FACE_IDS = np.array([3, 5, 9, 12, 20, 40])
PILLAR_ID = 77
SEQUENCE = "room/studio/Sequence_1"
CARD = """
reader = "semantic-nerf"
void = [0]
[classes]
3 = "west"
5 = "east"
9 = "ceiling"
12 = "floor"
20 = "south"
40 = "north"
77 = "pillar"
99 = "never seen"
"""
# A whole run of this takes a fraction of a second.
TINY = {"size": 32, "pretrain.crop": 32, "pretrain.steps": 3, "pretrain.batch": 2, "finetune.steps": 3}
TINY["model"] = "deeplabv3plus-test_resnet"
TINY_FLAGS = ["--preset", "smoke", *(part for item in TINY.items() for part in ("--set", "{}={}".format(*item)))]


def vectors(name):
    return {key: torch.tensor(values) for key, values in np.load(Path(__file__).parent / f"vectors/{name}.npz").items()}


def walk(count):
    """Camera-to-world poses that circle inside the room while turning."""
    poses = np.tile(np.eye(4), (count, 1, 1))
    for index, angle in enumerate(np.linspace(0, 2 * np.pi, count, endpoint=False)):
        cos, sin = np.cos(angle), np.sin(angle)
        poses[index, :3, :3] = [[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]
        poses[index, :3, 3] = [0.6 * np.sin(3 * angle), 0.1 * cos, 0.5 * np.cos(2 * angle)]
    return poses


def look(pose, height, width, rays=None):
    """The z-depth, label ids and world points that a 90 degree camera, or one with these `rays`, sees."""
    if rays is None:
        rows, columns = np.mgrid[:height, :width] + 0.5
        rays = np.stack([(2 * columns - width) / width, (2 * rows - height) / width, np.ones_like(rows)], -1)
    rays, origin = rays @ pose[:3, :3].T, pose[:3, 3]
    with np.errstate(divide="ignore"):
        exits = ((ROOM[:, None, None] - origin) / rays).max(0)
        slabs = (PILLAR[:, None, None] - origin) / rays
    axis = exits.argmin(-1)
    face = 2 * axis + (np.take_along_axis(rays, axis[..., None], -1)[..., 0] > 0)
    enter, leave = slabs.min(0).max(-1), slabs.max(0).min(-1)
    blocked = (enter < leave) & (enter > 0)
    depth = np.where(blocked, enter, exits.min(-1))
    return depth, np.where(blocked, PILLAR_ID, FACE_IDS[face]), origin + rays * depth[..., None]


def paint(ids, points):
    palette = np.random.default_rng(0).uniform(60, 200, (100, 3))
    return (palette[ids] + 45 * np.sign(np.sin(2 * points + 0.3))).astype(np.uint8)


def write_sequence(folder, count=20, height=48, width=64):
    for kind in ("rgb", "depth", "semantic_class"):
        (folder / kind).mkdir(parents=True)
    poses = walk(count)
    for index, pose in enumerate(poses):
        depth, ids, points = look(pose, height, width)
        Image.fromarray(paint(ids, points)).save(folder / f"rgb/rgb_{index}.png")
        Image.fromarray(np.rint(depth * 1000).astype(np.uint16)).save(folder / f"depth/depth_{index}.png")
        ids[:2] = 0
        Image.fromarray(ids.astype(np.uint8)).save(folder / f"semantic_class/semantic_class_{index}.png")
    np.savetxt(folder / "traj_w_c.txt", poses.reshape(-1, 16))


def open_target(name="room"):
    from bench.core.progress import Reporter
    from bench.core.workspace import Workspace
    from bench.data import target
    from bench.store.cache import Cache

    workspace = Workspace.current()
    return target.open_target(name, workspace, Cache(workspace.cache, Reporter()))


def run_tiny(strategy="regconsist", settings=None, target="room", **options):
    import bench

    options = {"preset": "smoke", "label_count": 4, "device": "cpu"} | options
    return bench.run(strategy, target, settings=TINY | (settings or {}), **options)


def plan_tiny(strategy="regconsist", settings=None, target="room", **options):
    from bench.core.progress import Reporter
    from bench.core.workspace import Workspace
    from bench.runner.planner import Planner
    from bench.runner.spec import RunSpec

    options = {"preset": "smoke", "label_count": 4, "device": "cpu"} | options
    spec = RunSpec(strategy=strategy, target=target, settings=TINY | (settings or {}), **options)
    return Planner(Workspace.current(), Reporter()).plan(spec)


def pretraining_objective(strategy="regconsist", settings=None, **options):
    """The objective that a run would train, and its settings."""
    from bench.runner.stages import Stages

    plan = plan_tiny(strategy, settings, **options)
    return Stages(plan).start_method(plan.pretraining), plan.strategy.settings.pretrain


def sweep_tiny(strategies="random,regconsist", settings=None, **options):
    import bench

    options = {"preset": "smoke", "counts": [3, 6], "seeds": 2, "device": "cpu"} | options
    return bench.sweep(strategies, "room", settings=TINY | (settings or {}), **options)


def stored_records(results):
    """Each record by id, without what depends on the clock or on what was already cached."""
    volatile = {"created", "seconds", "reused"}

    def settled(pairs):
        return {key: value for key, value in pairs if key not in volatile}

    files = Path(results).glob("*/record.json")
    return {file.parent.name: json.loads(file.read_text(), object_pairs_hook=settled) for file in files}
