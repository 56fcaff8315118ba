"""What the user asks of one run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, kw_only=True)
class RunSpec:
    strategy: str
    target: str
    preset: str | None = None
    model: str | None = None
    label_fraction: str | float | None = None
    label_count: int | None = None
    seed: int = 0
    split: str | None = None
    also_test: Sequence[str] = ()
    propagate: bool = False
    choose: str = "random"
    settings: Mapping[str, Any] = field(default_factory=dict)
    device: str | None = None
