import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch
from support import TINY_FLAGS, run_tiny

from bench.models.weights import load_tensors
from bench.store.results import Results
from bench.training import loop
from bench.training.step import Step

# The command, but saving after every step rather than twice a minute.
EAGER_SAVER = "import bench.training.loop as l, bench.cli.app as a; l.CHECKPOINT_SECONDS = 0; a.main()"


def outcome(workspace):
    """What a run must reproduce. The workspace is emptied for the next."""
    results = Results(workspace / "results")
    (run_id,) = results.ids()
    record, (tensors, _) = results.load(run_id), load_tensors(results.model_path(run_id))
    for folder in ("results", "cache"):
        shutil.rmtree(workspace / folder)
    return tensors, (record.id, record.metrics, record.finetuning.curves, record.pretraining.weights.training.curves)


def assert_identical(one, other):
    torch.testing.assert_close(one[0], other[0], rtol=0, atol=0)
    assert one[1] == other[1]


@pytest.mark.parametrize("optimiser", ["adamw", "sgd"])
def test_a_run_interrupted_in_every_stage_ends_bit_identical_without_repeating_a_step(
    room, workspace, monkeypatch, optimiser
):
    settings = {"pretrain.optimiser": optimiser, "finetune.optimiser": optimiser}
    run_tiny(settings=settings)
    unbroken = outcome(workspace)

    calls, take = [], Step.__call__

    def interrupted_after_its_update(step):
        take(step)
        calls.append(int(step.taken))
        if len(calls) in (2, 7):
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Step, "__call__", interrupted_after_its_update)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run_tiny(settings=settings)
    run_tiny(settings=settings)
    assert calls == [1, 2, 2, 3, 1, 2, 3, 3]
    assert_identical(outcome(workspace), unbroken)


def test_ctrl_c_and_a_kill_both_resume(room, workspace, cli):
    arguments = ["run", "--strategy", "regconsist", "--target", "room", "--device", "cpu", *TINY_FLAGS]
    arguments += ["--set", "pretrain.steps=8", "--set", "finetune.steps=8"]
    assert cli(*arguments).code == 0
    unbroken = outcome(workspace)

    endings = []
    for stage, blow in (("pretrain", signal.SIGINT), ("finetune", signal.SIGKILL)):
        with subprocess.Popen([sys.executable, "-c", EAGER_SAVER, *arguments], stderr=subprocess.PIPE) as process:
            while process.poll() is None and not list(workspace.glob(f"cache/unfinished/*/*/{stage}.safetensors")):
                time.sleep(0.02)
            process.send_signal(blow)
            endings.append((process.communicate()[1].decode(), process.returncode))
    assert [code for _, code in endings] == [130, -signal.SIGKILL]
    assert "again to resume" in endings[0][0]
    assert "Traceback" not in endings[0][0]
    assert "Pretraining resumes at step" in endings[1][0]
    assert "Fine-tuning resumes at step" in cli(*arguments).err
    assert_identical(outcome(workspace), unbroken)
