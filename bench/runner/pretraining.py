"""One pretraining of a plan: what it reads, and the key under which its weights are cached."""

from functools import cached_property
from typing import Any

from bench.core.errors import BenchError
from bench.core.method import Need, SourceRequest
from bench.core.strategy import Strategy
from bench.core.workspace import Workspace
from bench.data.readers.base import load_reader
from bench.data.source import Source
from bench.data.splits import Split
from bench.data.target import Target
from bench.store.keys import content_key, file_key

# Raise it when a change to shared code (networks, augmentation, the loop) changes what pretraining yields.
VERSION = 1


class PretrainingPlan:
    """One link of a chain. `start` is the link before it."""

    def __init__(self, strategy: Strategy, target: Target, split: Split, workspace: Workspace) -> None:
        self.strategy = strategy
        self.target = target
        self.split = split
        self.start = PretrainingPlan(strategy.start, target, split, workspace) if strategy.start else None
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
        return content_key(self.cache_key, "encoder") if self.encoder_only else self.cache_key

    @cached_property
    def cache_key(self) -> str:
        """Covers exactly what pretraining reads: nothing about fine-tuning, nor how much is then transferred."""
        method, settings, frames = self.strategy.method, self.strategy.settings, self.split.unlabelled
        read: dict[str, Any] = {"model": settings.model, "start": self.start and self.start.key}
        if method.trains:
            read["pretrain"] = [VERSION, settings.size, settings.pretrain.model_dump(exclude={"transfer"})]
        if Need.FRAMES in method.needs():
            read["frames"] = [settings.size, self.target.images_fingerprint(frames)]
        if Need.GEOMETRY in method.needs():
            read["geometry"] = self.target.geometry_fingerprint(frames)
        if Need.TRUE_LABELS in method.needs():
            read["labels"] = self.target.labels_fingerprint(frames)
        if self.source:
            read["source"] = self.source.fingerprint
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

    def pending(self) -> list["PretrainingPlan"]:
        """The links that are not cached and are needed, first to last."""
        if self.target.cache.path("weights", self.cache_key).exists():
            return []
        return [*(self.start.pending() if self.start else []), self]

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
        source = Source(name, samples, request.frames, settings.size, settings.pretrain, cache)

        labelled = source.image_keys()
        for key in self.target.image_keys(self.split.test + self.split.validation):
            if key in labelled:
                raise BenchError(
                    f"The source '{request.dataset}' holds {labelled[key]}, which this run is scored on, so its "
                    "labels would leak. Choose a source that shares no frame with the target."
                )
        return source
