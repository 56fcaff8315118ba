"""Turn a `RunSpec` into a `Plan`: every name resolved, every mask checked and every key known. Nothing trains here."""

import operator
import time
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from bench.core.errors import BenchError
from bench.core.progress import Reporter
from bench.core.settings import MAX_SEED
from bench.core.strategy import Strategy, resolve_strategy
from bench.core.workspace import Workspace
from bench.data.splits import SPLITS, Split, split_frames
from bench.data.target import Target
from bench.models.devices import choose_device, describe_hardware
from bench.models.network import Network
from bench.runner.pretraining import PretrainingPlan
from bench.runner.spec import RunSpec
from bench.store.cache import Cache
from bench.store.keys import content_key
from bench.store.results import Results
from bench.training.estimate import seconds_per_crop

# Raise it when a change to shared code (networks, augmentation, the loop, scoring) changes a run's scores.
VERSION = 1
ID_LENGTH = 12
# Scoring is a forward pass, but in float32 and one image at a time.
SCORING_COST = 2


@dataclass(frozen=True, kw_only=True)
class Plan:
    strategy: Strategy
    target: Target
    split: Split
    pretraining: PretrainingPlan
    seed: int
    device: torch.device
    cache: Cache
    results: Results
    planning_seconds: float

    @cached_property
    def data_fingerprint(self) -> str:
        target, frames = self.target, range(len(self.target))
        return content_key(
            target.images_fingerprint(frames), target.labels_fingerprint(frames), target.card.class_names
        )

    @cached_property
    def comparison_key(self) -> str:
        """Covers everything but the strategy and the seed."""
        data = [self.target.name, self.target.files.scene, self.data_fingerprint]
        split = [self.split.name, len(self.split.labelled)]
        recipe = [self.strategy.preset, self.strategy.settings.model_dump(exclude={"pretrain"})]
        return content_key(VERSION, data, split, recipe)

    @cached_property
    def id(self) -> str:
        return content_key(self.comparison_key, self.strategy.name, self.pretraining.key, self.seed)[:ID_LENGTH]

    @property
    def finished(self) -> bool:
        return self.results.record_path(self.id).exists()

    @property
    def validation_frames(self) -> list[int]:
        """Those that early stopping reads. Without a validation split there is none."""
        return self.split.validation if self.strategy.settings.finetune.patience else []

    def estimate_seconds(self) -> float:
        if self.finished:
            return 0
        settings = self.strategy.settings
        finetuning = settings.finetune.steps * settings.finetune.batch
        crops_by_side = Counter({settings.size: finetuning + SCORING_COST * len(self.split.test)})
        for link in self.pretraining.pending():
            crops_by_side += Counter({link.strategy.settings.pretrain.crop: link.crops})
        return sum(crops * seconds_per_crop(settings.model, side, self.device) for side, crops in crops_by_side.items())

    def describe(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "strategy": self.strategy.name,
            "target": self.target.name,
            "scene": self.target.files.scene,
            "folder": str(self.target.files.root),
            "preset": self.strategy.preset,
            "seed": self.seed,
            "split": self.split.name,
            "finished": self.finished,
            "pretraining_key": self.pretraining.key,
            "pretraining_steps": sum(link.steps for link in self.pretraining.pending()),
            "estimated_seconds": round(self.estimate_seconds()),
            "hardware": describe_hardware(self.device),
            "settings": self.strategy.all_settings(),
            "labelled_frames": self.target.frame_names(self.split.labelled),
            "validation_frames": self.target.frame_names(self.validation_frames),
            "test_frames": self.target.frame_names(self.split.test),
        }


def plan_run(spec: RunSpec, workspace: Workspace, reporter: Reporter) -> Plan:
    started = time.monotonic()
    seed = operator.index(spec.seed)  # keys are made from JSON, which has no NumPy integers
    if not 0 <= seed <= MAX_SEED:
        raise BenchError(f"The seed {seed} is out of range. Choose one from 0 to {MAX_SEED}.")
    device = choose_device(spec.device)
    preset = spec.preset or ("standard" if device.type == "cuda" else "quick")
    overrides = {**spec.settings, **({"model": spec.model} if spec.model else {})}
    strategy = _fitted_to_model(resolve_strategy(spec.strategy, preset, overrides, workspace))

    cache = Cache(workspace.cache, reporter)
    target = Target(spec.target, workspace, cache)
    split = split_frames(spec.split or SPLITS[0], len(target), spec.label_fraction, spec.label_count, seed)
    _check_labels(target, split)
    if strategy.settings.finetune.patience and not split.validation:
        reporter.note(f"The split '{split.name}' has no validation frames, so nothing stops early. 70-10-20 has.")
    return Plan(
        strategy=strategy,
        target=target,
        split=split,
        pretraining=PretrainingPlan(strategy, target, split, workspace),
        seed=seed,
        device=device,
        cache=cache,
        results=Results(workspace.results),
        planning_seconds=time.monotonic() - started,
    )


def _check_labels(target: Target, split: Split) -> None:
    fix = "Check the card's void ids, or choose another seed or number of labels."
    for role, frames in (("labelled", split.labelled), ("validation", split.validation), ("test", split.test)):
        if frames and not target.class_pixels[frames].any():
            raise BenchError(f"Every pixel of the {role} frames is void, as in {target.files.masks[frames[0]]}. {fix}")
    if target.class_pixels[split.labelled].any(0).sum() < 2:
        mask = target.files.masks[split.labelled[0]]
        raise BenchError(f"The labelled frames show one class only, as in {mask}, so there is nothing to learn. {fix}")


def _fitted_to_model(strategy: Strategy) -> Strategy:
    network = Network(strategy.settings.model, seed=0)
    network.require_side(strategy.settings.size, "size")
    strategy = strategy.for_model()
    for crop in {link.settings.pretrain.crop for link in strategy.chain if link.method.trains}:
        network.require_side(crop, "pretrain.crop")
    return strategy
