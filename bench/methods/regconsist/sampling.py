"""Draw pixel pairs without leaving the device (RegConsist, section 3.3).

Region maps are (B, P) ids, negative for no region. A drawn pixel counts through the batch: image * P + pixel.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from bench.geometry.matching import RegionMatches, count_ids


class PixelPairs(NamedTuple):
    first: Tensor  # (N,) pixels of the first views
    second: Tensor  # (N,) pixels of the second views
    valid: Tensor  # (N,) false throughout when the batch had nothing to draw


def draw_weighted(weights: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Draw `count` flat indices with replacement, in proportion to integer `weights`, and whether each is real.

    Integers keep the running sum exact. In floats its rounding would let an entry of weight 0 be drawn.
    """
    running = weights.flatten().long().cumsum(0)
    drawn = torch.searchsorted(running, _draw_below(running[-1:].expand(count)), right=True)
    return drawn.clamp(max=len(running) - 1), (running[-1:] > 0).expand(count)


def draw_exact_pairs(
    partner: Tensor, covisible: Tensor, ids: Tensor, regions: int, count: int, *, balanced: bool
) -> PixelPairs:
    """Pair co-visible pixels with their (B, P) `partner`: uniformly, or equally many from each region of `ids`."""
    if balanced:
        members = _Members.of(torch.where(covisible, ids, -1), regions)
        region, valid = draw_weighted(members.sizes > 0, count)
        first = members.draw(region)
    else:
        first, valid = draw_weighted(covisible, count)
    return PixelPairs(first, first - first % partner.shape[1] + partner.flatten()[first], valid)


def draw_region_pairs(
    first_ids: Tensor, second_ids: Tensor, matches: RegionMatches, count: int, *, balanced: bool
) -> PixelPairs:
    """Pair any pixel of a region with any of its match: equally many for each match, or in proportion to area."""
    _, regions, slots = matches.valid.shape
    first, second = _Members.of(first_ids, regions), _Members.of(second_ids, regions)
    weights = matches.valid if balanced else matches.valid * first.sizes.view(-1, regions, 1)
    match, valid = draw_weighted(weights, count)
    region = match // slots
    partner = region - region % regions + matches.partner.flatten()[match]
    return PixelPairs(first.draw(region), second.draw(partner), valid)


class _Members(NamedTuple):
    """Pixels sorted by region. Regions count through the batch too: image * R + region."""

    pixels: Tensor  # (B * P,)
    starts: Tensor  # (B * R,) where each region begins in `pixels`
    sizes: Tensor  # (B * R,)

    @staticmethod
    def of(ids: Tensor, regions: int) -> "_Members":
        batch, pixels = ids.shape
        offsets = torch.arange(batch, device=ids.device)[:, None] * pixels
        sizes = count_ids(ids, ids >= 0, regions)
        # Narrow keys sort faster. Pixels of no region go last, where no draw reaches them.
        order = torch.where(ids >= 0, ids, regions).short().argsort(dim=1, stable=True)
        return _Members((order + offsets).flatten(), (sizes.cumsum(1) - sizes + offsets).flatten(), sizes.flatten())

    def draw(self, regions: Tensor) -> Tensor:
        """One uniform pixel from each of `regions`."""
        slots = self.starts[regions] + _draw_below(self.sizes[regions])
        return self.pixels[slots.clamp(max=len(self.pixels) - 1)]


def _draw_below(limits: Tensor) -> Tensor:
    """A uniform integer in [0, limit) for each limit, or 0 where the limit is 0."""
    return (torch.rand(limits.shape, dtype=torch.float64, device=limits.device) * limits).long()
