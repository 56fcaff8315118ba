"""Carry a plan out, once, and store its record."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import TrainingFailed
from bench.core.method import Need
from bench.core.workspace import DISTRIBUTION
from bench.evaluation.metrics import COUNT_NAMES, miou_as_frames_leave, summarise
from bench.models.devices import advising_on_memory, describe_hardware
from bench.runner.plan import VERSION, Plan
from bench.runner.stages import Stages
from bench.store.cache import Cache
from bench.store.files import save_arrays
from bench.store.record import Dataset, Pretraining, Record, Seconds

RECORDED_PACKAGES = (
    DISTRIBUTION,
    "torch",
    "timm",
    "lightly",
    "segmentation-models-pytorch",
    "scikit-image",
    "numpy",
    "pillow",
)


def execute(plan: Plan, *, keep_model: bool = True) -> Record:
    """Return the plan's record, making it if there is none. Training that diverges or collapses gives one too."""
    with plan.cache.claim(plan.id), plan.cache.unfinished(plan.id) as unfinished:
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
        record = _record(plan, stages, outcome)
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


def _record(plan: Plan, stages: Stages, outcome: dict[str, Any]) -> Record:
    seconds = stages.seconds | ({} if plan.cache.built_something else {"prepare": 0})
    sees_test_images = not set(plan.split.unlabelled).isdisjoint(plan.split.test)
    return Record(
        id=plan.id,
        **outcome,
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        strategy=plan.strategy.name,
        target=plan.target.name,
        preset=plan.strategy.preset,
        seed=plan.seed,
        split=plan.split.name,
        propagate=plan.spec.propagate,
        choose=plan.spec.choose,
        comparison_key=plan.comparison_key,
        protocol_version=VERSION,
        seconds=Seconds(**{stage: round(spent, 3) for stage, spent in seconds.items()}),
        settings=plan.strategy.all_settings(),
        changes=plan.strategy.changes(),
        dataset=_dataset(plan),
        pretraining=_pretraining(plan, stages, sees_test_images),
        finetuning=stages.finetuning,
        trained_on_test_images=plan.spec.propagate and sees_test_images and plan.strategy.method.uses_network,
        carried_percent=stages.carried_percent,
        versions={"python": platform.python_version()} | {name: version(name) for name in RECORDED_PACKAGES},
        hardware=describe_hardware(plan.device),
        labelled_frames=plan.target.frame_names(plan.split.labelled),
        validation_frames=plan.target.frame_names(plan.validation_frames),
        test_frames=plan.target.frame_names(plan.split.test),
    )


def _dataset(plan: Plan) -> Dataset:
    target, split = plan.target, plan.split
    in_training, in_test = target.class_pixels[split.labelled].sum(0), target.class_pixels[split.test].sum(0)
    untrained = (in_test > 0) & (in_training == 0)
    return Dataset(
        scene=target.files.scene,
        frames=len(target),
        expected_frames=target.card.expected_frames,
        label_pool=len(split.pool),
        fingerprint=target.fingerprint,
        ignored_percent=target.void_percent(split.test),
        classes_without_training_pixels=tuple(compress(target.card.class_names, untrained)),
    )


def _pretraining(plan: Plan, stages: Stages, sees_test_images: bool) -> Pretraining:
    strategy = plan.strategy
    return Pretraining(
        key=plan.pretraining.key,
        family=plan.pretraining.family,
        methods=tuple((link.recipe.method, link.method.version) for link in strategy.chain),
        seed=strategy.settings.pretrain.seed if strategy.method.trains else None,
        consumed=tuple(need.value for need in strategy.needs()),
        saw_test_images=Need.FRAMES in strategy.needs() and sees_test_images,
        reused=stages.reused_weights,
        weights=stages.provenance,
    )
