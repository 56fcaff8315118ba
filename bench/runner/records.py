"""The record of a run, from its plan and its stages."""

import platform
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import compress
from typing import Any

from bench.core.method import Need
from bench.core.workspace import DISTRIBUTION
from bench.models.devices import describe_hardware
from bench.runner.plan import VERSION, Plan
from bench.runner.stages import Stages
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


def make_record(plan: Plan, stages: Stages, outcome: dict[str, Any]) -> Record:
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
