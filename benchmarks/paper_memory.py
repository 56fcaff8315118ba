"""Count the memory that a pretraining step holds when its backward pass starts, without allocating it.

    python -m benchmarks.paper_memory --preset paper

It is a floor: a GPU also needs workspace, and compiling changes what is kept.
"""

import argparse

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensorMode

from bench.core.progress import Reporter
from bench.core.workspace import Workspace
from bench.models.devices import CPU
from bench.models.network import Network
from bench.runner.planner import Planner
from bench.runner.spec import RunSpec
from bench.runner.stages import Stages
from bench.training.objective import Objective
from bench.training.step import Step

STRATEGIES = "regconsist,detcon-barlow,mocov2,plrc,simsiam,barlowtwins,pixpro,detcon"


def held_bytes(step: Step) -> int:
    """Activations kept for the backward pass, weights, gradients and the optimiser's state."""
    for module in step.objective.modules():
        if isinstance(module, Network):
            module.bfloat16_training = True
    storages = {}

    def keep(tensor: Tensor) -> Tensor:
        storages[tensor.untyped_storage()._cdata] = tensor.untyped_storage().nbytes()
        return tensor

    with FakeTensorMode(allow_non_fake_inputs=True), torch.autograd.graph.saved_tensors_hooks(keep, lambda kept: kept):
        step.objective()
    return sum(storages.values()) + sum(tensor.nbytes for tensor in (*step.state().values(), *step.parameters))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strategies", default=STRATEGIES)
    parser.add_argument("--target", default="demo")
    parser.add_argument("--preset", default="paper")
    options = parser.parse_args()
    for strategy in options.strategies.split(","):
        spec = RunSpec(strategy=strategy, target=options.target, preset=options.preset, device="cpu")
        plan = Planner(Workspace.current(), Reporter()).plan(spec)
        objective = Stages(plan).start_method(plan.pretraining)
        assert isinstance(objective, Objective)
        print(f"{strategy:<16}{held_bytes(Step(objective, plan.strategy.settings.pretrain, CPU)) / 2**30:6.1f} GiB")


if __name__ == "__main__":
    main()
