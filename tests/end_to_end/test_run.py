import json
import os
import platform
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import jaccard_score
from support import SHARED_DATA, TINY_FLAGS, needs_real_data, plan_tiny, run_tiny, walk

import bench
from bench.methods.descriptions.regconsist import RegConsist
from bench.models.weights import load_tensors


def scikit_learn_miou(record, root, masks):
    truth, predicted = [], []
    for name in record["test_frames"]:
        image = root / name
        mask = image.parents[1] / "semantic_class" / f"{image.stem.replace('rgb', 'semantic_class')}.png"
        truth.append(np.asarray(Image.open(mask)))
        predicted.append(np.asarray(Image.open(masks / f"{image.stem}.png")))
    truth, predicted = np.array(truth), np.array(predicted)
    scored = truth != 0
    return 100 * jaccard_score(truth[scored], predicted[scored], labels=np.unique(truth[scored]), average="macro")


def test_a_model_learns_and_its_score_is_that_of_the_masks_it_writes(room, cli, workspace):
    flags = [*TINY_FLAGS, "--set", "finetune.steps=60", "--label-fraction", "40%", "--json"]
    record = json.loads(cli("run", "--strategy", "regconsist", "--target", "room", *flags).out)
    assert record["metrics"]["miou"] > 30  # guessing scores under 10
    assert record["metrics"]["per_class_iou"]["never seen"] is None
    assert record["dataset"]["ignored_percent"] == pytest.approx(100 * 2 / 48)
    assert (len(record["labelled_frames"]), len({*record["labelled_frames"], *record["test_frames"]})) == (8, 20)

    shutil.rmtree(workspace / "cache")
    assert cli("predict", record["id"][:4], room / "rgb", "--out", "masks").code == 0
    expected = scikit_learn_miou(record, workspace / "data/room", workspace / "masks")
    assert record["metrics"]["miou"] == pytest.approx(expected, abs=1e-9)

    stored = (workspace / "results" / record["id"] / "record.json").read_text()
    assert json.loads(stored) == record
    assert str(workspace) not in stored
    assert f'"{platform.node()}"' not in stored


@needs_real_data
def test_the_score_on_the_real_frames_is_that_of_the_masks_written(real_data, workspace):
    record = bench.run("regconsist", "replica", preset="smoke", model="test_resnet", device="cpu").model_dump()
    root = SHARED_DATA / "replica"
    bench.predict(record["id"], [root / name for name in record["test_frames"]], "masks", device="cpu")
    assert (len(record["labelled_frames"]), len(record["test_frames"])) == (14, 261)
    assert record["metrics"]["miou"] == pytest.approx(scikit_learn_miou(record, root, workspace / "masks"), abs=1e-9)


def test_the_generated_apartment_runs(workspace):
    from bench.core.catalogue import entries
    from bench.core.workspace import Workspace

    card = entries("datasets", Workspace.current())["demo"].read_text()
    (workspace / "datasets").mkdir()
    (workspace / "datasets/small.toml").write_text(card.replace("size = 256", "size = 64").replace("= 320", "= 48"))
    record = bench.run("regconsist", "small:2", preset="smoke", label_count=6, device="cpu")
    assert (record.dataset.scene, record.dataset.frames) == ("2", 48)
    assert record.pretraining.weights.training.curves["region_matches"][0] > 10


def test_pretraining_is_paid_once_and_a_finished_run_is_never_redone(room, workspace):
    first, second = run_tiny(seed=0), run_tiny(seed=1, label_count=6)
    assert first.seconds.pretrain > 0 and first.seconds.prepare > 0
    assert second.seconds.pretrain == second.seconds.prepare == 0
    assert second.pretraining.reused
    assert second.pretraining.weights == first.pretraining.weights
    assert first.pretraining.weights.crops == 3 * 2 * 2
    assert not list((workspace / "cache/unfinished").iterdir())
    shutil.rmtree(workspace / "cache")
    assert run_tiny(seed=0) == first


def test_every_strategy_gets_the_same_frames_and_table(room):
    plans = [plan_tiny(strategy, seed=np.int64(3)) for strategy in ("random", "imagenet", "regconsist")]
    assert len({(plan.comparison_key, tuple(plan.split.labelled)) for plan in plans}) == 1
    assert len({plan.id for plan in plans}) == 3


def test_the_encoder_alone_is_transferred_from_the_very_same_pretraining(room, workspace):
    frozen = {"finetune.lr": 1e-30}
    whole, part = run_tiny(settings=frozen), run_tiny(settings=frozen | {"pretrain.transfer": "encoder"})
    assert (part.seconds.pretrain, part.pretraining.weights.parts) == (0, ("encoder",))
    assert bench.leaderboard()["variant"].nunique() == 2

    models = [load_tensors(workspace / "results" / run.id / "model.safetensors")[0] for run in (whole, part)]
    for name in ("encoder.model.layer1.0.conv1.weight", "decoder.extra.weight"):
        same = np.allclose(*(model[f"network.{name}"] for model in models), rtol=0, atol=1e-20)
        assert same == name.startswith("encoder")


