"""Match the regions of two views in time linear in the pixels (RegConsist, section 3.2)."""

import math
from typing import NamedTuple

import torch
from torch import Tensor


class RegionMatches(NamedTuple):
    """Each region of the first view has K slots for matches, so that shapes never depend on the data."""

    partner: Tensor  # (B, R, K) region of the second view
    valid: Tensor  # (B, R, K) whether the slot holds a match


def count_ids(ids: Tensor, bins: int) -> Tensor:
    """The (B, bins) histograms of the (B, P) `ids`, negative ones left out. Unlike `bincount`, it never syncs."""
    return ids.new_zeros(len(ids), bins).scatter_add(1, ids.clamp(min=0), (ids >= 0).long())


def region_iou(first: Tensor, second: Tensor, covisible: Tensor, regions: int) -> Tensor:
    """The (B, R, R) IoU of every region pair, over the co-visible pixels.

    `first` and `second` are the (B, P) region ids of the same points in the two views; negative is no region.
    One joint histogram gives every intersection: its key does the job of the paper's Cantor pairing.
    """
    counted = covisible & (first >= 0) & (second >= 0)
    shared = count_ids(torch.where(counted, first * regions + second, -1), regions * regions).view(-1, regions, regions)
    union = shared.sum(2, keepdim=True) + shared.sum(1, keepdim=True) - shared
    return shared / union.clamp(min=1)


def match_regions(iou: Tensor, threshold: float) -> RegionMatches:
    """Keep every pair whose IoU exceeds `threshold`."""
    # A region's IoUs sum to at most 1, so fewer than 1 / threshold of them can exceed the threshold.
    slots = min(math.ceil(1 / threshold) - 1, iou.shape[2])
    best, partner = torch.topk(iou, slots, dim=2)
    return RegionMatches(partner, best > threshold)
