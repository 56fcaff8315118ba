"""A CUDA graph replays a fixed list of kernels. So does a trace, which lets a CPU check what would break on a GPU."""

import copy

import torch
from torch.fx.experimental.proxy_tensor import make_fx

from bench.models.devices import CPU, seed_device
from bench.training import step as step_module
from bench.training.step import Step, fastest_form

STEPS = 4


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


def assert_capturable(objective, settings):
    """A replayed trace equals eager execution, nothing touches the host, and the loss compiles to one graph."""
    elsewhere = copy.deepcopy(objective)
    eager, replayed, trace = eager_and_replayed(Step(objective, settings, CPU))
    torch.testing.assert_close(replayed, eager, rtol=0, atol=0)
    assert len(eager["history"][:, 0].unique()) == STEPS

    operators = {node.target for node in trace.graph.nodes if hasattr(node.target, "tags")}
    syncing = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output}
    # Indexing has a fixed shape unless the index is a mask, which the meta device refuses below.
    assert {str(operator) for operator in operators if syncing & set(operator.tags)} <= {"aten.index.Tensor"}
    assert torch.ops.aten.lift_fresh_copy.default not in operators, "a tensor is built from Python values"

    torch.compiler.reset()
    torch.compile(elsewhere.to("meta").train(), fullgraph=True, backend="eager")()["loss"].backward()


def assert_captured_graph_trains(objective, settings, monkeypatch, compiled):
    monkeypatch.setattr(step_module, "COMPILE_FROM_STEPS", 0 if compiled else STEPS + 1)
    torch.compiler.reset()
    step = Step(objective, settings, torch.device("cuda:0"))
    start = snapshot(step)
    replay = fastest_form(step)
    torch.testing.assert_close(snapshot(step), start, rtol=0, atol=0)
    replayed = take_steps(step, replay)
    step.restore(start)
    eager = take_steps(step, step)
    assert len(replayed["history"][:, 0].unique()) == STEPS
    # Atomic additions have no fixed order, so a GPU agrees with itself only closely.
    torch.testing.assert_close(replayed["history"], eager["history"], rtol=0.1, atol=0.01)
