"""Carry a plan out, once, and store its record."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import TrainingFailed
from bench.evaluation.metrics import COUNT_NAMES, miou_as_frames_leave, summarise
from bench.models.devices import advising_on_memory
from bench.runner.plan import Plan
from bench.runner.records import make_record
from bench.runner.stages import Stages
from bench.store.cache import Cache
from bench.store.files import save_arrays
from bench.store.record import Record


def execute(plan: Plan, *, keep_model: bool = True) -> Record:
    """Return the plan's record, making it if there is none. Training that diverges or collapses gives one too."""
    with plan.cache.claims.hold(plan.id), plan.cache.unfinished(plan.id) as unfinished:
        if plan.finished:
            return plan.results.load(plan.id)
        plan.results.check_writable()
        plan.results.remove_partial_files(plan.id)
        stages = Stages(plan)
        outcome: dict[str, Any]
        try:
            with advising_on_memory("size"):
                outcome = {"status": "ok", **_train_and_score(plan, stages, unfinished, keep_model)}
        except TrainingFailed as failure:
            outcome = {"status": failure.status, "failure": str(failure), "metrics": None}
        plan.target.check_unchanged()
        record = make_record(plan, stages, outcome)
        plan.results.save(record)
        plan.cache.built_something = False
        return record


def raise_if_failed(record: Record) -> None:
    if record.status != "ok":
        stage = "Fine-tuning" if record.pretraining.weights else "Pretraining"
        raise TrainingFailed(record.status, f"{stage} {record.status} in run {record.id}. {record.failure}")


def _train_and_score(plan: Plan, stages: Stages, unfinished: Cache, keep_model: bool) -> dict[str, Any]:
    if not plan.strategy.method.uses_network:
        return _store_scores(plan, stages.warp_counts())
    segmenter = stages.fine_tuned_model(unfinished)
    scores = _store_scores(plan, stages.test_counts(segmenter, unfinished))
    others = {str(other.target): stages.other_scores(segmenter, other, unfinished) for other in plan.other_tests}
    if keep_model:
        segmenter.save(plan.results.model_path(plan.id))
        save_arrays(plan.cache.path("finetunings", plan.finetuning_key), {}, {"run": plan.id})
    return scores | {"also_tested": others}


def _store_scores(plan: Plan, counts: NDArray[np.int64]) -> dict[str, Any]:
    """Save the per-frame counts, and return the record's fields that follow from them."""
    class_names = plan.target.card.class_names
    by_name = {name: counts[:, index] for index, name in enumerate(COUNT_NAMES)}
    save_arrays(plan.results.counts_path(plan.id), by_name, {"classes": class_names})
    leaving = counts[np.searchsorted(plan.split.test, plan.split.next_labelled)]
    return {"metrics": summarise(counts, class_names), "miou_on_fewer_frames": miou_as_frames_leave(leaving)}