def test_test_masks_never_reach_the_model(room, workspace):
    honest = run_tiny()
    for name in honest.test_frames:
        Image.new("L", (64, 48), 99).save(workspace / "data/room" / name.replace("rgb", "semantic_class"))
    shutil.rmtree(workspace / "cache")
    poisoned = run_tiny()
    assert poisoned.id != honest.id
    tensors = [load_tensors(workspace / "results" / run.id / "model.safetensors")[0] for run in (honest, poisoned)]
    assert all(np.array_equal(tensors[0][name], tensors[1][name]) for name in tensors[0])


def repaint(path):
    values = np.array(Image.open(path))
    Image.fromarray(values[:, ::-1]).save(path)


def test_a_change_invalidates_exactly_the_work_that_reads_it(room, monkeypatch):
    def keys(settings=None):
        plans = {
            "random": plan_tiny("random"),
            "regconsist": plan_tiny(settings=settings),
            "upper bound": plan_tiny(settings={"regconsist.regions": "labels"} | (settings or {})),
        }
        return {name: plan.pretraining.key for name, plan in plans.items()} | {"table": plan_tiny().comparison_key}

    def changed_by(change=lambda: None, settings=None):
        before = keys()
        change()
        return {name for name, key in keys(settings).items() if key != before[name]}

    both = {"regconsist", "upper bound"}
    assert changed_by(lambda: repaint(room / "semantic_class/semantic_class_2.png")) == {"upper bound", "table"}
    assert changed_by(lambda: repaint(room / "rgb/rgb_2.png")) == both | {"table"}
    assert changed_by(lambda: repaint(room / "depth/depth_2.png")) == both
    assert changed_by(lambda: np.savetxt(room / "traj_w_c.txt", walk(21).reshape(-1, 16))) == both
    assert changed_by(lambda: monkeypatch.setattr(RegConsist, "version", 99)) == both
    assert changed_by(settings={"regconsist.region_iou": 0.3}) == both
    assert changed_by(settings={"pretrain.seed": 1}) == both
    assert changed_by(settings={"finetune.lr": 0.1, "regconsist.losses": "region,pixel,pool"}) == set()


@pytest.mark.parametrize("stage", ["pretrain", "finetune"])
def test_divergence_is_recorded_reported_and_never_ranked(room, cli, stage):
    flags = [*TINY_FLAGS, "--set", f"{stage}.lr=1e20"]
    result = cli("run", "--strategy", "regconsist", "--target", "room", *flags)
    assert result.code == 2
    assert f"Lower {stage}.lr" in result.err
    (row,) = json.loads(cli("leaderboard", "--format", "json").out)
    assert (row["rank"], row["miou"], row["note"]) == (None, None, "seed 0 diverged")
    assert "has no model" in cli("predict", row["runs"][0], room / "rgb", "--out", "masks").err


def test_collapse_is_recorded_reported_and_never_ranked(room):
    # Each step multiplies every weight by 1 - lr * weight_decay.
    with pytest.raises(bench.TrainingFailed, match="Pretraining collapsed"):
        run_tiny(settings={"pretrain.weight_decay": 1000})
    assert bench.leaderboard()["rank"].isna().all()


def test_a_dry_run_shows_the_plan_and_stores_nothing(room, cli, workspace):
    result = cli("run", "--strategy", "regconsist", "--target", "room", "--device", "cpu", "--dry-run", "--json")
    plan = json.loads(result.out)
    assert (plan["preset"], len(plan["labelled_frames"])) == ("quick", 1)
    assert plan["estimated_seconds"] > 10
    assert "Preset quick" in result.err
    assert "the only scene on disk" in result.err
    assert not (workspace / "results").exists()
    assert bench.plan("regconsist", "room", device="cpu")["id"] == plan["id"]


def test_a_recipe_in_the_workspace_adds_a_strategy(room, workspace):
    (workspace / "strategies").mkdir()
    recipe = workspace / "strategies/pixels.toml"
    recipe.write_text('method = "regconsist"\n[settings]\nregconsist.losses = ["pixel"]\npretrain.lr = 0.002')
    strategy = plan_tiny("pixels").strategy
    assert (strategy.method.losses, strategy.settings.pretrain.lr) == (("pixel",), 0.002)
    assert "pixels" in [item["name"] for item in bench.available("strategies")]
    recipe.write_text('method = "random"\n[settings]\nfinetune.steps = 9000')
    with pytest.raises(bench.BenchError, match="all strategies must share"):
        plan_tiny("pixels")


def test_a_class_that_only_test_frames_show_is_named_and_scores_zero(room):
    tested = plan_tiny("random").split.test[0]
    Image.new("L", (64, 48), 99).save(room / f"semantic_class/semantic_class_{tested}.png")
    record = run_tiny("random")
    assert "never seen" in record.dataset.classes_without_training_pixels
    assert record.metrics.per_class_iou["never seen"] == 0


def test_a_stored_model_loads_without_its_published_weights(room, monkeypatch):
    record = run_tiny("imagenet", {"model": "resnet18"})
    monkeypatch.setattr("timm.models._builder.load_pretrained", lambda *_, **__: pytest.fail("it asked the hub"))
    assert len(bench.predict(record.id, room / "rgb/rgb_0.png", "masks")) == 1


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_threads_keep_to_the_cores_that_a_job_was_given():
    code = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); import torch; "
        "from bench.core.workspace import allocated_cores; print(allocated_cores(), torch.get_num_threads())"
    )
    environment = {key: value for key, value in os.environ.items() if key != "OMP_NUM_THREADS"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).split() == [b"1", b"1"]
