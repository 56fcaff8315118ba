"""`bench data add` and `check`."""

import json
import shutil
import tomllib

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation
from sources import save
from support import SHARED_DATA, TINY, TINY_FLAGS, look, needs_real_data, open_target, paint, run_tiny, walk

import bench
from bench import BenchError
from bench.data.recording.class_lists import Entry, read_class_list

CLASSES = "3=west,5=east,9=ceiling,12=floor,20=south,40=north,77=pillar"
FRAMES = 30
# How each convention's camera axes lie in OpenCV's, as columns.
FROM_OPENCV = {
    "opencv": np.eye(3),
    "opengl": np.diag([1, -1, -1]),
    "ros": np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]]),
}


def wander():
    """With some pitch, so that no two conventions give the same motion."""
    poses = walk(FRAMES)
    poses[:, :3, :3] = (
        poses[:, :3, :3] @ Rotation.from_euler("x", 0.25 * np.sin(np.arange(FRAMES))[:, None]).as_matrix()
    )
    return poses


def record(folder, poses, units=1000, names=("rgb/{}.png", "depth/{}.png", "masks/{}.png"), stamps=None, every=2):
    for index, pose in enumerate(poses):
        depth, ids, points = look(pose, 48, 64)
        pictures = (paint(ids, points), np.rint(depth * units).astype(np.uint16), ids.astype(np.uint8))
        own = stamps[index] if stamps else [index + 1] * 3
        for name, stamp, pixels in list(zip(names, own, pictures, strict=True))[: 2 if index % every else 3]:
            save(Image.fromarray(pixels), folder / name.format(stamp))
    return folder


def assert_geometry_is(poses):
    geometry = open_target("lab").geometry(range(len(poses)), 48)
    np.testing.assert_allclose(geometry.poses[:, :3, :3], poses[:, :3, :3], atol=1e-4)
    np.testing.assert_allclose(geometry.poses[:, :3, 3], poses[:, :3, 3] - poses[0, :3, 3], atol=1e-4)
    np.testing.assert_allclose(geometry.depth[7], look(poses[7], 48, 64)[0], rtol=0.02)


@pytest.mark.parametrize(
    ("direction", "axes", "order", "units"),
    [
        ("camera-to-world", "opengl", "wxyz", 5000),
        ("world-to-camera", "opencv", "xyzw", 1000),
        ("camera-to-world", "ros", "xyzw", 256),
        ("world-to-camera", "opengl", None, 1700),
    ],
)
def test_the_convention_and_the_depth_scale_are_found(workspace, direction, axes, order, units):
    stored = wander()
    folder = record(workspace / "walk", stored, units)
    stored[:, :3, :3] = stored[:, :3, :3] @ FROM_OPENCV[axes]
    stored = np.linalg.inv(stored) if direction == "world-to-camera" else stored
    quaternions = np.roll(Rotation.from_matrix(stored[:, :3, :3]).as_quat(), order == "wxyz", axis=1)
    rows = np.hstack([stored[:, :3, 3], quaternions]) if order else stored.reshape(-1, 16)
    np.savetxt(folder / "poses.csv", rows, delimiter=",")
    options = tomllib.loads(bench.add_data("lab", folder, fov=90, classes=CLASSES).read_text())["options"]
    assert options["pose"] == {"direction": direction, "axes": axes} | ({"quaternion": order} if order else {})
    assert options["depth_units_per_metre"] == pytest.approx(units, rel=0.02) and options["folder"] == "walk"
    assert_geometry_is(wander())


def test_a_folder_becomes_a_leaderboard_in_three_commands(workspace, cli):
    poses = wander()
    folder = record(workspace / "walk", poses)
    poses[8, :3, 3] += 0.5
    np.save(folder / "trajectory.npy", poses)
    assert cli("data", "add", "lab", "walk", "--fov=90", "--classes", CLASSES).code == 0
    checked = cli("data", "check", "lab", "--json")
    found = json.loads(checked.out)
    assert (checked.code, found["labelled_frames"], found["geometry"]["bad_poses"]) == (0, 15, ["rgb/9.png"])
    assert Image.open(found["contact_sheet"]).width == 5 * 64

    swept = cli("sweep", "label-fraction", "--targets=lab", "--strategies=regconsist", "--device=cpu", *TINY_FLAGS)
    assert "Labelled frames: 3, 5, 10" in swept.err and "contradicts the other views: 1." in swept.err
    records = [json.loads(path.read_text()) for path in workspace.glob("results/*/record.json")]
    assert len({frame for record in records for frame in record["test_frames"]}) == 15

    card = workspace / "datasets/lab.toml"
    card.write_text(card.read_text().replace("opencv", "opengl"))
    assert cli("data", "check", "lab").code == 2
    assert "give --replace" in cli("data", "add", "lab", "walk").err


