import copy

import numpy as np
import pytest
import torch
from replay import STEPS, assert_capturable, assert_captured_graph_trains, eager_and_replayed, take_steps
from support import needs_gpu, plan_tiny, pretraining_objective, vectors
from torch.fx.experimental.proxy_tensor import make_fx

from bench.evaluation.finetune import finetuning_objective
from bench.evaluation.segmenter import Segmenter
from bench.models.devices import CPU
from bench.models.network import Network
from bench.training.objective import Objective, Rate
from bench.training.optimisers import LARS_TRUST, MOMENTUM, Lars, learning_rates
from bench.training.step import Step

PAPER = {"optimiser": "sgd", "augmentation": "strong", "warmup": 0.5}


def pretraining(strategy, shared=None, **own):
    settings = {"pretrain": {"steps": STEPS, **(shared or {})}, **own}
    return lambda: pretraining_objective(strategy, settings)


def finetuning(model="test_resnet", **changes):
    def build():
        settings = plan_tiny(settings={"finetune": {"steps": STEPS, **changes}}).strategy.settings.finetune
        rng = np.random.default_rng(0)
        images, labels = rng.integers(256, size=(3, 32, 48, 3)), rng.integers(-1, 2, (3, 32, 48))
        segmenter = Segmenter(Network(model, seed=0), 32, [(1, "a"), (2, "b")])
        return finetuning_objective(segmenter, images.astype(np.uint8), labels.astype(np.int16), settings), settings

    return build


CASES = {
    "regconsist": pretraining("regconsist"),
    "regconsist-paper-cosine": pretraining("regconsist", PAPER, regconsist={"pixel_sampling": "cosine"}),
    "regconsist-ablations": pretraining(
        "regconsist", regconsist={"pixel_sampling": "balanced", "region_sampling": "random", "regions": "labels"}
    ),
    "barlowtwins-lars": pretraining("barlowtwins", {"optimiser": "lars"}, model="test_resnet"),
    "finetuning": finetuning(),
    "finetuning-enet": finetuning("enet", optimiser="adam", augmentation="flip", schedule="constant", train="decoder"),
    "finetuning-paper": finetuning(**PAPER, focal_gamma=2),
}
every_case = pytest.mark.parametrize("build", CASES.values(), ids=CASES)


@every_case
def test_a_replayed_trace_equals_eager_execution(room, build):
    assert_capturable(*build())


def test_the_replay_notices_a_frozen_python_value(room):
    objective, settings = finetuning()()
    objective.calls = 0

    def scale_by_call(module, inputs, figures):
        module.calls += 1
        return {"loss": figures["loss"] * module.calls}

    objective.register_forward_hook(scale_by_call)
    eager, replayed, _ = eager_and_replayed(Step(objective, settings, CPU))
    assert not torch.equal(eager["history"], replayed["history"])


def test_no_full_size_feature_map_is_made(room):
    objective, settings = pretraining_objective(settings={"size": 128, "pretrain.crop": 128})
    step = Step(objective, settings, CPU)
    values = [node.meta.get("val") for node in make_fx(lambda: step())().graph.nodes]
    largest = max(value.numel() for value in values if isinstance(value, torch.Tensor))
    assert largest < settings.batch * 128 * 128 * 256 / 2


class Reconstruction(Objective):
    def forward(self):
        return {"loss": (self.network(self.images.permute(0, 3, 1, 2) / 255) - 1).square().mean()}


@pytest.mark.parametrize("optimiser", ["adamw", "sgd"])
def test_the_step_equals_a_textbook_loop(room, optimiser):
    changes = {"steps": STEPS, "optimiser": optimiser, "clip": 0.5, "warmup": 0.5, "lr": 1e-4}
    settings = plan_tiny(settings={"pretrain": changes}).strategy.settings.pretrain
    images = np.random.default_rng(0).integers(256, size=(4, 32, 32, 3)).astype(np.uint8)
    ours, plain = (Reconstruction(Network("test_resnet", seed=0), images).double() for _ in range(2))
    start = copy.deepcopy(plain.state_dict())
    step = Step(ours, settings, CPU)
    plain.network.place(CPU)  # dropout draws in memory order
    for objective in (ours, plain):
        objective.network.forward = lambda batch, net=objective.network: net.decoder(net.encoder(batch.double()))
    take_steps(step, step)

    kind, extra = (torch.optim.AdamW, {}) if optimiser == "adamw" else (torch.optim.SGD, {"momentum": 0.9})
    textbook = kind(plain.parameters(), lr=1, weight_decay=0.05, **extra)
    for number, rate in enumerate([0.5e-4, 1e-4, 1e-4, 0.5e-4]):
        torch.manual_seed(number)
        textbook.param_groups[0]["lr"] = rate
        textbook.zero_grad()
        plain()["loss"].backward()
        torch.nn.utils.clip_grad_norm_(plain.parameters(), 0.5)
        textbook.step()
    moves = [{name: value - start[name] for name, value in one.state_dict().items()} for one in (ours, plain)]
    torch.testing.assert_close(*moves, rtol=1e-4, atol=1e-10)


def test_polynomial_decay_equals_torchs(room):
    settings = plan_tiny(settings={"finetune": {"steps": 50, "warmup": 0, "lr": 0.01}}).strategy.settings.finetune
    optimiser = torch.optim.SGD([torch.zeros(1)], lr=0.01)
    schedule = torch.optim.lr_scheduler.PolynomialLR(optimiser, total_iters=50, power=0.9)
    for rate in learning_rates(settings, Rate()):
        assert float(rate) == pytest.approx(schedule.get_last_lr()[0], rel=1e-4)
        optimiser.step()
        schedule.step()


@pytest.mark.vectors
def test_lars_equals_the_official_code():
    official = vectors("lars")
    assert (float(official["momentum"]), float(official["eta"])) == (MOMENTUM, LARS_TRUST)
    tensors = {name: official[f"{name}0"] for name in ("weight", "bias")}
    optimiser = Lars([{"params": [tensor]} for tensor in tensors.values()], float(official["weight_decay"]))
    for step in range(len(official["lr_weight"])):
        for (name, tensor), group in zip(tensors.items(), optimiser.param_groups, strict=True):
            tensor.grad, group["lr"] = official[f"grad_{name}"][step], official[f"lr_{name}"][step]
        optimiser.step()
        torch.testing.assert_close(tensors, {name: official[f"{name}_after"][step] for name in tensors})


@needs_gpu
@pytest.mark.parametrize("compiled", [False, True])
@every_case
def test_a_captured_graph_trains_as_eager_execution_does(room, monkeypatch, build, compiled):
    assert_captured_graph_trains(*build(), monkeypatch, compiled)
