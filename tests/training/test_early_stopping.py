import shutil

import pytest
import torch
from PIL import Image
from support import plan_tiny, run_tiny

import bench
from bench.models.weights import Weights, load_tensors
from bench.training import loop

SETTINGS = {
    "model": "test_resnet",
    "finetune.steps": 40,
    "finetune.patience": 2,
    "finetune.validate_every": 2,
    "finetune.schedule": "constant",
    "finetune.warmup": 0,
}


def model_of(record, workspace):
    return load_tensors(workspace / "results" / record.id / "model.safetensors")[0]


@pytest.mark.parametrize("interrupted", [False, True])
def test_training_stops_after_its_patience_and_keeps_the_best_weights(room, workspace, monkeypatch, interrupted):
    scores = iter([10, 30, *([None] if interrupted else []), 20, 30, 99])

    def scripted():
        if (score := next(scores)) is None:
            raise KeyboardInterrupt
        return score

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr("bench.runner.stages.validation_score", lambda *arguments: scripted)
    if interrupted:
        with pytest.raises(KeyboardInterrupt):
            run_tiny("random", SETTINGS, split="70-10-20")
    stopped = run_tiny("random", SETTINGS, split="70-10-20")
    assert (stopped.finetuning.steps, stopped.finetuning.kept_step, len(stopped.validation_frames)) == (8, 4, 2)

    short = run_tiny("random", SETTINGS | {"finetune.steps": 4, "finetune.patience": 0}, split="70-10-20")
    assert short.validation_frames == ()
    torch.testing.assert_close(model_of(stopped, workspace), model_of(short, workspace), rtol=0, atol=0)


def test_without_a_validation_split_nothing_stops_early(room):
    record = run_tiny("random", SETTINGS | {"finetune.steps": 12})
    assert (record.finetuning.steps, record.finetuning.kept_step, record.validation_frames) == (12, 12, ())


def test_held_out_frames_reach_neither_pretraining_nor_the_choice_of_weights(room, workspace):
    settings = SETTINGS | {"finetune.steps": 8}
    honest = run_tiny("regconsist", settings, split="70-10-20")
    assert not honest.pretraining.saw_test_images
    for name in honest.test_frames:
        for kind in ("rgb", "depth", "semantic_class"):
            path = workspace / "data/room" / name.replace("rgb", kind)
            Image.open(path).rotate(180).save(path)
    assert plan_tiny("regconsist", settings, split="70-10-20").pretraining.key == honest.pretraining.key
    shutil.rmtree(workspace / "cache")
    poisoned = run_tiny("regconsist", settings, split="70-10-20")
    assert poisoned.metrics != honest.metrics
    torch.testing.assert_close(model_of(poisoned, workspace), model_of(honest, workspace), rtol=0, atol=0)


def test_realtime_can_fine_tune_enets_decoder_alone(sources, workspace, cli):
    settings = {
        "finetune.train": "decoder",
        "finetune.batch": 4,
        "supervised.source": "procedural",
        "supervised.frames": 4,
    }
    record = run_tiny("supervised", settings, preset="realtime", split="70-10-20")
    start = Weights.load(workspace / "cache/weights" / f"{record.pretraining.key}.safetensors").tensors
    final = model_of(record, workspace)
    kept = {name for name, tensor in start.items() if torch.equal(final[f"network.{name}"], tensor)}
    assert {name for name in start if name.startswith("encoder.")} <= kept
    assert not any(name.startswith("decoder.") and name.endswith("weight") for name in kept)
    assert "2 more for validation" in cli("leaderboard").out
    assert len(bench.predict(record.id, workspace / "data/gta5/images", "masks")) == 3
