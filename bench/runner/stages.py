"""The stages of one run: prepare, pretrain, fine-tune and evaluate."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pkgutil import resolve_name

import numpy as np

from bench.core.method import Need
from bench.data.frames import VOID, Frames
from bench.evaluation.finetune import Finetuning
from bench.evaluation.metrics import COUNT_NAMES, summarise
from bench.evaluation.scoring import count_test_pixels
from bench.evaluation.segmenter import Segmenter
from bench.methods.context import MethodContext
from bench.models.devices import device_name
from bench.models.network import Network
from bench.models.weights import Weights
from bench.runner.plan import Plan
from bench.store.cache import Cache
from bench.store.files import DamagedFile, save_arrays
from bench.store.keys import derive_seed
from bench.store.record import Metrics, Provenance, TrainingLog
from bench.training.loop import Job, train
from bench.training.objective import Objective


class Stages:
    """Runs a plan and keeps what the record needs, so that a run that fails half-way can still be recorded."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.settings = plan.strategy.settings
        self.seconds: dict[str, float] = defaultdict(float, prepare=plan.planning_seconds)
        self.provenance: Provenance | None = None
        self.reused_weights = False
        self.finetuning: TrainingLog | None = None
        with self._timed("prepare"):
            # Decoding every image now finds a bad file before any training, even among the test frames.
            self.images = plan.target.images(self.settings.size)

    def run(self, unfinished: Cache) -> Metrics:
        weights = self._weights()
        self.provenance = weights.provenance
        return self._evaluate(self._finetune(weights, unfinished), unfinished)

    def start_method(self) -> Weights | Objective:
        method = self.plan.strategy.method
        with self._timed("prepare" if method.trains else "pretrain"):
            made: Weights | Objective = resolve_name(method.implementation)(method, self._method_context())
        return made

    def _weights(self) -> Weights:
        cache, key = self.plan.cache, self.plan.pretraining_key
        path = cache.path("weights", key)
        with cache.claim(key), cache.unfinished(key) as unfinished:
            with suppress(DamagedFile):
                weights = Weights.load(path)
                self.reused_weights = True
                return weights
            made = self.start_method()
            weights = made if isinstance(made, Weights) else self._pretrain(made, unfinished)
            weights.save(path)
            return weights

    def _method_context(self) -> MethodContext:
        target, size, needs = self.plan.target, self.settings.size, self.plan.strategy.method.needs()
        geometry = target.geometry(size) if Need.GEOMETRY in needs else None
        return MethodContext(
            network=Network(self.settings.model, derive_seed("pretraining start", self.settings.pretrain.seed)),
            settings=self.settings.pretrain,
            device=self.plan.device,
            cache=self.plan.cache,
            frames=Frames(images=self.images, geometry=geometry) if Need.FRAMES in needs else None,
            true_labels=target.labels(range(len(target)), size) if Need.TRUE_LABELS in needs else None,
        )

    def _pretrain(self, objective: Objective, unfinished: Cache) -> Weights:
        plan, settings = self.plan, self.settings.pretrain
        job = Job(stage="pretrain", seed=settings.seed, device=plan.device, unfinished=unfinished)
        log = train(objective, settings, job)
        self.seconds["pretrain"] = log.seconds
        provenance = Provenance(
            origin=f"{plan.strategy.recipe.method} on {len(self.images)} frames",
            parts=("encoder",) if settings.transfer == "encoder" else objective.trained_parts,
            crops=plan.pretraining_crops,
            device=device_name(plan.device),
            training=log,
        )
        return Weights.of(objective.network, provenance)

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
        return segmenter, Finetuning(segmenter, self.images[labelled], outputs, self.settings.finetune)

    def _finetune(self, weights: Weights, unfinished: Cache) -> Segmenter:
        segmenter, objective = self.start_finetuning(weights)
        job = Job(stage="finetune", seed=self.plan.seed, device=self.plan.device, unfinished=unfinished)
        self.finetuning = train(objective, self.settings.finetune, job)
        self.seconds["finetune"] = self.finetuning.seconds
        return segmenter

    def _evaluate(self, segmenter: Segmenter, unfinished: Cache) -> Metrics:
        plan, class_names = self.plan, self.plan.target.card.class_names
        with self._timed("evaluate"):
            counts = count_test_pixels(segmenter, plan.target, plan.split.test, unfinished)
        by_name = {name: counts[:, index] for index, name in enumerate(COUNT_NAMES)}
        save_arrays(plan.results.counts_path(plan.id), by_name, {"classes": class_names})
        segmenter.save(plan.results.model_path(plan.id))
        return summarise(counts, class_names)

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        self.seconds[stage] += time.monotonic() - started
