"""The stages of one run: prepare, pretrain, fine-tune and evaluate."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pkgutil import resolve_name

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError, TrainingFailed
from bench.core.method import Need
from bench.data.frames import VOID, Frames
from bench.evaluation.finetune import finetuning_objective
from bench.evaluation.scoring import count_test_pixels, validation_score
from bench.evaluation.segmenter import Segmenter
from bench.methods.context import MethodContext
from bench.models.devices import CPU, device_name, seeded
from bench.models.network import Network
from bench.models.weights import Weights
from bench.runner.plan import Plan
from bench.runner.pretraining import PretrainingPlan
from bench.store.cache import Cache
from bench.store.files import DamagedFile, load_arrays, save_arrays
from bench.store.keys import derive_seed
from bench.store.record import Provenance, TrainingLog
from bench.training.early_stopping import EarlyStopping
from bench.training.loop import Job, train
from bench.training.objective import PARTS, Objective


class Stages:
    """Runs a plan and keeps what the record needs, so that a run that fails half-way can still be recorded."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.settings = plan.strategy.settings
        self.seconds: dict[str, float] = defaultdict(float, prepare=plan.planning_seconds)
        self.provenance: Provenance | None = None
        self.reused_weights = True
        self.finetuning: TrainingLog | None = None
        plan.target.check_unchanged()
        with self._timed("prepare"):
            # Decoding every image now finds a bad file before any training, even among the test frames.
            self.images = plan.target.images(self.settings.size)

    def fine_tuned_model(self, unfinished: Cache) -> Segmenter:
        return self._earlier_model() or self._finetune(self.pretrained_weights(), unfinished)

    def pretrained_weights(self) -> Weights:
        pending = self.plan.pretraining.pending()
        # A later link of a chain must refuse its input before an earlier one has trained for hours.
        if len(pending) > 1 and pending[0].steps:
            for link in pending[1:]:
                self.start_method(link)
        weights = self.weights_of(self.plan.pretraining)
        self.provenance = weights.provenance
        return weights

    def start_method(self, link: PretrainingPlan, start: Weights | None = None) -> Weights | Objective:
        method, seed = link.strategy.method, link.strategy.settings.pretrain.seed
        stage = "pretrain" if Need.OUTSIDE_WEIGHTS in method.needs() else "prepare"
        with self._timed(stage), seeded(CPU, derive_seed("heads", seed)):
            network = Network(self.settings.model, derive_seed("pretraining start", seed))
            if start:
                start.apply_to(network)
            made: Weights | Objective = resolve_name(method.implementation)(method, self._context(link, network))
        return made

    def start_finetuning(self, weights: Weights) -> tuple[Segmenter, Objective]:
        plan, card, labelled = self.plan, self.plan.target.card, self.plan.split.labelled
        network = Network(self.settings.model, derive_seed("fine-tuning start", plan.seed))
        weights.apply_to(network)

        # A class that no labelled frame shows cannot be learnt, so it gets no output. It still counts in the score.
        seen = np.flatnonzero(plan.target.class_pixels[labelled].sum(0))
        labels = plan.target.labels(labelled, self.settings.size)
        outputs = np.where(labels == VOID, VOID, np.searchsorted(seen, labels)).astype(np.int16)
        classes = [(card.class_ids[index], card.class_names[index]) for index in seen]
        segmenter = Segmenter(network, self.settings.size, classes, derive_seed("classifier", plan.seed))
        return segmenter, finetuning_objective(segmenter, self.images[labelled], outputs, self.settings.finetune)

    def weights_of(self, link: PretrainingPlan) -> Weights:
        weights = self._cached_weights(link)
        return weights.only("encoder") if link.encoder_only else weights

    def _cached_weights(self, link: PretrainingPlan) -> Weights:
        cache, key = self.plan.cache, link.cache_key
        path = cache.path("weights", key)
        with cache.claim(key), cache.unfinished(key) as unfinished:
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
            self.plan.target.check_unchanged()
            weights.save(path)
            return weights

    def _earlier_model(self) -> Segmenter | None:
        """That of a run which differs from this one only in what it was scored on, if it was kept."""
        plan = self.plan
        with suppress(BenchError):
            record = plan.results.load(load_arrays(plan.cache.path("finetunings", plan.finetuning_key))[1]["run"])
            segmenter = Segmenter.load(plan.results.model_path(record.id), plan.device)
            self.provenance, self.finetuning = record.pretraining.weights, record.finetuning
            return segmenter
        return None

    def _context(self, link: PretrainingPlan, network: Network) -> MethodContext:
        target, frames, size = self.plan.target, self.plan.split.unlabelled, self.settings.size
        needs = link.strategy.method.needs()
        geometry = target.geometry(frames, size) if Need.GEOMETRY in needs else None
        # Indexing would copy every image.
        images = self.images if len(frames) == len(target) else self.images[frames]
        return MethodContext(
            network=network,
            settings=link.strategy.settings.pretrain,
            device=self.plan.device,
            cache=self.plan.cache,
            frames=Frames(images=images, geometry=geometry) if Need.FRAMES in needs else None,
            true_labels=target.labels(frames, size) if Need.TRUE_LABELS in needs else None,
            source=link.source,
        )

    def _pretrain(
        self, objective: Objective, link: PretrainingPlan, start: Weights | None, unfinished: Cache
    ) -> Weights:
        settings, device = link.strategy.settings.pretrain, self.plan.device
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

    def _finetune(self, weights: Weights, unfinished: Cache) -> Segmenter:
        plan, settings = self.plan, self.settings.finetune
        segmenter, objective = self.start_finetuning(weights)
        stopping = None
        if frames := plan.validation_frames:
            score = validation_score(segmenter, plan.target, frames, self.images[frames])
            stopping = EarlyStopping(objective, score, every=settings.validate_every, patience=settings.patience)
        job = Job(stage="finetune", seed=plan.seed, device=plan.device, unfinished=unfinished)
        self.finetuning = train(objective, settings, job, stopping)
        self.seconds["finetune"] = self.finetuning.seconds
        return segmenter

    def test_counts(self, segmenter: Segmenter, unfinished: Cache) -> NDArray[np.int64]:
        with self._timed("evaluate"):
            return count_test_pixels(segmenter, self.plan.target, self.plan.split.test, unfinished)

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[stage] += time.monotonic() - started
