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
from bench.data.memory import room_for_frames
from bench.models.devices import advising_on_memory, seed_device, seeded, tuned_for_training
from bench.models.weights import load_tensors, overwrite, save_tensors
from bench.store.cache import Cache
from bench.store.files import DamagedFile
from bench.store.keys import derive_seed
from bench.store.record import TrainingLog
from bench.training.early_stopping import EarlyStopping
from bench.training.health import check_features, check_losses
from bench.training.objective import Objective
from bench.training.pools import stream_if_too_large
from bench.training.step import Step, fastest_form

CHECKPOINT_SECONDS = 30
# On a slow disk checkpoints come less often, up to this many times, so that they take 1% of the time at most.
MOST_CHECKPOINT_DELAY = 10
# Reading the loss makes the host wait for a GPU, so it is read rarely. A CPU has nothing to wait for.
GPU_STEPS_BETWEEN_READS = 100
CURVE_POINTS = 100
SIDE_SETTINGS = {"pretrain": "pretrain.crop", "finetune": "size"}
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


def train(
    objective: Objective, settings: TrainingSettings, job: Job, stopping: EarlyStopping | None = None
) -> TrainingLog:
    """Train `objective` in place, from its checkpoint if there is one. Raises `TrainingFailed` if it goes wrong."""
    stream, steps = derive_seed(job.stage, job.seed), settings.total_steps
    sizes = f"{job.stage}.batch (now {settings.batch}) or {SIDE_SETTINGS[job.stage]}"
    with tuned_for_training(job.device), seeded(job.device, stream), advising_on_memory(sizes):
        if held := stream_if_too_large(objective, room_for_frames(job.device), settings.batch, stream):
            job.reporter.note(f"The frames do not all fit on the device. They pass through it {held} at a time.")
        step = Step(objective, settings, job.device)
        state = step.state() | (stopping.state() if stopping else {})
        started = time.monotonic() - _resume(state, job)
        take_step = fastest_form(step)
        taken, save_at = int(step.taken), time.monotonic() + CHECKPOINT_SECONDS
        between_reads = GPU_STEPS_BETWEEN_READS if job.device.type == "cuda" else 1

        def finished() -> bool:
            return taken == steps or (stopping is not None and stopping.exhausted(taken))

        with job.reporter.task(STAGE_TITLES[job.stage], steps, taken) as advance:
            while not finished():
                objective.refill(taken)
                # Every step has its own seed, so a resumed run draws what an unbroken one would.
                seed_device(job.device, stream + taken)
                take_step()
                taken += 1
                if stopping and (taken % stopping.every == 0 or taken == steps):
                    stopping.observe(taken)
                if taken % between_reads == 0 or finished():
                    check_losses(step.history[:taken, 0], max(0, taken - between_reads), job.stage)
                    if (now := time.monotonic()) >= save_at:
                        save_tensors(job.checkpoint, state, {"seconds": now - started})
                        save_at = _next_save(now)
                advance(1)

        if stopping:
            stopping.rewind()
        curves = dict(zip(objective.logged, step.history[:taken].cpu().T, strict=True))
        health = check_features(objective, curves, job.stage)
    return TrainingLog(
        seconds=time.monotonic() - started,
        steps=taken,
        kept_step=int(stopping.best_step) if stopping else taken,
        curves={name: _condense(values) for name, values in curves.items()},
        health=health,
    )


def _next_save(started_saving: float) -> float:
    now = time.monotonic()
    return now + min(max(CHECKPOINT_SECONDS, 100 * (now - started_saving)), MOST_CHECKPOINT_DELAY * CHECKPOINT_SECONDS)


def _resume(state: dict[str, Tensor], job: Job) -> float:
    """Overwrite the live `state` from the checkpoint, if a whole one exists, and return the seconds spent on it."""
    with suppress(DamagedFile):
        saved, details = load_tensors(job.checkpoint)
        overwrite(state, saved)
        job.reporter.note(f"{STAGE_TITLES[job.stage]} resumes at step {int(state['taken'])}.")
        return float(details["seconds"])
    return 0


def _condense(values: Tensor) -> list[float]:
    return [float(f"{stretch.mean():.5g}") for stretch in values.tensor_split(min(CURVE_POINTS, len(values)))]
