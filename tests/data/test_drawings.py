"""The exports of annotation tools."""

import json

import numpy as np
import pytest
from PIL import Image
from sources import save
from support import open_target

import bench
from bench import BenchError

# What label-studio-sdk 2.1.6's mask2rle gives for an 8 x 6 image: opaque in [0:2, 0:3], and faint at [0, 3].
BRUSH = [0, 0, 0, 192, 57, 27, 253, 191, 248, 202, 47, 128, 91, 255, 210, 96, 0]
SIZE = {"original_width": 8, "original_height": 6}
CAT = {"type": "brushlabels", "id": "c", **SIZE, "value": {"format": "rle", "rle": BRUSH, "brushlabels": ["Cat"]}}
# Turned a quarter about its top-left corner, it covers [1:5, 2:6].
TURNED = {"x": 75, "y": 100 / 6, "width": 50, "height": 400 / 6, "rotation": 90}
DOORS = {
    "rectangle": [{"type": "rectanglelabels", **SIZE, "value": TURNED | {"rectanglelabels": ["door"]}}],
    "polygon labelled apart": [
        {"type": kind, "id": "d", **SIZE, "value": {"points": [[25, 17], [75, 17], [75, 83], [25, 83]], **more}}
        for kind, more in (("polygon", {}), ("labels", {"labels": ["door"]}))
    ],
}


@pytest.fixture
def expected():
    names = np.full((6, 8), "background")
    names[1:5, 2:6], names[0:2, 0:3] = "door", "cat"
    return names


def mask_names(frame):
    target = open_target("lab")
    return np.array([*target.card.class_names, "-"])[target.mask(frame)]


def task(image, *results, **more):
    return {"id": 7, "annotations": [{"result": result, **more} for result in results], "data": {"image": image}}


@pytest.mark.parametrize("door", DOORS.values(), ids=DOORS)
@pytest.mark.parametrize("address", ["/data/upload/3/1a2b3c4d-IMG_10.JPG", "/data/local-files/?d=my%20lab/IMG_10.JPG"])
def test_label_studios_tasks_meet_their_images_by_name_and_not_by_id(photos, expected, door, address):
    point = {"type": "keypointlabels", **SIZE, "value": {"x": 1, "y": 1, "width": 1, "keypointlabels": ["eye"]}}
    tasks = [
        task("IMG_1.JPG") | {"predictions": [{"result": [CAT]}]},
        task(address, [*door, CAT, point, {"type": "choices", "value": {"choices": ["sharp"]}}]),
        task("IMG_2.JPG", [CAT], was_cancelled=True),
    ]
    (photos / "project-3-at-2027-01-02.json").write_text(json.dumps(tasks))
    bench.add_data("lab", photos)
    assert open_target("lab").annotated == [2] and np.array_equal(mask_names(2), expected)


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([task("IMG_1.JPG", [CAT], [CAT])], "2 annotations of IMG_1.JPG"),
        ([task("a/IMG_1.JPG", [CAT]), task("b/IMG_1.JPG", [CAT])], "twice"),
        ([task("IMG_3.JPG", [CAT])], "IMG_3.JPG, which is not among"),
        ([task("IMG_1.JPG", [CAT | {"original_width": 9}])], "not the size of its image"),
        ([task("IMG_1.JPG", [CAT | {"value": CAT["value"] | {"rle": BRUSH[:-4]}}])], "cut short"),
        ([task("IMG_1.JPG", [CAT | {"value": {"rle": BRUSH}}])], "0 labels"),
        ([task("IMG_1.JPG", [CAT | {"value": {"x": 1, "y": 1, "ellipselabels": ["a"]}}])], "no brush, polygon or"),
        ([{"image": "IMG_1.JPG", "annotation_id": 1}], "not JSON-MIN"),
    ],
)
def test_a_label_studio_export_that_could_be_misread_is_refused(photos, tasks, message):
    (photos / "export.json").write_text(json.dumps(tasks))
    with pytest.raises(BenchError, match=message):
        bench.add_data("lab", photos)