def test_labels_added_later_reuse_the_pretraining(workspace, cli):
    folder = record(workspace / "walk", wander())
    np.save(folder / "poses.npy", wander())
    (folder / "masks").rename(workspace / "later")
    bench.add_data("lab", folder, fov=90)
    assert "`bench pretrain` needs none" in cli("run", "--strategy=random", "--target=lab").err
    assert (
        "The loss went from"
        in cli("pretrain", "--strategy=regconsist", "--target=lab", "--device=cpu", *TINY_FLAGS).out
    )
    bench.add_data("lab", folder, fov=90, masks="later", classes=CLASSES, replace=True)
    assert run_tiny("regconsist", target="lab").pretraining.reused


def test_tum_streams_meet_by_time(workspace):
    poses, times = wander(), 1305031102.1 + np.arange(FRAMES) / 10
    stamps = [(f"{time:.6f}", f"{time + 0.011:.6f}", f"{time:.6f}") for time in times]
    folder = record(workspace / "walk", poses, 5000, stamps=stamps)
    for column, kind in enumerate(("rgb", "depth")):
        (folder / f"{kind}.txt").write_text(
            "# a comment\n" + "".join(f"{row[column]} {kind}/{row[column]}.png\n" for row in stamps)
        )
    rows = np.column_stack([times - 0.004, poses[:, :3, 3], Rotation.from_matrix(poses[:, :3, :3]).as_quat()])
    between = np.add(rows, (0.05, 1, 1, 1, 0, 0, 0, 0))
    np.savetxt(
        folder / "groundtruth.txt",
        np.stack([rows, between], 1).reshape(-1, 8),
        "%.6f",
        header="timestamp tx ty tz qx qy qz qw",
    )
    bench.add_data("lab", folder, fov=90, classes=CLASSES)
    assert_geometry_is(poses)


def test_seven_scenes_sequences_join_and_65535_is_no_depth(workspace):
    poses, stamps = wander(), [[f"seq-0{1 + index // 15}/frame-{index % 15:06}"] * 3 for index in range(FRAMES)]
    folder = record(workspace / "chess", poses, names=("{}.color.png", "{}.depth.png", "{}.label.png"), stamps=stamps)
    for (stem, *_), pose in zip(stamps, poses, strict=True):
        np.savetxt(folder / f"{stem}.pose.txt", pose, delimiter="\t")
    Image.fromarray(np.full((48, 64), 65535, np.uint16)).save(folder / "seq-01/frame-000003.depth.png")
    bench.add_data("lab", folder, fov=90, classes=CLASSES)
    assert_geometry_is(poses)
    assert not open_target("lab").geometry([3], 48).depth.any()


def test_unclear_evidence_is_asked_about_and_wrong_geometry_is_refused(workspace):
    turning = wander()
    turning[:, :3, 3] = 0
    folder = record(workspace / "walk", turning)
    np.save(folder / "poses.npy", turning)
    with pytest.raises(BenchError, match=r"does not show.*--depth-scale"):
        bench.add_data("lab", folder, fov=90, classes=CLASSES)
    bench.add_data(
        "lab", folder, fov=90, classes=CLASSES, choose=lambda all: ["scale 1000 " in one for one in all].index(True)
    )
    assert_geometry_is(turning)
    for message, fov, poses in (
        ("near 8", 70, turning),
        ("No reading", 90, turning[np.random.default_rng(0).permutation(FRAMES)]),
        ("29 poses for 30", 90, turning[1:]),
    ):
        np.save(folder / "poses.npy", poses)
        with pytest.raises(BenchError, match=message):
            bench.add_data("other", folder, fov=fov, classes=CLASSES)
    assert not (workspace / "datasets/other.toml").exists()


@pytest.mark.parametrize(
    ("name", "mask", "hints", "message"),
    [
        ("1.jpg", Image.new("L", (8, 6), 1), {}, r"1\.jpg is a JPEG"),
        ("1.png", Image.new("L", (4, 3), 1), {}, r"1\.png is 4 x 3, but IMG_1\.JPG is 8 x 6"),
        ("7.png", Image.new("L", (8, 6), 1), {}, r"7\.png has labels for no image"),
        ("1.png", Image.new("RGB", (8, 6), "red"), {}, r"1\.png has colours"),
        ("1.png", Image.new("L", (8, 6), 0), {}, "may be a class or mean unlabelled"),
        ("1.png", Image.new("L", (8, 6), 255), {"classes": "1=a,2=b"}, "0=floor,255=obstacle"),
        ("1.png", Image.fromarray(255 * np.eye(6, 8, dtype=np.uint8)), {"classes": "background,cat"}, "0=floor,255="),
        ("1.png", Image.new("L", (8, 6), 1), {"classes": "a,b,c"}, "--first-id"),
        (
            "1.png",
            Image.fromarray(np.arange(48, dtype=np.uint8).reshape(6, 8)),
            {"classes": "1=a"},
            r"1\.png holds the id 2",
        ),
    ],
)
def test_masks_that_could_be_misread_are_refused_by_name(photos, name, mask, hints, message):
    save(mask, photos / "labels" / name)
    with pytest.raises(BenchError, match=message):
        bench.add_data("lab", photos, **hints)


