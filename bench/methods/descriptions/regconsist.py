"""RegConsist's settings. The defaults are the paper's."""

import re
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from bench.core.method import Need
from bench.methods.descriptions.regions import UsesRegions

Loss = Literal["pixel", "region", "pool"]


class RegConsist(UsesRegions):
    version = 2
    implementation = "bench.methods.regconsist.prepare:build_objective"

    losses: tuple[Loss, ...] = Field(default=("pixel", "pool", "region"), min_length=1)
    redundancy_weight: float = Field(default=0.005, ge=0)

    pixel_pairs: int = Field(default=81920, ge=2, le=2**21)
    pixel_sampling: Literal["random", "balanced", "cosine"] = "random"
    region_pairs: int = Field(default=81920, ge=2, le=2**21)
    region_sampling: Literal["random", "balanced"] = "balanced"

    view_iou_min: float = Field(default=0.3, ge=0, le=1)
    view_iou_max: float = Field(default=0.7, ge=0, le=1)
    depth_tolerance: float = Field(default=0.05, gt=0, lt=1)

    regions: Literal["felzenszwalb", "labels"] = "felzenszwalb"
    region_iou: float = Field(default=0.2, ge=0.01, lt=1)

    @field_validator("losses", mode="before")
    @classmethod
    def _in_one_order(cls, losses: Any) -> Any:
        """Accept "pixel,region" from the command line, and let no order or repeat change the key."""
        names = re.findall(r"\w+", losses) if isinstance(losses, str) else losses
        return sorted(set(map(str, names))) if isinstance(names, list | tuple | set) else names

    @model_validator(mode="after")
    def _overlap_is_a_range(self) -> Self:
        if self.view_iou_min > self.view_iou_max:
            raise ValueError(f"view_iou_min ({self.view_iou_min}) exceeds view_iou_max ({self.view_iou_max})")
        return self

    def needs(self) -> frozenset[Need]:
        return frozenset({Need.FRAMES, Need.GEOMETRY, *([Need.TRUE_LABELS] if self.regions == "labels" else [])})
