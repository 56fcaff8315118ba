"""Carried labels, chosen frames and suggestions, against the ray-cast room's own truth."""

import json
import shutil
import zipfile

import numpy as np
import pytest
import torch
from PIL import Image
from support import open_target, plan_tiny, run_tiny, sweep_tiny, write_sequence

import bench
from bench.data.carrying import Carrier
from bench.geometry.coverage import greedy_order
from bench.models.devices import CPU
from bench.models.weights import load_tensors


def model_of(record, workspace):
    tensors = load_tensors(workspace / "results" / record.id / "model.safetensors")[0]
    for folder in ("results", "cache"):
        shutil.rmtree(workspace / folder)
    return tensors


def carried_share_and_accuracy():
    target, labelled = open_target(), [0, 4, 8, 12, 16]
    carried, truth = Carrier(target, labelled, range(20), CPU).training_labels(48), target.labels(range(20), 48)
    assert np.array_equal(carried[labelled], truth[labelled])
    carried, truth = (np.delete(labels, labelled, 0) for labels in (carried, truth))
    both = (carried >= 0) & (truth >= 0)
    return both.mean(), (carried == truth)[both].mean(), (truth[both & (carried == 6)] == 6).mean()


def test_labels_land_on_their_own_surfaces_even_through_a_noisy_sensor(room):
    share, accuracy, on_the_pillar = carried_share_and_accuracy()
    assert share > 0.8 and accuracy > 0.985 and on_the_pillar > 0.98
    random = np.random.default_rng(0)
    for path in room.glob("depth/*"):
        depth = np.array(Image.open(path)) * random.normal(1, 0.01, (48, 64)) * (random.random((48, 64)) > 0.05)
        Image.fromarray(depth.astype(np.uint16)).save(path)
    share, accuracy, on_the_pillar = carried_share_and_accuracy()
    assert share > 0.7 and accuracy > 0.98 and on_the_pillar > 0.97


@pytest.mark.parametrize("split", ["frames", "blocks"])
def test_training_reads_no_other_label_and_nothing_of_a_held_out_frame(room, workspace, split):
    options = {"split": split, "propagate": True, "choose": "coverage"}
    plan = plan_tiny("regconsist", **options)
    first = run_tiny("regconsist", **options)
    honest = model_of(first, workspace)

    for frame in set(range(20)) - set(plan.split.labelled):
        Image.new("L", (64, 48), 99).save(room / f"semantic_class/semantic_class_{frame}.png")
    poses = np.loadtxt(room / "traj_w_c.txt")
    for frame in set(range(20)) - set(plan.split.unlabelled):
        Image.new("RGB", (64, 48), "red").save(room / f"rgb/rgb_{frame}.png")
        (room / f"depth/depth_{frame}.png").write_text("unreadable")
        poses[frame] = np.nan
    np.savetxt(room / "traj_w_c.txt", poses)
    poisoned = run_tiny("regconsist", **options)
    assert poisoned.labelled_frames == first.labelled_frames and poisoned.metrics.miou == 0
    torch.testing.assert_close(model_of(poisoned, workspace), honest, rtol=0, atol=0)
    assert first.trained_on_test_images == (split == "frames") and first.carried_percent > 50


def test_each_protocol_has_its_own_table_and_the_warp_is_listed(room, cli):
    for options in ({}, {"propagate": True}, {"propagate": True, "choose": "coverage"}):
        sweep_tiny("random", counts=[4], **options)
    board = bench.leaderboard().set_index(["propagate", "choose", "strategy"])
    assert board["comparison_key"].nunique() == 3 and len(board) == 5
    assert board["miou"][True, "coverage", "warp"] > board["miou"][True, "random", "warp"] + 5 > 45
    shown = cli("leaderboard").out
    assert shown.count("This is not the papers' protocol") == shown.count("fine-tuned on the test images") == 2
    warp = board["runs"][True, "random", "warp"][0]
    assert "trains no network" in cli("predict", warp, room / "rgb", "--out=masks").err


@pytest.mark.parametrize("seed", range(10))
def test_the_lazy_order_is_the_plain_greedy_one(seed):
    quality = torch.rand(12, 40, generator=torch.Generator().manual_seed(seed)) ** 4
    taken = [3]
    while len(taken) < 6:
        taken.append(max(set(range(12)) - set(taken), key=lambda row: quality[[*taken, row]].amax(0).sum()))
    order = greedy_order(quality, [3])
    assert order[:5] == taken[1:] and sorted([3, *order]) == list(range(12))


@pytest.fixture
def lab(workspace):
    """The room, with labels on its first three frames."""
    write_sequence(workspace / "walk")
    for frame in range(3, 20):
        (workspace / f"walk/semantic_class/semantic_class_{frame}.png").unlink()
    bench.add_data("lab", "walk", fov=90, classes="3=west,5=east,9=ceiling,12=floor,20=south,40=north,77=pillar")
    return workspace / "walk"


def test_suggestions_look_elsewhere_and_come_back_through_cvats_format(lab, workspace, cli):
    made = json.loads(cli("suggest", "--target=lab", "-n", 2, "--out=next", "--json").out)
    assert all(5 <= int(frame[8:-4]) <= 17 for frame in made["frames"]) and made["masks_from"] == ["carried labels"]
    assert len(list(workspace.glob("next/images/*"))) == 5

    record = run_tiny("random", target="lab", label_count=2)
    assert bench.suggest("lab", 2, out="next")["masks_from"] == ["carried labels", f"run {record.id}"]
    zipfile.ZipFile(workspace / "next/masks.zip").extractall(workspace / "export")
    bench.add_data("again", lab, fov=90, masks="export/SegmentationClass", classes="export/labelmap.txt")
    before, after = open_target("lab"), open_target("again")
    assert len(after.annotated) == 5
    names = [np.array([*target.card.class_names, "void"])[target.mask(1)] for target in (before, after)]
    assert np.array_equal(*names)
    assert "other files" in cli("suggest", "--target=lab", "-n", 2, "--out=walk").err
    bench.add_data("copies", "next")
    assert "would be lost" in cli("suggest", "--target=copies", "-n", 2, "--out=next").err
    assert len(list(workspace.glob("next/images/*"))) == 5


def test_without_geometry_each_look_gets_a_frame(workspace):
    (workspace / "photos").mkdir()
    random = np.random.default_rng(0)
    looks = [np.indices((64, 64))[0] // 4 % 2, np.indices((64, 64)).sum(0) // 16 % 2, np.zeros((64, 64))]
    for number in range(12):
        pixels = 200 * looks[max(0, number - 9)] + random.integers(9, size=(64, 64))
        Image.fromarray(pixels.astype(np.uint8)).save(workspace / f"photos/{number}.png")
    bench.add_data("photos", "photos")
    made = bench.suggest("photos", 3)
    assert made["chosen_by"] == "feature diversity" and {"10.png", "11.png"} < set(made["frames"])
