"""Time the real pretraining and fine-tuning steps against the limit: the bare network on a resident batch.

python benchmarks/step_time.py --preset quick      # on a GPU: --preset paper
"""

import argparse
import time
from statistics import median

import numpy as np
import torch
from torch import Tensor

from bench.core.progress import Reporter
from bench.core.settings import TrainingSettings
from bench.core.workspace import Workspace
from bench.models.devices import describe_hardware, tuned_for_training
from bench.models.network import Network
from bench.models.weights import Weights
from bench.runner.planner import Planner
from bench.runner.spec import RunSpec
from bench.runner.stages import Stages
from bench.store.record import Provenance
from bench.training.objective import Objective
from bench.training.step import Step, fastest_form

ROUNDS = 9
STEPS_PER_ROUND = 4
# Long enough to be compiled on a GPU.
SCHEDULE = {"pretrain.steps": 20_000, "finetune.steps": 20_000}


class BareNetwork(Objective):
    def __init__(self, model: str, crops: int, side: int) -> None:
        super().__init__(Network(model, seed=0), np.zeros(0))
        self.hold(batch=torch.rand(crops, 3, side, side))

    def forward(self) -> dict[str, Tensor]:
        return {"loss": self.network(self.batch).square().mean()}


def milliseconds(objectives: list[Objective], settings: TrainingSettings, device: torch.device) -> list[float]:
    """The median step time of each. They take turns, so that a busy machine slows all alike."""
    steps = [Step(objective, settings, device) for objective in objectives]
    forms = [fastest_form(step) for step in steps]
    timings: list[list[float]] = [[] for _ in steps]
    for _ in range(ROUNDS):
        for step, take, own in zip(steps, forms, timings, strict=True):
            started = time.perf_counter()
            for _ in range(STEPS_PER_ROUND):
                take()
            int(step.taken)  # waits for the device
            own.append(1000 * (time.perf_counter() - started) / STEPS_PER_ROUND)
    return [median(own) for own in timings]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--strategy", default="regconsist")
    parser.add_argument("--target", default="demo")
    parser.add_argument("--preset")
    plan = Planner(Workspace.current(), Reporter()).plan(RunSpec(**vars(parser.parse_args()), settings=SCHEDULE))
    stages, settings = Stages(plan), plan.strategy.settings
    pretraining = stages.start_method(plan.pretraining)
    assert isinstance(pretraining, Objective), "this strategy trains nothing"
    _, finetuning = stages.start_finetuning(Weights(provenance=Provenance(origin="random")))

    print(plan.strategy.preset, describe_hardware(plan.device))
    with tuned_for_training(plan.device):
        for name, objective, own, crops, side in (
            (
                plan.strategy.name,
                pretraining,
                settings.pretrain,
                settings.pretrain.crops_per_step,
                settings.pretrain.crop,
            ),
            ("fine-tuning", finetuning, settings.finetune, settings.finetune.batch, settings.size),
        ):
            ours, limit = milliseconds([objective, BareNetwork(settings.model, crops, side)], own, plan.device)
            print(f"{name:<14}{ours:7.1f} ms   limit {limit:7.1f} ms   ratio {ours / limit:.2f}")


if __name__ == "__main__":
    main()
