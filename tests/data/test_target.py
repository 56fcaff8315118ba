import shutil

import numpy as np
import pytest
from PIL import Image
from sources import save
from support import CARD, look, needs_real_data, open_target, walk, write_sequence

import bench
from bench import BenchError
from bench.data.images import read_mask, working_shape


def test_frames_follow_their_numbers_and_meet_their_own_poses(room):
    Image.new("RGB", (64, 48)).save(room / "semantic_class/vis_sem_class_0.png")
    (room / "rgb/rgb_7.png").unlink()
    (room / "rgb/rgb_8.png").rename(room / "rgb/RGB_008.PNG")
    numbers = [number for number in range(20) if number != 7]
    target = open_target()
    geometry, poses = target.geometry(range(19), 48), walk(20)[numbers]

    assert target.frame_names([9]) == ("studio/Sequence_1/rgb/rgb_10.png",)
    np.testing.assert_allclose(geometry.poses[:, :3, :3], poses[:, :3, :3], atol=1e-6)
    np.testing.assert_allclose(geometry.depth, [look(pose, 48, 64)[0] for pose in poses], atol=1e-3)
    np.testing.assert_allclose(geometry.intrinsics[0], [32 / 64, 32 / 48, 0.5, 0.5])
    assert np.array_equal(np.array(target.card.class_ids)[target.mask(9)[2:]], look(poses[9], 48, 64)[1][2:])
    assert (target.mask(9)[:2] == -1).all()


def test_map_coordinates_keep_their_millimetres(room):
    poses = walk(20)
    poses[:, :3, 3] += 5_000_000
    np.savetxt(room / "traj_w_c.txt", poses.reshape(-1, 16))
    steps = np.diff(open_target().geometry(range(20), 32).poses[:, :3, 3], axis=0)
    np.testing.assert_allclose(steps, np.diff(poses[:, :3, 3], axis=0), atol=1e-5)


@pytest.mark.parametrize("encoding", ["palette", "16-bit"])
def test_masks_are_read_as_stored(room, encoding):
    expected = open_target().mask(0)
    path = room / "semantic_class/semantic_class_0.png"
    ids = np.array(Image.open(path))
    image = Image.fromarray(ids.astype(np.uint16) if encoding == "16-bit" else ids)
    if encoding == "palette":
        image.putpalette(np.random.default_rng(0).integers(256, size=768).tolist())
    image.save(path)
    assert np.array_equal(open_target().mask(0), expected)


def test_an_image_is_turned_upright_by_its_exif_tag(room):
    expected = open_target().images(48)
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(expected[3])).save(room / "rgb/rgb_3.png", exif=exif)
    assert np.array_equal(open_target().images(48), expected)


@pytest.mark.parametrize("colours", [4, 16])
def test_a_palette_of_few_bits_keeps_its_indices(workspace, colours):
    ids = np.random.default_rng(0).integers(colours, size=(5, 7), dtype=np.uint8)
    image = Image.fromarray(ids)
    image.putpalette(list(range(255, 255 - 3 * colours, -1)))
    image.save(workspace / "mask.png")
    assert 2 ** (workspace / "mask.png").read_bytes()[24] == colours
    assert np.array_equal(read_mask(workspace / "mask.png"), ids)


def test_depth_that_a_tag_would_leave_upside_down_is_refused(room):
    exif = Image.Exif()
    exif[0x0112] = 3
    expected = open_target().geometry(range(20), 48).depth
    Image.open(room / "rgb/rgb_3.png").rotate(180).save(room / "rgb/rgb_3.png", exif=exif)
    with pytest.raises(BenchError, match=r"EXIF tag turns .*rgb_3\.png but not depth_3\.png"):
        open_target().geometry(range(20), 48)
    Image.open(room / "depth/depth_3.png").rotate(180).save(room / "depth/depth_3.png", exif=exif)
    assert np.array_equal(open_target().geometry(range(20), 48).depth, expected)


def test_a_mask_drawn_on_the_stored_pixels_of_a_turned_image_names_the_tag(photos):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (8, 6)).save(photos / "Images/IMG_1.JPG", exif=exif)
    save(Image.new("L", (8, 6), 1), photos / "masks/1.png")
    with pytest.raises(BenchError, match="EXIF tag turns it"):
        bench.add_data("lab", photos)


def test_scenes_are_chosen_by_name_by_default_or_not_at_all(room, workspace):
    write_sequence(workspace / "data/room/office_0/imap/00", count=3)
    shutil.copytree(room, room.with_name("Sequence_2"))
    assert open_target("room:office_0").files.scene == "office_0/imap/00"
    assert open_target("room:studio").files.scene == "studio/Sequence_1"
    assert open_target("room:studio/Sequence_2").files.scene == "studio/Sequence_2"
    with pytest.raises(BenchError, match="several scenes"):
        open_target()
    with pytest.raises(BenchError, match="Did you mean 'office_0'"):
        open_target("room:office")
    (workspace / "datasets/room.toml").write_text('default_scene = "studio"' + CARD)
    assert open_target().files.scene == "studio/Sequence_1"


def test_a_changed_file_is_decoded_again(room):
    open_target().images(32)
    Image.new("RGB", (64, 48), "red").save(room / "rgb/rgb_5.png")
    assert (open_target().images(32)[5] == (255, 0, 0)).all()


def test_the_working_shape_keeps_the_aspect_ratio_on_the_stride():
    assert working_shape((680, 1200), 256) == (256, 448)
    assert working_shape((640, 480), 96) == (128, 96)


@pytest.mark.parametrize("card", ["demo", "procedural"])
def test_the_card_names_the_generators_classes(card):
    from bench.core.card import load_card
    from bench.core.workspace import Workspace
    from bench.scenes.classes import CLASS_NAMES

    assert load_card(card, Workspace.current()).classes == dict(enumerate(CLASS_NAMES, start=1))


@needs_real_data
def test_the_real_replica_frames_load_with_replicas_own_class_names(real_data):
    import json

    target = open_target("replica")
    assert len(target) == 275
    assert np.count_nonzero(target.class_pixels.sum(0)) == 42
    published = json.loads((target.files.root / "apartment_0/info_semantic.json").read_text())["classes"]
    assert target.card.classes == {entry["id"]: entry["name"] for entry in published}
