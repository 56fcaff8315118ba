"""The stages of one run: prepare, pretrain, fine-tune and evaluate."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.data.carrying import Carrier
from bench.data.frames import VOID
from bench.evaluation.finetune import finetuning_objective
from bench.evaluation.metrics import count_pixels, summarise
from bench.evaluation.scoring import count_test_pixels, validation_score
from bench.evaluation.segmenter import Segmenter
from bench.models.network import Network
from bench.models.weights import Weights
from bench.runner.other_tests import OtherTest
from bench.runner.plan import Plan
from bench.runner.pretrainer import Pretrainer
from bench.store.cache import Cache
from bench.store.files import load_arrays
from bench.store.keys import content_key, derive_seed
from bench.store.record import OtherScores, TrainingLog
from bench.training.early_stopping import EarlyStopping
from bench.training.loop import Job, train
from bench.training.objective import Objective


class Stages(Pretrainer):
    """Runs a plan and keeps what the record needs, so that a run that fails half-way can still be recorded."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan.pretraining, plan.device)
        self.plan = plan
        self.seconds["prepare"] = plan.planning_seconds
        self.finetuning: TrainingLog | None = None
        self.carried_percent: float | None = None
        with self.timed("prepare"):
            for target in (plan.target, *(other.target for other in plan.other_tests)):
                target.check_unchanged()
                target.check_images(self.settings.size)

    def fine_tuned_model(self, unfinished: Cache) -> Segmenter:
        if earlier := self._earlier_model():
            return earlier
        # The labels come first, so that wrong geometry is refused before pretraining and not after it.
        labelled = self.training_labels()
        return self._finetune(*self.start_finetuning(self.pretrained_weights(), *labelled), unfinished)

    def warp_counts(self) -> NDArray[np.int64]:
        """The score of the carried labels alone. A pixel that none reaches is wrong."""
        target, test, classes = self.plan.target, self.plan.split.test, len(self.plan.target.card.classes)
        carrier, counts = self._carrier(sorted({*self.plan.split.unlabelled, *test})), []
        with self.timed("evaluate"), target.cache.reporter.task("Scoring", len(test)) as advance:
            for frame in test:
                carried = carrier.labels(frame, target.native_shape)
                counts.append(count_pixels(target.mask(frame), np.where(carried == VOID, classes, carried), classes))
                advance(1)
        return np.stack(counts)

    def start_finetuning(
        self, weights: Weights, frames: list[int], labels: NDArray[np.int16]
    ) -> tuple[Segmenter, Objective]:
        plan, card, labelled = self.plan, self.plan.target.card, self.plan.split.labelled
        network = Network(self.settings.model, derive_seed("fine-tuning start", plan.seed))
        weights.apply_to(network)

        # A class that no labelled frame shows cannot be learnt, so it gets no output. It still counts in the score.
        seen = np.flatnonzero(plan.target.class_pixels[labelled].sum(0))
        for frame in labels:
            frame[:] = np.where(frame == VOID, VOID, np.searchsorted(seen, frame))
        classes = [(card.class_ids[index], card.class_names[index]) for index in seen]
        segmenter = Segmenter(network, self.settings.size, classes, derive_seed("classifier", plan.seed))
        images = plan.target.images(self.settings.size, frames)
        return segmenter, finetuning_objective(segmenter, images, labels, self.settings.finetune)

    def _carrier(self, frames: list[int]) -> Carrier:
        with self.timed("prepare"):
            return Carrier(self.plan.target, self.plan.split.labelled, frames, self.device)

    def training_labels(self) -> tuple[list[int], NDArray[np.int16]]:
        target, split = self.plan.target, self.plan.split
        if not self.plan.spec.propagate:
            return split.labelled, target.labels(split.labelled, self.settings.size)
        carrier = self._carrier(split.unlabelled)
        with self.timed("prepare"):
            labels = carrier.training_labels(self.settings.size)
        shares = np.array([np.mean(frame != VOID) for frame in labels])
        self.carried_percent = 100 * float(shares.mean())
        note = f"Labels reach {self.carried_percent:.0f}% of the pixels of {len(labels)} frames."
        target.cache.reporter.note(f"{note} {carrier.checked.left_out()}".strip())
        reached = np.flatnonzero(shares)
        return [split.unlabelled[place] for place in reached], labels if shares.all() else labels[reached]

    def _earlier_model(self) -> Segmenter | None:
        """That of a run which differs from this one only in what it was scored on, if it was kept."""
        plan = self.plan
        with suppress(BenchError):
            record = plan.results.load(load_arrays(plan.cache.path("finetunings", plan.finetuning_key))[1]["run"])
            segmenter = Segmenter.load(plan.results.model_path(record.id), plan.device)
            self.provenance, self.finetuning = record.pretraining.weights, record.finetuning
            self.carried_percent = record.carried_percent
            return segmenter
        return None

    def _finetune(self, segmenter: Segmenter, objective: Objective, unfinished: Cache) -> Segmenter:
        plan, settings = self.plan, self.settings.finetune
        stopping = None
        if frames := plan.validation_frames:
            score = validation_score(segmenter, plan.target, frames)
            stopping = EarlyStopping(objective, score, every=settings.validate_every, patience=settings.patience)
        job = Job(stage="finetune", seed=plan.seed, device=plan.device, unfinished=unfinished)
        self.finetuning = train(objective, settings, job, stopping)
        self.seconds["finetune"] = self.finetuning.seconds
        return segmenter

    def test_counts(self, segmenter: Segmenter, unfinished: Cache) -> NDArray[np.int64]:
        with self.timed("evaluate"):
            return count_test_pixels(segmenter, self.plan.target, self.plan.split.test, unfinished)

    def other_scores(self, segmenter: Segmenter, other: OtherTest, unfinished: Cache) -> OtherScores:
        target, frames = other
        with self.timed("evaluate"):
            metrics = summarise(count_test_pixels(segmenter, target, frames, unfinished), target.card.class_names)
        target.check_unchanged()
        return OtherScores(fingerprint=content_key(target.fingerprint, frames), frames=len(frames), metrics=metrics)
