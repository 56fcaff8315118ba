"""The settings of the methods that segment frames into regions."""

from typing import Any

from pydantic import Field

from bench.core.method import SelfSupervised


class UsesRegions(SelfSupervised):
    felzenszwalb_scale: float = Field(default=85, gt=0)
    felzenszwalb_sigma: float = Field(default=0.8, ge=0, le=10)
    # The floor holds a frame to about a thousand regions.
    felzenszwalb_min_size: int = Field(default=2000, ge=300)

    @property
    def felzenszwalb(self) -> dict[str, Any]:
        return {name: getattr(self, f"felzenszwalb_{name}") for name in ("scale", "sigma", "min_size")}
