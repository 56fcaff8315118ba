"""Carry a pretraining out, link by link, or read its weights from the cache."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pkgutil import resolve_name

import torch

from bench.core.errors import TrainingFailed
from bench.core.method import Need
from bench.data.frames import Frames
from bench.methods.context import MethodContext
from bench.models.devices import CPU, device_name, seeded
from bench.models.network import Network
from bench.models.weights import Weights
from bench.runner.pretraining import PretrainingPlan
from bench.store.cache import Cache
from bench.store.files import DamagedFile, load_arrays, save_arrays
from bench.store.keys import derive_seed
from bench.store.record import Provenance
from bench.training.loop import Job, train
from bench.training.objective import PARTS, Objective


class Pretrainer:
    def __init__(self, pretraining: PretrainingPlan, device: torch.device) -> None:
        self.pretraining = pretraining
        self.device = device
        self.settings = pretraining.strategy.settings
        self.seconds: dict[str, float] = defaultdict(float)
        self.provenance: Provenance | None = None
        self.reused_weights = True

    def pretrained_weights(self) -> Weights:
        pending = self.pretraining.pending()
        # A later link of a chain must refuse its input before an earlier one has trained for hours.
        if len(pending) > 1 and pending[0].steps:
            for link in pending[1:]:
                self.start_method(link)
        weights = self.weights_of(self.pretraining)
        self.provenance = weights.provenance
        return weights

    def start_method(self, link: PretrainingPlan, start: Weights | None = None) -> Weights | Objective:
        method, seed = link.strategy.method, link.strategy.settings.pretrain.seed
        stage = "pretrain" if Need.OUTSIDE_WEIGHTS in method.needs() else "prepare"
        with self.timed(stage), seeded(CPU, derive_seed("heads", seed)):
            network = Network(self.settings.model, derive_seed("pretraining start", seed))
            if start:
                start.apply_to(network)
            made: Weights | Objective = resolve_name(method.implementation)(method, self.method_context(link, network))
        return made

    def weights_of(self, link: PretrainingPlan) -> Weights:
        weights = self._cached_weights(link)
        return weights.only("encoder") if link.encoder_only else weights

    def _cached_weights(self, link: PretrainingPlan) -> Weights:
        cache, key = link.target.cache, link.cache_key
        path = cache.path("weights", key)
        with cache.claims.hold(key), cache.unfinished(key) as unfinished:
            with suppress(DamagedFile):
                return Weights.load(path)
            # A sweep's other cells would train into the same failure.
            with suppress(DamagedFile):
                raise TrainingFailed(**load_arrays(cache.path("failures", key))[1])
            self.reused_weights = False
            start = self.weights_of(link.start) if link.start else None
            made = self.start_method(link, start)
            try:
                weights = made if isinstance(made, Weights) else self._pretrain(made, link, start, unfinished)
            except TrainingFailed as failure:
                save_arrays(cache.path("failures", key), {}, {"status": failure.status, "message": str(failure)})
                raise
            link.target.check_unchanged()
            weights.save(path)
            return weights

    def method_context(self, link: PretrainingPlan, network: Network) -> MethodContext:
        target, frames, size = link.target, link.frames, self.settings.size
        needs = link.strategy.method.needs()
        geometry = target.geometry(frames, size) if Need.GEOMETRY in needs else None
        return MethodContext(
            network=network,
            settings=link.strategy.settings.pretrain,
            device=self.device,
            cache=link.target.cache,
            frames=Frames(images=target.images(size, frames), geometry=geometry) if Need.FRAMES in needs else None,
            true_labels=target.labels(frames, size) if Need.TRUE_LABELS in needs else None,
            source=link.source,
        )

    def _pretrain(
        self, objective: Objective, link: PretrainingPlan, start: Weights | None, unfinished: Cache
    ) -> Weights:
        settings, device = link.strategy.settings.pretrain, self.device
        log = train(
            objective, settings, Job(stage="pretrain", seed=settings.seed, device=device, unfinished=unfinished)
        )
        self.seconds["pretrain"] += log.seconds

        earlier = start.provenance if start else Provenance(origin="")
        data = (
            f"{len(link.source.usable)} frames of {link.source.name}"
            if link.source
            else f"{len(objective.images)} frames"
        )
        parts = tuple(part for part in PARTS if part in (*earlier.parts, *objective.trained_parts))
        provenance = Provenance(
            origin=", then ".join(filter(None, (earlier.origin, f"{link.strategy.recipe.method} on {data}"))),
            parts=parts,
            crops=earlier.crops + link.crops,
            seconds=earlier.seconds + log.seconds,
            device=device_name(device),
            training=log,
        )
        return Weights.of(objective.network, provenance)

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[stage] += time.monotonic() - started
