"""A CUDA graph replays a fixed list of kernels. So does a trace, which lets a CPU check what would break on a GPU."""

import copy

import numpy as np
import pytest
import torch
from support import plan_tiny, pretraining_objective
from torch.fx.experimental.proxy_tensor import make_fx

from bench.evaluation.finetune import Finetuning
from bench.evaluation.segmenter import Segmenter
from bench.models.devices import CPU, seed_device
from bench.models.network import Network
from bench.training import step as step_module
from bench.training.objective import Objective
from bench.training.optimisers import learning_rates
from bench.training.step import Step, fastest_form

STEPS = 4
PAPER = {"optimiser": "sgd", "augmentation": "strong", "warmup": 0.5}


def pretraining(strategy, shared=None, **own):
    settings = {"pretrain": {"steps": STEPS, **(shared or {})}, **own}
    return lambda: pretraining_objective(strategy, settings)


def finetuning(**changes):
    def build():
        settings = plan_tiny(settings={"finetune": {"steps": STEPS, **changes}}).strategy.settings.finetune
        rng = np.random.default_rng(0)
        images, labels = rng.integers(256, size=(3, 32, 48, 3)), rng.integers(-1, 2, (3, 32, 48))
        segmenter = Segmenter(Network("resnet18", seed=0), 32, [(1, "a"), (2, "b")])
        return Finetuning(segmenter, images.astype(np.uint8), labels.astype(np.int16), settings), settings

    return build


CASES = {
    "regconsist": pretraining("regconsist"),
    "regconsist-paper-cosine": pretraining("regconsist", PAPER, regconsist={"pixel_sampling": "cosine"}),
    "regconsist-ablations": pretraining(
        "regconsist", regconsist={"pixel_sampling": "balanced", "region_sampling": "random", "regions": "labels"}
    ),
    "finetuning": finetuning(),
    "finetuning-paper": finetuning(**PAPER, focal_gamma=2),
}
every_case = pytest.mark.parametrize("build", CASES.values(), ids=CASES)


def snapshot(step):
    return {name: tensor.clone() for name, tensor in step.state().items()}


def take_steps(step, take):
    for number in range(STEPS):
        seed_device(step.device, number)
        take()
    return snapshot(step)


def eager_and_replayed(step):
    start = snapshot(step)
    eager = take_steps(step, step)
    step.restore(start)
    seed_device(CPU, 99)
    trace = make_fx(lambda: step())()
    step.restore(start)
    with torch.no_grad():
        return eager, take_steps(step, trace), trace


@every_case
def test_a_replayed_trace_equals_eager_execution(room, build):
    eager, replayed, trace = eager_and_replayed(Step(*build(), CPU))
    torch.testing.assert_close(replayed, eager, rtol=0, atol=0)
    assert len(eager["history"][:, 0].unique()) == STEPS

    operators = {node.target for node in trace.graph.nodes if hasattr(node.target, "tags")}
    syncing = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}
    # Indexing has a fixed shape unless the index is a mask, which the meta device refuses below.
    assert {str(operator) for operator in operators if syncing & set(operator.tags)} <= {"aten.index.Tensor"}
    assert torch.ops.aten.lift_fresh_copy.default not in operators, "a tensor is built from Python values"


def test_the_replay_notices_a_frozen_python_value(room):
    objective, settings = finetuning()()
    objective.calls = 0

    def scale_by_call(module, inputs, figures):
        module.calls += 1
        return {"loss": figures["loss"] * module.calls}

    objective.register_forward_hook(scale_by_call)
    eager, replayed, _ = eager_and_replayed(Step(objective, settings, CPU))
    assert not torch.equal(eager["history"], replayed["history"])


@every_case
def test_the_loss_stays_on_its_device_and_compiles_to_one_graph(room, build):
    objective, _ = build()
    objective.to("meta")()["loss"].backward()
    assert {parameter.grad.device.type for parameter in objective.parameters() if parameter.requires_grad} == {"meta"}

    objective, _ = build()
    objective.network.place(CPU)
    torch.compiler.reset()
    losses = []
    for forward in (copy.deepcopy(objective), torch.compile(objective, fullgraph=True, backend="eager")):
        seed_device(CPU, 0)
        losses.append(forward()["loss"])
    torch.testing.assert_close(*losses)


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
    for rate in learning_rates(settings):
        assert float(rate) == pytest.approx(schedule.get_last_lr()[0], rel=1e-4)
        optimiser.step()
        schedule.step()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("compiled", [False, True])
@every_case
def test_a_captured_graph_trains_as_eager_execution_does(room, monkeypatch, build, compiled):
    monkeypatch.setattr(step_module, "COMPILE_FROM_STEPS", 0 if compiled else STEPS + 1)
    step = Step(*build(), torch.device("cuda:0"))
    start = snapshot(step)
    replay = fastest_form(step)
    torch.testing.assert_close(snapshot(step), start, rtol=0, atol=0)
    replayed = take_steps(step, replay)
    step.restore(start)
    eager = take_steps(step, step)
    assert len(replayed["history"][:, 0].unique()) == STEPS
    # Atomic additions have no fixed order, so a GPU agrees with itself only closely.
    torch.testing.assert_close(replayed["history"], eager["history"], rtol=0.1, atol=0.01)
