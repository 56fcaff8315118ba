"""One pretraining of a plan: what it reads, and the key under which its weights are cached."""

from functools import cached_property
from typing import Any

import torch

from bench.core.errors import BenchError
from bench.core.method import Need, SourceRequest
from bench.core.settings import PretrainSettings
from bench.core.strategy import Strategy
from bench.core.workspace import Workspace
from bench.data.readers.base import load_reader
from bench.data.source import Source
from bench.data.target import Target
from bench.store.keys import content_key, file_key
from bench.training.estimate import seconds_per_crop

# Raise it when a change to shared code (networks, augmentation, the loop) changes what pretraining yields.
VERSION = 1


class PretrainingPlan:
    """One link of a chain. `start` is the link before it."""

    def __init__(self, strategy: Strategy, target: Target, frames: list[int], workspace: Workspace) -> None:
        """`frames` are those of the target that it may read."""
        self.strategy = strategy
        self.target = target
        self.frames = frames
        self.start = PretrainingPlan(strategy.start, target, frames, workspace) if strategy.start else None
        if missing := strategy.method.missing():
            raise BenchError(f"The strategy '{strategy.name}' is not ready. {missing}")
        request = strategy.method.labelled_source()
        self.source = self._open_source(request, workspace) if request else None

    @property
    def encoder_only(self) -> bool:
        return self.strategy.method.trains and self.strategy.settings.pretrain.transfer == "encoder"

    @property
    def key(self) -> str:
        """Identifies the weights that are handed on."""
        return self._as_handed_on(self.cache_key)

    @cached_property
    def family(self) -> str:
        """The key that it would have under pretraining seed 0."""
        settings = self.strategy.settings.pretrain.model_copy(update={"seed": 0})
        source = self.source and self.source.drawn_for(settings)
        return self._as_handed_on(self._key_of(settings, self.start.family if self.start else None, source))

    @cached_property
    def cache_key(self) -> str:
        """Covers exactly what pretraining reads: nothing about fine-tuning, nor how much is then transferred."""
        return self._key_of(self.strategy.settings.pretrain, self.start.key if self.start else None, self.source)

    def _as_handed_on(self, key: str) -> str:
        return content_key(key, "encoder") if self.encoder_only else key

    def _key_of(self, pretrain: PretrainSettings, start: str | None, source: Source | None) -> str:
        method, settings, frames = self.strategy.method, self.strategy.settings, self.frames
        read: dict[str, Any] = {"model": settings.model, "start": start}
        if method.trains:
            read["pretrain"] = [VERSION, settings.size, pretrain.model_dump(exclude={"transfer"})]
        if Need.FRAMES in method.needs():
            read["frames"] = [settings.size, self.target.images_fingerprint(frames)]
        if Need.GEOMETRY in method.needs():
            read["geometry"] = self.target.geometry_fingerprint(frames)
        if Need.TRUE_LABELS in method.needs():
            read["labels"] = self.target.labels_fingerprint(frames)
        if source:
            read["source"] = source.fingerprint
        if file := method.weights_file():
            read["file"] = file_key(file)
        return content_key(self.strategy.recipe.method, method.version, method.model_dump(mode="json"), read)

    @property
    def steps(self) -> int:
        return self.strategy.settings.pretrain.total_steps if self.strategy.method.trains else 0

    @property
    def crops(self) -> int:
        """The budget, in crops through the network."""
        return self.steps * self.strategy.settings.pretrain.crops_per_step

    def estimate_seconds(self, device: torch.device) -> float:
        settings = self.strategy.settings
        return self.crops and self.crops * seconds_per_crop(settings.model, settings.pretrain.crop, device)

    def pending(self) -> list["PretrainingPlan"]:
        """The links that are not cached and are needed, first to last."""
        if self.target.cache.path("weights", self.cache_key).exists():
            return []
        return [*(self.start.pending() if self.start else []), self]

    def refuse_leak(self, target: Target, scored: list[int]) -> None:
        """No link may train on the labels of `target`'s `scored` frames."""
        if self.start:
            self.start.refuse_leak(target, scored)
        if not self.source:
            return
        for key in target.image_keys(scored):
            if path := self.source.image_keys.get(key):
                raise BenchError(
                    f"The source '{self.source.name}' holds {path}, which this run is scored on, so its "
                    "labels would leak. Choose a source that shares no frame with the target."
                )

    def _open_source(self, request: SourceRequest, workspace: Workspace) -> Source:
        name, _, scene = request.dataset.partition(":")
        reader, settings, cache = load_reader(name, workspace), self.strategy.settings, self.target.cache
        samples = reader.samples(scene, cache, frames=request.frames, size=settings.size)
        if self.strategy.preset != "smoke":
            if reader.is_partial(len(samples)):
                raise BenchError(
                    f"{reader.folder} is a partial copy: {len(samples)} of {reader.card.expected_frames} frames. It "
                    f"would not be the published source, so it runs only with --preset smoke. {reader.card.how_to_get}"
                )
            if len(samples) < request.frames:
                raise BenchError(f"'{name}' has {len(samples)} frames, fewer than supervised.frames. Lower it.")
        return Source(name, samples, request.frames, settings.size, settings.pretrain, cache)
