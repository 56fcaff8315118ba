"""Each public dataset, from the layout that its makers publish."""

import layouts
import numpy as np
import pytest
import sources
from scipy.io import savemat
from support import needs_real_data, open_target, run_tiny, walk

import bench
from bench import BenchError
from bench.core.card import load_card
from bench.core.workspace import Workspace
from bench.data.splits import split_frames


@pytest.fixture
def data(workspace):
    return workspace / "data"


def override(workspace, name, *changes):
    """The built-in card, with other values."""
    from bench.core.catalogue import entries

    text = entries("datasets", Workspace.current())[name].read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (workspace / "datasets").mkdir(exist_ok=True)
    (workspace / f"datasets/{name}.toml").write_text(text)


def names_in(target, frame):
    """From left to right, along the top."""
    return [[*target.card.class_names, None][index] for index in dict.fromkeys(target.mask(frame)[0].tolist())]


def heights_by_class(target):
    """The height above the camera of every labelled pixel."""
    geometry, found = target.geometry(range(len(target)), 32), {}
    rows, columns = (np.mgrid[:32, :32] + 0.5) / 16 - 1
    for frame, (depth, pose) in enumerate(zip(geometry.depth, geometry.poses, strict=True)):
        heights = np.stack([columns * depth, rows * depth, depth], -1) @ pose[2, :3]
        for index, name in enumerate(target.card.class_names):
            found.setdefault(name, []).extend(heights[target.mask(frame) == index])
    return {name: np.array(heights) for name, heights in found.items() if heights}


def test_replicas_mesh_is_rendered_on_both_storeys_with_classes_and_not_instances(workspace, data):
    override(workspace, "replica", ("size = 256", "size = 32"), ("views = 320", "views = 40"))
    layouts.write_replica(data / "replica/apartment_0")
    target = open_target("replica")
    heights, geometry = heights_by_class(target), target.geometry(range(40), 32)
    assert heights.keys() == {"floor", "wall", "window"} and target.card.expected_frames == 0
    np.testing.assert_allclose(heights["floor"], -1.2, atol=0.01)
    np.testing.assert_allclose(geometry.poses[:, 2, 3], [0] * 20 + [2.9] * 20, atol=1e-4)
    # Below, the ceiling is there but void. Above, rays leave the house.
    void = np.stack([target.mask(frame) for frame in range(40)]) == -1
    assert void[:20].any() and geometry.depth[:20].all()
    assert void[20:].any() and np.array_equal(void[20:], geometry.depth[20:] == 0)
    assert (np.median(target.images(32)[target.labels(range(40), 32) == 39], axis=0) == (50, 10, 200)).all()
    assert bench.check_data("replica")["geometry"]["contradiction_percent"] < 1
    assert set(heights_by_class(open_target("replica-ade20k"))) == {"floor", "wall", "windowpane"}

    mesh = data / "replica/apartment_0/habitat/mesh_semantic.ply"
    mesh.write_bytes(mesh.read_bytes()[:-5])
    with pytest.raises(BenchError, match=r"mesh_semantic\.ply.*ends too soon"):
        open_target("replica")


def test_hm3d_reads_the_label_at_each_hits_own_texel(workspace, data):
    override(workspace, "hm3d", ("size = 256", "size = 32"), ("views = 600", "views = 20"))
    layouts.write_hm3d(data / "hm3d/val")
    target = open_target("hm3d:00820")
    assert target.card.class_names == ["floor", "picture, framed", "wall"]
    heights = heights_by_class(target)
    assert heights["wall"].max() < -0.19 and heights["picture, framed"].min() > -0.21
    assert 0.75 < heights["picture, framed"].max() < 0.81
    assert (np.median(target.images(32)[target.labels(range(20), 32) == 1], axis=0) == (200, 0, 0)).all()
    assert run_tiny("regconsist", target="hm3d").dataset.scene == "00820-mL8ThkuaVTM"


def test_avd_poses_are_matched_by_name_inverted_and_scaled(workspace, data):
    override(workspace, "avd", ("[1070, 1069.126, 927.269, 545.76]", "[32, 32, 31.5, 23.5]"))
    layouts.write_avd(data / "avd")
    target = open_target("avd")
    expected = walk(20)
    expected[:, :3, 3] -= expected[0, :3, 3].copy()
    expected[5] = np.nan
    np.testing.assert_allclose(target.geometry(range(20), 48).poses, expected, atol=1e-5)
    assert target.annotated == list(range(1, 20, 2)) and names_in(target, 5) == [None, "wall", "objects-other"]
    assert names_in(open_target("avd-ade20k"), 5) == [None, "wall"]
    record = run_tiny("regconsist", target="avd", label_count=None)
    assert (record.split, len(record.labelled_frames), len(record.test_frames)) == ("hard", 6, 4)
    assert not record.pretraining.saw_test_images


