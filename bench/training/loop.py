"""The one training loop."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import torch
from torch import Tensor

from bench.core.progress import Reporter
from bench.core.settings import TrainingSettings
from bench.models.devices import seed_device, seeded, tuned_for_training
from bench.models.weights import load_tensors, save_tensors
from bench.store.cache import Cache
from bench.store.files import DamagedFile
from bench.store.keys import derive_seed
from bench.store.record import TrainingLog
from bench.training.health import check_features, check_losses
from bench.training.objective import Objective
from bench.training.step import Step, fastest_form

CHECKPOINT_SECONDS = 30
# Reading the loss makes the host wait for a GPU, so it is read rarely. A CPU has nothing to wait for.
GPU_STEPS_BETWEEN_READS = 100
CURVE_POINTS = 100
STAGE_TITLES = {"pretrain": "Pretraining", "finetune": "Fine-tuning"}


@dataclass(frozen=True, kw_only=True)
class Job:
    """Where and under what seed a training runs."""

    stage: Literal["pretrain", "finetune"]
    seed: int
    device: torch.device
    unfinished: Cache

    @property
    def checkpoint(self) -> Path:
        return self.unfinished.path("training", self.stage)

    @property
    def reporter(self) -> Reporter:
        return self.unfinished.reporter


def train(objective: Objective, settings: TrainingSettings, job: Job) -> TrainingLog:
    """Train `objective` in place, from its checkpoint if there is one. Raises `TrainingFailed` if it goes wrong."""
    stream = derive_seed(job.stage, job.seed)
    with tuned_for_training(job.device), seeded(job.device, stream):
        step = Step(objective, settings, job.device)
        started = time.monotonic() - _resume(step, job)
        take_step = fastest_form(step)
        first = int(step.taken)
        between_reads = GPU_STEPS_BETWEEN_READS if job.device.type == "cuda" else 1
        saved_at = time.monotonic()

        with job.reporter.task(STAGE_TITLES[job.stage], settings.steps, first) as advance:
            for start in range(first, settings.steps, between_reads):
                stop = min(start + between_reads, settings.steps)
                for number in range(start, stop):
                    # Every step has its own seed, so a resumed run draws what an unbroken one would.
                    seed_device(job.device, stream + number)
                    take_step()
                check_losses(step.history[:stop, 0], job.stage)
                if time.monotonic() - saved_at >= CHECKPOINT_SECONDS or stop == settings.steps:
                    save_tensors(job.checkpoint, step.state(), {"seconds": time.monotonic() - started})
                    saved_at = time.monotonic()
                advance(stop - start)

        health = check_features(objective, step.history[:, 0], job.stage)
    curves = {name: _condense(values) for name, values in zip(objective.logged, step.history.cpu().T, strict=True)}
    return TrainingLog(seconds=time.monotonic() - started, curves=curves, health=health)


def _resume(step: Step, job: Job) -> float:
    """Load the checkpoint, if a whole one exists, and return the seconds spent on it."""
    with suppress(DamagedFile):
        state, details = load_tensors(job.checkpoint)
        step.restore(state)
        job.reporter.note(f"{STAGE_TITLES[job.stage]} resumes at step {int(step.taken)} of {len(step.history)}.")
        return float(details["seconds"])
    return 0


def _condense(values: Tensor) -> list[float]:
    return [float(f"{stretch.mean():.5g}") for stretch in values.tensor_split(min(CURVE_POINTS, len(values)))]
