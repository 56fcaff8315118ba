"""The settings that all strategies share, and their validation."""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bench.core.errors import BenchError

# DeepLabV3+'s output stride. Every side that enters a network is a multiple of it.
STRIDE = 16
MAX_SEED = 2**31 - 1

Augmentation = Literal["flip", "mild", "moco", "strong"]


class Settings(BaseModel):
    """Frozen, validated values. An unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class TrainingSettings(Settings):
    steps: int = Field(ge=1, le=10_000_000)
    # BatchNorm in the decoder's pooled branch cannot train on one image.
    batch: int = Field(ge=2, le=4096)
    optimiser: Literal["adam", "adamw", "lars", "sgd"]
    lr: float = Field(gt=0)
    weight_decay: float = Field(ge=0)
    warmup: float = Field(ge=0, lt=1)
    schedule: Literal["constant", "cosine", "polynomial"]
    clip: float = Field(ge=0)
    augmentation: Augmentation

    @property
    def total_steps(self) -> int:
        return self.steps


class PretrainSettings(TrainingSettings):
    crop: int = Field(ge=2 * STRIDE, le=2048, multiple_of=STRIDE)
    transfer: Literal["all", "encoder"] = "all"
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    # Multiplies `steps`, which `paper` sets per method. The paper's two schedules are 1 and 2.5.
    length: float = Field(default=1, gt=0, le=100)

    @property
    def total_steps(self) -> int:
        return max(1, round(self.steps * self.length))

    @property
    def crops_per_step(self) -> int:
        """A batch counts pairs of views. A method that needs no pairs takes as many single crops."""
        return 2 * self.batch


class FinetuneSettings(TrainingSettings):
    focal_gamma: float = Field(ge=0)
    class_weight_power: float = Field(ge=0, le=1)
    train: Literal["all", "decoder"] = "all"
    patience: int = Field(default=0, ge=0)
    validate_every: int = Field(default=100, ge=1)


class RunSettings(Settings):
    model: str
    size: int = Field(ge=2 * STRIDE, le=2048, multiple_of=STRIDE)
    pretrain: PretrainSettings
    finetune: FinetuneSettings


Model = TypeVar("Model", bound=BaseModel)


def validate(kind: type[Model], values: Mapping[str, Any], *, source: str, prefix: str = "") -> Model:
    """Build `kind` from `values`, or raise one error that names `source` and each bad key."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            key = (prefix + ".".join(map(str, fault["loc"]))).rstrip(".")
            shown = key if isinstance(fault["input"], dict) else f"{key} = {fault['input']!r}"
            faults.append(f"{shown}: {fault['msg'].removeprefix('Value error, ')}")
        raise BenchError(f"{source}: {'; '.join(faults)}.") from None


def flatten(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turn nested tables into dotted keys."""
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {f"{prefix}{key}": value}
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """Turn dotted keys into nested tables."""
    tree: dict[str, Any] = {}
    for key, value in flat.items():
        *parents, leaf = key.split(".")
        table = tree
        for parent in parents:
            table = table.setdefault(parent, {})
        table[leaf] = value
    return tree


def spell(flat: Mapping[str, Any]) -> str:
    """Dotted keys and their values, as --set takes them."""
    return " ".join(
        f"{key}={','.join(map(str, value)) if isinstance(value, list) else value}" for key, value in flat.items()
    )
