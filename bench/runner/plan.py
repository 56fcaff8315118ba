"""Turn a `RunSpec` into a `Plan`: every name resolved, every mask checked and every key known. Nothing trains here."""

import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from bench.core.errors import BenchError
from bench.core.method import Need
from bench.core.progress import Reporter
from bench.core.settings import MAX_SEED
from bench.core.strategy import Strategy, resolve_strategy
from bench.core.workspace import Workspace
from bench.data.splits import SPLITS, Split, labelled_count, split_frames
from bench.data.target import Target
from bench.models.devices import choose_device, describe_hardware
from bench.runner.spec import RunSpec
from bench.store.cache import Cache
from bench.store.keys import content_key
from bench.store.results import Results
from bench.training.estimate import seconds_per_pixel

# Raise these when a change to shared code (networks, augmentation, the loop, scoring) changes results.
PRETRAINING_VERSION = 1
FINETUNING_VERSION = 1
ID_LENGTH = 12
# Scoring is a forward pass, but in float32 and one image at a time.
SCORING_COST = 1.5


@dataclass(frozen=True, kw_only=True)
class Plan:
    strategy: Strategy
    target: Target
    split: Split
    seed: int
    device: torch.device
    cache: Cache
    results: Results
    planning_seconds: float

    @cached_property
    def pretraining_key(self) -> str:
        """Covers exactly what pretraining reads, and nothing about fine-tuning."""
        method, settings = self.strategy.method, self.strategy.settings
        read: dict[str, Any] = {"model": settings.model}
        if method.trains:
            read["pretrain"] = [PRETRAINING_VERSION, settings.pretrain.model_dump()]
        if Need.FRAMES in method.needs():
            read["frames"] = [settings.size, self.target.images_fingerprint]
        if Need.GEOMETRY in method.needs():
            read["geometry"] = self.target.geometry_fingerprint
        if Need.TRUE_LABELS in method.needs():
            read["labels"] = self.target.labels_fingerprint
        return content_key(self.strategy.recipe.method, method.version, method.model_dump(), read)

    @cached_property
    def data_fingerprint(self) -> str:
        target = self.target
        return content_key(target.images_fingerprint, target.labels_fingerprint, target.card.class_names)

    @cached_property
    def comparison_key(self) -> str:
        """Covers everything but the strategy and the seed."""
        data = [self.target.name, self.target.files.scene, self.data_fingerprint]
        split = [self.split.name, len(self.split.labelled)]
        recipe = [self.strategy.preset, self.strategy.settings.model_dump(exclude={"pretrain"})]
        return content_key(FINETUNING_VERSION, data, split, recipe)

    @cached_property
    def id(self) -> str:
        return content_key(self.comparison_key, self.strategy.name, self.pretraining_key, self.seed)[:ID_LENGTH]

    @property
    def finished(self) -> bool:
        return self.results.record_path(self.id).exists()

    @property
    def pretraining_cached(self) -> bool:
        return self.cache.path("weights", self.pretraining_key).exists()

    @property
    def pretraining_crops(self) -> int:
        """The budget, in crops through the network. A sample is two views."""
        pretrain = self.strategy.settings.pretrain
        return 2 * pretrain.batch * pretrain.steps if self.strategy.method.trains else 0

    def estimate_seconds(self) -> float:
        if self.finished:
            return 0
        settings = self.strategy.settings
        crops = settings.finetune.steps * settings.finetune.batch + SCORING_COST * len(self.split.test)
        pixels = crops * settings.size**2
        if not self.pretraining_cached:
            pixels += self.pretraining_crops * settings.pretrain.crop**2
        return pixels * seconds_per_pixel(settings.model, settings.size, self.device)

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
            "pretraining_key": self.pretraining_key,
            "pretraining_cached": self.pretraining_cached,
            "estimated_seconds": round(self.estimate_seconds()),
            "hardware": describe_hardware(self.device),
            "settings": self.strategy.all_settings(),
            "labelled_frames": self.target.frame_names(self.split.labelled),
            "test_frames": self.target.frame_names(self.split.test),
        }


def plan_run(spec: RunSpec, workspace: Workspace, reporter: Reporter) -> Plan:
    started = time.monotonic()
    if not 0 <= spec.seed <= MAX_SEED:
        raise BenchError(f"The seed {spec.seed} is out of range. Choose one from 0 to {MAX_SEED}.")
    device = choose_device(spec.device)
    preset = spec.preset or ("standard" if device.type == "cuda" else "quick")
    overrides = {**spec.settings, **({"model": spec.model} if spec.model else {})}
    strategy = resolve_strategy(spec.strategy, preset, overrides, workspace)

    cache = Cache(workspace.cache, reporter)
    target = Target(spec.target, workspace, cache)
    labelled = labelled_count(len(target), spec.label_fraction, spec.label_count)
    split = split_frames(spec.split or SPLITS[0], len(target), labelled, spec.seed)
    for role, frames in (("labelled", split.labelled), ("test", split.test)):
        if not target.class_pixels[frames].any():
            raise BenchError(
                f"Every pixel of the {role} frames is void, as in {target.files.masks[frames[0]]}. "
                "Check the card's void ids, or choose another seed or number of labels."
            )
    return Plan(
        strategy=strategy,
        target=target,
        split=split,
        seed=spec.seed,
        device=device,
        cache=cache,
        results=Results(workspace.results),
        planning_seconds=time.monotonic() - started,
    )
