"""Draw pixels and regions without leaving the device, in shapes that never depend on the data."""

from typing import NamedTuple

import torch
from torch import Tensor

from bench.geometry.matching import count_ids


def draw_weighted(weights: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Draw `count` flat indices with replacement, in proportion to integer `weights`, and whether each is real.

    Integers keep the running sum exact. In floats its rounding would let an entry of weight 0 be drawn.
    """
    running = weights.flatten().long().cumsum(0)
    drawn = torch.searchsorted(running, _draw_below(running[-1:].expand(count)), right=True)
    return drawn.clamp(max=len(running) - 1), (running[-1:] > 0).expand(count)


def draw_in_rows(allowed: Tensor, count: int) -> Tensor:
    """Draw (B, count) columns with replacement, uniformly among each row's `allowed` ones; any, if it has none."""
    running = allowed.long().cumsum(1)
    drawn = torch.searchsorted(running, _draw_below(running[:, -1:].expand(-1, count)), right=True)
    return drawn.clamp(max=allowed.shape[1] - 1)


class RegionMembers(NamedTuple):
    """The pixels of (B, P) region ids, by region. Both count through the batch: image * P + pixel, image * R + id."""

    pixels: Tensor  # (B * P,)
    starts: Tensor  # (B * R,) where each region begins in `pixels`
    sizes: Tensor  # (B * R,)

    @staticmethod
    def of(ids: Tensor, regions: int) -> "RegionMembers":
        batch, pixels = ids.shape
        offsets = torch.arange(batch, device=ids.device)[:, None] * pixels
        sizes = count_ids(ids, regions)
        # Narrow keys sort faster. Pixels of no region go last, where no draw reaches them.
        order = torch.where(ids >= 0, ids, regions).short().argsort(dim=1, stable=True)
        return RegionMembers(
            (order + offsets).flatten(), (sizes.cumsum(1) - sizes + offsets).flatten(), sizes.flatten()
        )

    def draw(self, regions: Tensor) -> Tensor:
        """One uniform pixel from each of `regions`."""
        slots = self.starts[regions] + _draw_below(self.sizes[regions])
        return self.pixels[slots.clamp(max=len(self.pixels) - 1)]


def _draw_below(limits: Tensor) -> Tensor:
    """A uniform integer in [0, limit) for each limit, or 0 where the limit is 0."""
    return (torch.rand(limits.shape, dtype=torch.float64, device=limits.device) * limits).long()
