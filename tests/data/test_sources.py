import shutil

import numpy as np
import pytest
import torch
from PIL import Image
from sources import write_ade20k, write_scenenet
from support import CARD, needs_real_data, plan_tiny, pretraining_objective, run_tiny, write_sequence

import bench
from bench.core.card import load_card
from bench.core.progress import Reporter
from bench.core.workspace import Workspace
from bench.data import source as source_module
from bench.data.readers.base import load_reader
from bench.models.weights import Weights
from bench.store.cache import Cache
from bench.training import loop
from bench.training.step import Step

SMALL = {"model": "test_resnet"}


def class_names(name, sample):
    """The classes along the first row of a sample, in order of appearance."""
    workspace = Workspace.current()
    samples = load_reader(name, workspace).samples("", Cache(workspace.cache, Reporter()), frames=0, size=32)
    names = [*load_card(name, workspace).class_names, None]
    return [names[index] for index in dict.fromkeys(samples.labels(sample).ravel().tolist())]


def source_of(strategy, settings=None, **options):
    return plan_tiny(strategy, SMALL | (settings or {}), **options).pretraining.source


def test_each_format_gives_the_right_classes(sources):
    assert class_names("ade20k", 0) == [None, "wall", "flag"]
    assert class_names("gta5", 0) == ["road", None, "car"]
    assert class_names("scenenet", 2) == [None, "chair", "wall"]
    assert class_names("scenenet", 3) == [None, "bed", "wall"]
    assert len(source_of("scenenet").samples) == 6


@needs_real_data
def test_the_real_samples_give_the_right_classes(real_data):
    street = class_names("gta5", 0)
    assert {"road", "sky", "vegetation", None} <= set(street)
    assert "train" not in street
    assert {"floor", "wall", "ceiling"} <= set(class_names("ade20k", 0))


@needs_real_data
@pytest.mark.parametrize("strategy", ["ade20k", "gta"])
def test_a_partial_source_runs_only_under_smoke_and_is_not_ready(real_data, strategy):
    assert run_tiny(strategy, SMALL, target="replica").status == "ok"
    with pytest.raises(bench.BenchError, match="partial copy: 1 of"):
        run_tiny(strategy, SMALL, target="replica", preset="quick")
    (listed,) = (item for item in bench.available("strategies") if item["name"] == strategy)
    assert (listed["ready"], listed["needs"]) == (False, ["labelled source"])


def test_a_whole_source_is_ready(sources, workspace, cli):
    card = load_reader("gta5", Workspace.current()).card
    classes = "".join(f'{label} = "{name}"\n' for label, name in card.classes.items())
    (workspace / "datasets/gta5.toml").write_text(
        f'reader = "gta5"\nexpected_frames = 3\nvoid = [1, 34]\n[classes]\n{classes}'
    )
    ready = {item["name"] for item in bench.available("strategies") if item["ready"]}
    assert {"gta", "procedural", "mocov2"} <= ready
    assert not ready & {"ade20k", "scenenet", "checkpoint", "supervised"}
    assert "a partial copy: 6 of 20210" in cli("list", "strategies").out
    assert source_of("gta", preset="quick").usable


def test_gta5s_misfit_masks_are_skipped_and_others_refused(sources):
    assert sorted(source_of("gta").usable) == [0, 1]
    Image.new("L", (9, 9), 1).save(next(sources.glob("ade20k/*/annotations/training/*3.png")))
    with pytest.raises(bench.BenchError, match=r"00000003\.png is not the size"):
        pretraining_objective("ade20k", SMALL)


def cut(path):
    path.write_bytes(path.read_bytes()[:-40])


