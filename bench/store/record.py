"""The record of one run. docs/protocol.md describes each field."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from bench.core.errors import Failure
from bench.core.settings import Settings

FORMAT = 1
METRICS = ("miou", "pixel_accuracy", "mean_accuracy")


class Metrics(Settings):
    """In percent. A class that is absent from the test masks has no IoU and is left out of the means."""

    miou: float
    pixel_accuracy: float
    mean_accuracy: float
    per_class_iou: dict[str, float | None]


class Seconds(Settings):
    """0 for a stage that was reused."""

    prepare: float = 0
    pretrain: float = 0
    finetune: float = 0
    evaluate: float = 0


class TrainingLog(Settings):
    seconds: float
    steps: int
    # Earlier than `steps` only with early stopping.
    kept_step: int
    # Each curve holds the means of up to 100 equal stretches of steps.
    curves: dict[str, list[float]]
    health: dict[str, float]


class Provenance(Settings):
    """Where a set of weights came from and what it cost, whether or not this run paid."""

    origin: str
    parts: tuple[str, ...] = ()
    # The cost of the whole chain. `training` describes its last link.
    crops: int = 0
    seconds: float = 0
    device: str = ""
    training: TrainingLog | None = None


class Pretraining(Settings):
    key: str
    # The key that it would have under pretraining seed 0. Pretrainings that differ only in their seed share a row.
    family: str = ""
    # Each method of the chain, in order, with its version.
    methods: tuple[tuple[str, int], ...]
    seed: int | None
    consumed: tuple[str, ...]
    saw_test_images: bool
    reused: bool = False
    weights: Provenance | None = None


class Dataset(Settings):
    scene: str
    frames: int
    expected_frames: int
    # The frames that a label fraction is a share of. 0 where a record does not say.
    label_pool: int = 0
    fingerprint: str
    ignored_percent: float
    classes_without_training_pixels: tuple[str, ...]


class OtherScores(Settings):
    """On another target than the run's own."""

    fingerprint: str
    frames: int
    metrics: Metrics


class Record(Settings):
    format: Literal[1] = 1
    id: str
    status: Literal["ok"] | Failure
    failure: str | None = None
    created: str
    strategy: str
    target: str
    preset: str
    seed: int
    split: str
    propagate: bool = False
    choose: str = "random"
    # Records rank against each other only when this is equal: same data, split, label count, model and fine-tuning.
    comparison_key: str
    # The version of the fine-tuning and scoring code, which `comparison_key` also covers.
    protocol_version: int = 1
    metrics: Metrics | None
    # Entry k is the mIoU on the test frames that k more labels would leave. Empty where labels leave the test set be.
    miou_on_fewer_frames: tuple[float, ...] = ()
    also_tested: dict[str, OtherScores] = Field(default_factory=dict)
    seconds: Seconds
    settings: dict[str, Any]
    changes: dict[str, Any]
    dataset: Dataset
    pretraining: Pretraining
    finetuning: TrainingLog | None
    # With `propagate`: whether fine-tuning saw test images, and the share of its pixels that had a label.
    trained_on_test_images: bool = False
    carried_percent: float | None = None
    versions: dict[str, str]
    hardware: dict[str, str | int]
    labelled_frames: tuple[str, ...]
    # Labels that early stopping read, on top of the labelled frames.
    validation_frames: tuple[str, ...]
    test_frames: tuple[str, ...]

    def drop_plot_data(self) -> None:
        """Loss curves and IoU by class are most of a record's memory, and no table shows them."""
        weights = self.pretraining.weights
        for log in filter(None, (self.finetuning, weights.training if weights else None)):
            log.curves.clear()
        for metrics in filter(None, (self.metrics, *(other.metrics for other in self.also_tested.values()))):
            metrics.per_class_iou.clear()

    @model_validator(mode="after")
    def _only_finished_runs_have_scores(self) -> Self:
        if (self.status == "ok") != (self.metrics is not None):
            raise ValueError("metrics belong to runs whose status is 'ok', and only to them")
        return self
