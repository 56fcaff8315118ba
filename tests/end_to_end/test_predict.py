import numpy as np
import pytest
from PIL import Image
from support import CARD, run_tiny

import bench


def test_masks_have_their_images_stem_and_size_and_nothing_else_is_overwritten(room, workspace):
    run = run_tiny("random").id
    photos = workspace / "photos"
    photos.mkdir()
    Image.open(room / "rgb/rgb_0.png").resize((101, 37)).save(photos / "wide.v2.JPG")
    Image.open(room / "rgb/rgb_0.png").resize((9, 20)).convert("LA").save(photos / "tall.png")
    (photos / "notes.txt").write_text("not an image")

    for _ in range(2):
        masks = bench.predict(run, photos, "masks")
    assert {mask.name: Image.open(mask).size for mask in masks} == {"wide.v2.png": (101, 37), "tall.png": (9, 20)}
    assert set(np.unique(Image.open(masks[0]))) <= {3, 5, 9, 12, 20, 40, 77}

    original = (photos / "tall.png").read_bytes()
    with pytest.raises(bench.BenchError, match="not an earlier prediction"):
        bench.predict(run, photos, photos)
    assert (photos / "tall.png").read_bytes() == original

    Image.new("RGB", (8, 8)).save(photos / "Tall.jpg")
    for arguments, message in [
        ((run, photos), "would both become"),
        ((run, "nowhere"), "does not exist"),
        ((run, room), "holds no images"),
        ((run, room / "depth"), "like a depth map"),
        (("zz", photos), "Unknown run"),
    ]:
        with pytest.raises(bench.BenchError, match=message):
            bench.predict(*arguments, "other")


def test_ids_above_255_are_written_in_16_bits(room, workspace):
    (workspace / "datasets/room.toml").write_text(CARD + '700 = "everything"')
    for path in room.glob("semantic_class/*"):
        ids = np.full((48, 64), 700, np.uint16)
        ids[0, :8] = 3
        Image.fromarray(ids).save(path)
    record = run_tiny("random", {"finetune.steps": 10})
    (mask,) = bench.predict(record.id, room / "rgb/rgb_0.png", "masks")
    assert np.median(Image.open(mask)) == 700
