"""What every strategy in the registry must do. A new recipe joins these tests by existing."""

import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image
from replay import STEPS, assert_capturable, assert_captured_graph_trains
from safetensors.torch import save_file
from support import needs_gpu, plan_tiny, pretraining_objective, run_tiny

import bench
from bench.core.method import Need
from bench.core.model_names import DECODERS
from bench.core.registry import METHODS
from bench.core.strategy import resolve_strategy
from bench.core.workspace import Workspace
from bench.models.devices import CPU
from bench.models.network import Network
from bench.models.weights import Weights, load_tensors
from bench.runner.stages import Stages
from bench.store.record import Provenance
from bench.training import loop
from bench.training.step import Step

RECIPES = sorted(path.stem for path in (Path(__file__).parents[2] / "strategies").glob("*.toml"))
SELF_SUPERVISED = ["barlowtwins", "detcon", "detcon-barlow", "mocov2", "pixpro", "plrc", "regconsist", "simsiam"]
REQUIRED = {
    "checkpoint": {"checkpoint.path": "encoder.safetensors"},
    "imagenet": {"model": "resnet18"},
    "procedural": {"supervised.frames": 4},
    "supervised": {"supervised.source": "gta5"},
}
CASES = {name: (name, REQUIRED.get(name, {})) for name in RECIPES if name != "warp"} | {
    "imagenet on enet": ("imagenet", {"model": "enet"}),
    "true regions": ("regconsist", {"regconsist.regions": "labels"}),
    "chain": ("regconsist+mocov2", {}),
}
# These differ from `ade20k` only in their data, or train nothing.
NO_STEP_OF_THEIR_OWN = {
    "checkpoint",
    "chain",
    "gta",
    "imagenet",
    "procedural",
    "random",
    "scenenet",
    "scenenet-25k",
    "supervised",
}
STEPPED = sorted(CASES.keys() - NO_STEP_OF_THEIR_OWN)


@pytest.fixture
def case(request, sources):
    strategy, settings = CASES[request.param]
    encoder = Network("test_resnet", seed=7).encoder
    save_file(encoder.state_dict(), "encoder.safetensors")
    return strategy, {"model": "test_resnet", "pretrain.steps": STEPS, "pretrain.batch": 4} | settings


def cached_weights(record, workspace):
    return Weights.load(workspace / "cache/weights" / f"{record.pretraining.key}.safetensors")


def test_every_method_has_a_recipe():
    assert {item["method"] for item in bench.available("strategies")} == set(METHODS)


@pytest.mark.parametrize("case", CASES, indirect=True)
def test_it_runs_transfers_what_it_trained_resumes_and_reads_no_undeclared_label(case, room, workspace, monkeypatch):
    strategy, settings = case
    settings |= {"finetune.lr": 1e-30}
    plan = plan_tiny(strategy, settings)
    record = run_tiny(strategy, settings)
    weights = cached_weights(record, workspace)
    final, _ = load_tensors(workspace / "results" / record.id / "model.safetensors")

    start = Stages(plan).start_method(plan.pretraining)
    start = start.network if plan.pretraining.steps else Network(settings["model"], seed=0)
    assert bool(weights.provenance.parts) == (strategy != "random")
    for part in weights.provenance.parts:
        parameters = dict(start.get_submodule(part).named_parameters(prefix=part))
        moved = [not torch.equal(weights.tensors[name], value) for name, value in parameters.items()]
        # Two random starts share their BatchNorm gains and biases.
        assert all(moved) if plan.pretraining.steps else any(moved)
        for name in parameters:
            torch.testing.assert_close(final[f"network.{name}"], weights.tensors[name], rtol=0, atol=1e-20)

    # Again from nothing, interrupted, and with other labels unless it says that it reads them.
    for folder in ("results", "cache/weights"):
        shutil.rmtree(workspace / folder)
    if Need.TRUE_LABELS not in plan.strategy.needs():
        for mask in room.glob("semantic_class/*"):
            Image.open(mask).rotate(180).save(mask)
    take = Step.__call__

    def interrupted(step):
        take(step)
        if int(step.taken) == 3:
            monkeypatch.setattr(Step, "__call__", take)
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Step, "__call__", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run_tiny(strategy, settings)
    resumed = run_tiny(strategy, settings)
    assert resumed.pretraining.key == record.pretraining.key
    torch.testing.assert_close(cached_weights(resumed, workspace).tensors, weights.tensors, rtol=0, atol=0)


@pytest.mark.parametrize("case", STEPPED, indirect=True)
def test_its_step_replays_from_a_trace(case):
    assert_capturable(*pretraining_objective(*case))


@needs_gpu
@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("case", STEPPED, indirect=True)
def test_its_step_is_captured_on_a_gpu(case, monkeypatch, compiled):
    assert_captured_graph_trains(*pretraining_objective(*case), monkeypatch, compiled)


@pytest.mark.parametrize(
    "model", [*(f"{decoder}-test_resnet" for decoder in DECODERS), "enet", "mobilenetv3_small_050"]
)
def test_every_method_takes_a_step_on_every_model(sources, model):
    side = 128 if model.startswith("pan") else 64
    for strategy in (*SELF_SUPERVISED, "ade20k"):
        settings = {"size": side, "pretrain.crop": side, "pretrain.warmup": 0}
        objective, settings = pretraining_objective(strategy, settings, model=model)
        step = Step(objective, settings, CPU)
        step()
        assert step.history[0].isfinite().all() and step.history[0, 0] != 0, strategy
        Weights.of(objective.network, Provenance(origin=strategy, parts=objective.trained_parts)).apply_to(
            Network(model, seed=0)
        )


@pytest.mark.parametrize("preset", ["smoke", "quick", "standard", "paper"])
def test_one_budget_for_all(preset):
    names = SELF_SUPERVISED + ([] if preset == "paper" else ["ade20k", "gta", "scenenet", "scenenet-25k", "procedural"])
    for length in (1, 2.5):
        strategies = [
            resolve_strategy(name, preset, {"pretrain.length": length}, Workspace.current()) for name in names
        ]
        shared = {strategy.settings.pretrain for strategy in strategies}
        if preset == "paper":
            assert {settings.total_steps * settings.crops_per_step for settings in shared} == {640_000 * length}
        else:
            assert len(shared) == 1
