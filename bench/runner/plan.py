"""A run with every name resolved, every mask checked and every key known."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch

from bench.core.strategy import Strategy
from bench.data import carrying
from bench.data.splits import Split
from bench.data.target import Target
from bench.models.devices import describe_hardware
from bench.runner.choosing import Chooser
from bench.runner.other_tests import OtherTest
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
    # With the preset decided, so that it means the same on any machine.
    spec: RunSpec
    split: Split
    chooser: Chooser | None
    other_tests: tuple[OtherTest, ...]
    pretraining: PretrainingPlan
    seed: int
    device: torch.device
    results: Results
    planning_seconds: float

    @property
    def strategy(self) -> Strategy:
        return self.pretraining.strategy

    @property
    def target(self) -> Target:
        return self.pretraining.target

    @property
    def cache(self) -> Cache:
        return self.target.cache

    @cached_property
    def comparison_key(self) -> str:
        """Covers everything but the strategy and the seed."""
        data = [self.target.name, self.target.files.scene, self.target.fingerprint]
        split: list[Any] = [self.split.name, len(self.split.labelled)]
        if self.split.name in self.target.card.splits:
            # A card, or the parts on disk, can change what its name means.
            split.append(content_key(self.split.pool, self.split.validation, self.split.test))
        recipe = [self.strategy.preset, self.strategy.settings.model_dump(exclude={"pretrain"})]
        choosing = [self.chooser.key] if self.chooser else []
        return content_key(VERSION, data, split, recipe, *self._carrying, *choosing)

    @cached_property
    def id(self) -> str:
        others: list[Any] = [(str(target), target.fingerprint, frames) for target, frames in self.other_tests]
        if not self.strategy.method.uses_network:
            others.append(self.target.geometry_fingerprint(self.split.test))
        key = content_key(self.comparison_key, self.strategy.name, self.pretraining.key, self.seed, *others)
        return key[:ID_LENGTH]

    @cached_property
    def finetuning_key(self) -> str:
        """Covers exactly what fine-tuning reads, and so nothing about the test frames."""
        target, recipe = self.target, self.strategy.settings.model_dump(exclude={"pretrain"})
        read = [
            (target.images_fingerprint(frames), target.labels_fingerprint(frames))
            for frames in (self.split.labelled, self.validation_frames)
        ]
        return content_key(
            VERSION, self.pretraining.key, recipe, self.seed, read, target.card.class_names, *self._carrying
        )

    @cached_property
    def _carrying(self) -> list[Any]:
        """For keys: what propagation reads besides the labels, or nothing."""
        if not self.spec.propagate:
            return []
        frames = self.split.unlabelled
        return [carrying.VERSION, self.target.geometry_fingerprint(frames), self.target.images_fingerprint(frames)]

    @property
    def finished(self) -> bool:
        return self.results.record_path(self.id).exists()

    @property
    def validation_frames(self) -> list[int]:
        """Those that early stopping reads. Without a validation split there is none."""
        return self.split.validation if self.strategy.settings.finetune.patience else []

    def finetuning_seconds(self) -> float:
        """An estimate, with scoring."""
        settings = self.strategy.settings
        scored = len(self.split.test) + sum(len(other.frames) for other in self.other_tests)
        trained = settings.finetune.steps * settings.finetune.batch if self.strategy.method.uses_network else 0
        return (trained + SCORING_COST * scored) * seconds_per_crop(settings.model, settings.size, self.device)

    def estimate_seconds(self) -> float:
        if self.finished:
            return 0
        pretraining = sum(link.estimate_seconds(self.device) for link in self.pretraining.pending())
        return pretraining + self.finetuning_seconds()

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
            "propagate": self.spec.propagate,
            "choose": self.spec.choose,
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