def test_of_several_annotations_the_ground_truth_counts(photos):
    both = task("IMG_1.JPG", DOORS["rectangle"], [CAT])
    both["annotations"][1]["ground_truth"] = True
    (photos / "export.json").write_text(json.dumps([both]))
    bench.add_data("lab", photos)
    assert set(mask_names(0).flat) == {"background", "cat"}


def test_label_studios_png_export_points_to_its_json(photos):
    save(Image.new("L", (8, 6), 255), photos / "masks/task-1-annotation-1-by-1-tag-cat-0.png")
    with pytest.raises(BenchError, match="Export as JSON"):
        bench.add_data("lab", photos)


def test_cvats_images_of_one_name_in_two_folders_are_not_taken_for_each_other(photos):
    image = '<image name="{}/IMG_1.JPG" width="8" height="6"><box label="a" xtl="0" ytl="0" xbr="2" ybr="2"/></image>'
    (photos / "annotations.xml").write_text(f"<annotations>{image.format('day')}{image.format('night')}</annotations>")
    with pytest.raises(BenchError, match=r"twice, as in night/IMG_1\.JPG"):
        bench.add_data("lab", photos)


def test_cvats_masks_use_its_label_map_and_its_empty_frames_are_unlabelled(photos):
    (photos / "labelmap.txt").write_text("# label:color_rgb:parts:actions\nbackground:0,0,0::\nred box:128,0,0::\n")
    for number in (1, 2, 10):
        mask = Image.new("RGB", (8, 6))
        mask.paste((128, 0, 0), (0, 0, 4, 6) if number == 10 else (0, 0, 0, 0))
        save(mask, photos / f"SegmentationClass/IMG_{number}.png")
        save(Image.new("RGB", (8, 6), "green"), photos / f"SegmentationObject/IMG_{number}.png")
    bench.add_data("lab", photos)
    assert open_target("lab").annotated == [2]
    assert mask_names(2)[0].tolist() == ["red box"] * 4 + ["background"] * 4

    Image.new("RGB", (8, 6), (127, 0, 0)).save(photos / "SegmentationClass/IMG_1.png")
    with pytest.raises(BenchError, match=r"IMG_1\.png holds the colour #7f0000"):
        open_target("lab").layout  # noqa: B018


def test_labelme_and_cvat_shapes_give_the_same_pixels_under_one_table(photos, expected):
    door = {"label": "Door ", "shape_type": "rectangle", "points": [[6, 5], [2, 1]]}
    cat = {"label": "cat", "shape_type": "polygon", "points": [[0, 0], [3, 0], [3, 2], [0, 2]]}
    for number, shapes in {1: [cat], 2: [], 10: [door, cat, {"label": "x", "shape_type": "point"}]}.items():
        (photos / f"Images/IMG_{number}.json").write_text(
            json.dumps({"shapes": shapes, "imageHeight": 6, "imageWidth": 8})
        )
    (photos / "settings.json").write_text("{}")
    bench.add_data("lab", photos)
    assert open_target("lab").annotated == [0, 2] and np.array_equal(mask_names(2), expected)
    assert mask_names(0)[0, 0] == "cat"

    (photos / "annotations.xml").write_text(
        '<annotations><image name="batch/IMG_1.JPG" width="8" height="6"/>'
        '<image name="batch/IMG_10.JPG" width="8" height="6">'
        '<mask label="cat" z_order="1" rle="0,3,1,3,1" left="0" top="0" width="4" height="2"/>'
        '<box label="door" z_order="0" xtl="2" ytl="1" xbr="6" ybr="5"/></image></annotations>'
    )
    with pytest.raises(BenchError, match="several candidates for masks"):
        bench.add_data("lab", photos, replace=True)
    bench.add_data("lab", photos, masks="annotations.xml", replace=True)
    assert open_target("lab").annotated == [2] and np.array_equal(mask_names(2), expected)