@pytest.mark.parametrize(
    ("strategy", "damage", "message"),
    [
        ("gta", lambda data: (data / "gta5/labels/00002.png").unlink(), r"00002\.png is missing"),
        ("gta", lambda data: cut(data / "gta5/images/00002.png"), r"00002\.png: image file is truncated"),
        ("scenenet", lambda data: cut(next(data.glob("scenenet/*/*.pb"))), "not a whole SceneNet protobuf"),
        ("scenenet", lambda data: (data / "scenenet/train/0/7/photo/25.jpg").unlink(), r"25\.jpg"),
        ("scenenet", lambda data: write_scenenet(data / "scenenet", "3001627"), "'3001627', which the card does not"),
    ],
)
def test_a_broken_source_is_refused_by_file_name(sources, strategy, damage, message):
    damage(sources)
    with pytest.raises(bench.BenchError, match=message):
        pretraining_objective(strategy, SMALL)


def test_images_and_labels_of_any_shape_stay_aligned_in_the_pool(sources):
    for mask in sources.glob("ade20k/*/annotations/training/*"):
        ids = np.array(Image.open(mask))
        ids[: len(ids) // 2] = 100
        Image.fromarray(ids).save(mask)
        Image.fromarray(ids).save(mask.parents[2] / f"images/training/{mask.stem}.jpg", quality=100)
    images, labels = source_of("ade20k").pool(0)
    assert images.shape[:3] == labels.shape
    assert (np.abs(images[..., 0] - (labels + 1)) < 20).mean() > 0.9


def test_weights_from_a_source_serve_every_target_until_its_labels_change(sources, workspace):
    (workspace / "datasets/other.toml").write_text(CARD)
    write_sequence(sources / "other/hall/walk", count=9, height=32, width=32)
    first, second = run_tiny("gta", SMALL), run_tiny("gta", SMALL, target="other")
    assert (second.pretraining.key, second.seconds.pretrain) == (first.pretraining.key, 0)
    assert not second.pretraining.saw_test_images

    shutil.move(sources / "gta5", workspace / "moved")
    shutil.copytree(workspace / "moved", sources / "gta5/GTA5")
    assert plan_tiny("gta", SMALL).pretraining.key == first.pretraining.key
    Image.new("L", (72, 40), 8).save(sources / "gta5/GTA5/labels/00001.png")
    assert plan_tiny("gta", SMALL).pretraining.key != first.pretraining.key
    assert run_tiny("supervised", SMALL | {"supervised.source": "other"}).status == "ok"


def test_a_source_larger_than_the_pool_streams_through_it_and_resumes(sources, workspace, monkeypatch):
    write_ade20k(sources / "ade20k", count=30)
    monkeypatch.setattr(source_module, "POOL_PIXELS", 4 * 32**2)
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    settings = SMALL | {"pretrain.steps": 12}
    source = source_of("ade20k", settings)
    assert (len(source.chosen), source.steps_per_pool) == (12, 4)

    seen, take, interruptions = [], Step.__call__, []

    def watched(step):
        take(step)
        if len(step.history) == 12:
            seen.append(set(step.objective.labels.unique().tolist()) - {-1, 149})
            if len(seen) in interruptions:
                raise KeyboardInterrupt

    def weights():
        path = workspace / "cache/weights" / f"{run_tiny('ade20k', settings).pretraining.key}.safetensors"
        return Weights.load(path).tensors

    monkeypatch.setattr(Step, "__call__", watched)
    unbroken = weights()
    assert {len(classes) for classes in seen} == {4}
    assert set.union(*seen) == set(source.chosen)

    for folder in ("results", "cache/weights"):
        shutil.rmtree(workspace / folder)
    interruptions.append(12 + 7)
    with pytest.raises(KeyboardInterrupt):
        weights()
    torch.testing.assert_close(weights(), unbroken, rtol=0, atol=0)


def test_enet_learns_to_classify_an_imagenet_style_folder(sources):
    record = run_tiny("imagenet", {"pretrain.steps": 30, "pretrain.batch": 4}, model="enet")
    weights = record.pretraining.weights
    assert (weights.parts, record.pretraining.consumed) == (("encoder",), ("labelled source",))
    assert np.mean(weights.training.curves["accuracy"][-5:]) > 0.9
