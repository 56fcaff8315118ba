"""Draw pixel pairs (RegConsist, section 3.3).

Region maps are (B, P) ids, negative for no region. A drawn pixel counts through the batch: image * P + pixel.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from bench.geometry.draws import RegionMembers, draw_weighted
from bench.geometry.matching import RegionMatches


class PixelPairs(NamedTuple):
    first: Tensor  # (N,) pixels of the first views
    second: Tensor  # (N,) pixels of the second views
    valid: Tensor  # (N,) false throughout when the batch had nothing to draw


def draw_exact_pairs(
    partner: Tensor, covisible: Tensor, ids: Tensor, regions: int, count: int, *, balanced: bool
) -> PixelPairs:
    """Pair co-visible pixels with their (B, P) `partner`: uniformly, or equally many from each region of `ids`."""
    if balanced:
        members = RegionMembers.of(torch.where(covisible, ids, -1), regions)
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
    first, second = RegionMembers.of(first_ids, regions), RegionMembers.of(second_ids, regions)
    weights = matches.valid if balanced else matches.valid * first.sizes.view(-1, regions, 1)
    match, valid = draw_weighted(weights, count)
    region = match // slots
    partner = region - region % regions + matches.partner.flatten()[match]
    return PixelPairs(first.draw(region), second.draw(partner), valid)