@pytest.mark.parametrize(
    "text",
    [
        "id,name\n1,wall\n4,tv stand",
        "\ufeffMy classes\r\n\r\nName;ID;Note\r\nwall;1;big\r\n;;\r\ntv stand;4;",
        "1 wall\n4 tv stand\n",
        "wall: 1\ntv stand: 4",
        '"1"\t"wall"\n"4.0"\t"tv stand"',
    ],
)
def test_class_lists_as_people_save_them(workspace, text):
    (workspace / "classes.csv").write_text(text, newline="")
    assert read_class_list(workspace / "classes.csv") == [Entry("wall", 1), Entry("tv stand", 4)]


def test_another_target_is_scored_by_class_name_from_the_stored_model(room, workspace, cli):
    folder = record(workspace / "walk", wander()[1::3])
    for path in folder.glob("masks/*"):
        Image.fromarray(np.array(Image.open(path)) + 100).save(path)
    shutil.rmtree(folder / "depth")
    bench.add_data("lab", folder, classes="103=WEST,105=east,109=ceiling,112=floor,120=south,140=north,177=post")
    plain = run_tiny("random")
    both = run_tiny("random", also_test="lab")
    assert (both.metrics, both.seconds.finetune, both.also_tested["lab"].frames) == (plain.metrics, 0, 5)

    masks = sorted(folder.glob("masks/*"))
    predicted = bench.predict(both.id, [folder / "rgb" / mask.name for mask in masks], "out")
    truth, guess = (np.array([np.array(Image.open(path)) for path in paths]) for paths in (masks, predicted))
    accuracy = 100 * np.mean((truth == guess + 100) & (guess != 77))
    assert both.also_tested["lab"].metrics.pixel_accuracy == pytest.approx(accuracy)
    board = bench.leaderboard()
    assert board[["tested_on", "n"]].to_numpy().tolist() == [["", 1], ["lab", 1]] and board["comparison_key"].is_unique
    assert "scored on 5 frames of lab" in cli("leaderboard").out
    with pytest.raises(BenchError, match="is also a frame of room"):
        run_tiny("random", also_test="room")


@needs_real_data
def test_the_real_recording_imports_from_its_field_of_view_and_names_and_its_first_frame_is_flagged(real_data):
    card = bench.add_data("recording", SHARED_DATA / "recording", fov=90, classes="replica")
    options = tomllib.loads(card.read_text())["options"]
    assert (options["pose"]["axes"], options["pose"]["quaternion"], options["depth_units_per_metre"]) == (
        "opengl",
        "wxyz",
        25.5,
    )
    geometry = bench.check_data("recording")["geometry"]
    assert geometry["bad_poses"] == ("rgb/1.jpg",) and geometry["reprojection_error_mm"] == pytest.approx(12, abs=2)


@needs_real_data
def test_a_real_kinect_pretrains():
    bench.add_data("kinect", SHARED_DATA / "7scenes")
    weights = bench.pretrain("regconsist", "kinect", preset="smoke", settings=TINY)
    assert weights.origin == "regconsist on 30 frames" and min(weights.training.curves["covisible_share"]) > 0


def test_the_check_says_how_much_of_the_test_views_the_labelled_ones_see(room):
    frames = bench.plan("random", "room", preset="smoke", settings=TINY)
    (labelled,), test = (
        [int(name[:-4].rpartition("_")[2]) for name in frames[key]] for key in ("labelled_frames", "test_frames")
    )
    poses, seen = walk(20), []
    for frame in test:
        points = (look(poses[frame], 48, 64)[2] - poses[labelled, :3, 3]) @ poses[labelled, :3, :3]
        rays = points / points[..., 2:]
        in_view = (points[..., 2] > 0) & (abs(rays[..., 0]) < 1) & (abs(rays[..., 1]) < 0.75)
        seen.append(in_view & np.isclose(look(poses[labelled], 48, 64, rays)[0], points[..., 2]))
    reported = bench.check_data("room")["geometry"]["test_seen_by_labelled_percent"]
    assert reported == pytest.approx(100 * np.mean(seen), abs=3) and reported > 10