def test_cityscapes_scores_its_validation_frames(data):
    layouts.write_cityscapes(data / "cityscapes")
    assert names_in(open_target("cityscapes"), 0) == ["road", None, "bicycle"]
    record = run_tiny("random", target="cityscapes", label_count=2)
    assert [frame.split("/")[-2] for frame in record.labelled_frames + record.test_frames] == [
        "aachen",
        "ulm",
        "lindau",
    ]


def test_sunrgbd_takes_the_toolboxs_labels_at_each_frames_own_size(data):
    layouts.write_sunrgbd(data / "sunrgbd")
    target = open_target("sunrgbd")
    assert [names_in(target, frame) for frame in (0, 2)] == [["wall", None, "bag"], ["cabinet", None, "bag"]]
    record = run_tiny("random", target="sunrgbd", label_count=2)
    assert record.test_frames == ("SUNRGBD/kv1/NYUdata/NYU0001/image/a.jpg",)
    with pytest.raises(BenchError, match="needs depth and camera poses"):
        run_tiny(target="sunrgbd", label_count=2)


def test_the_sunrgbd_repack_pairs_training_image_n_with_label_n_plus_5050(data):
    layouts.write_sunrgbd_repack(data / "sunrgbd")
    target = open_target("sunrgbd")
    assert {part: [names_in(target, frame)[0] for frame in frames] for part, frames in target.files.parts.items()} == {
        "train": ["bed", "bed"],
        "test": ["chair", "chair"],
    }


def test_robotathome_turns_and_trims_its_bitmasks(data):
    layouts.write_robotathome(data / "robotathome")
    target = open_target("robotathome")
    expected = np.full((320, 240), -1)
    expected[:160], expected[:50, :50] = (target.card.class_names.index(name) for name in ("wall", "pillow"))
    assert np.array_equal(target.mask(3), expected)
    assert (len(target), len(open_target("robotathome:alma"))) == (10, 9)
    assert run_tiny("random", target="robotathome").split == "70-10-20"


def test_a_scenenet_trajectory_has_z_depth_and_midpoint_poses(data):
    layouts.write_scenenet_walk(data / "scenenet")
    found = bench.check_data("scenenet")
    assert found["dataset"] == "scenenet:val/0/223" and found["geometry"]["reprojection_error_mm"] < 5
    assert names_in(open_target("scenenet"), 0) == [None, "chair"]


def test_gta5_as_a_target_leaves_out_a_misfit_and_reads_the_official_split(data):
    sources.write_gta5(data / "gta5")
    with pytest.raises(BenchError, match="use --split 70-10-20"):
        run_tiny("random", target="gta5")
    savemat(data / "gta5/split.mat", {"trainIds": [[2], [3], [4]], "valIds": [[9]], "testIds": [[1]]})
    split = split_frames(None, open_target("gta5").layout, "100%", None, 0)
    assert (split.labelled, split.unlabelled, split.test) == ([1], [1, 2], [0])


def test_every_card_says_where_its_data_comes_from_and_under_what_terms():
    for item in bench.available("datasets"):
        card = load_card(item["name"], Workspace.current())
        assert card.licence and (item["ready"] or (card.citation and card.how_to_get))


@needs_real_data
@pytest.mark.parametrize(
    ("name", "frames", "commonest"),
    [("camvid", 701, {"road", "building", "sky"}), ("ade20k", 4, {"sky", "building"}), ("gta5", 1, {"road"})],
)
def test_real_files_show_the_right_classes(real_data, name, frames, commonest):
    target = open_target(name)
    order = np.argsort(-target.class_pixels.sum(0))[:4]
    assert len(target) == frames and commonest < {target.card.class_names[index] for index in order}
    if name == "camvid":
        voids = {part: target.void_percent(members) for part, members in target.files.parts.items()}
        assert voids == pytest.approx({"train": 3.95, "val": 1.70, "test": 3.83}, abs=0.01)
