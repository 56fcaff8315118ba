"""What the user asks of one run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bench.core.lists import listed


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
    also_test: Any = ()  # targets, in any form of list
    propagate: bool = False
    choose: str = "random"
    settings: Mapping[str, Any] = field(default_factory=dict)
    device: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "also_test", [name for names in listed(self.also_test) for name in listed(names)])
