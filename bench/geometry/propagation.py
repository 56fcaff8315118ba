"""Carry labels from a few views into another, through depth and pose."""

import torch
from torch import Tensor

from bench.geometry.reprojection import Views, grid_on_pixels, read_nearest, reproject

NO_LABEL = -1
# The views that see most of a frame vote on it.
VOTERS = 8
COARSE_GRID_SIDE = 16
# Depths agree within this many metres plus this share of the depth: a sensor's noise grows with distance.
NOISE_METRES, NOISE_SHARE = 0.02, 0.02
# A pixel stays unlabelled unless one class has this share of its votes.
MAJORITY = 0.6
POINTS_AT_ONCE = 2**14


def carry_labels(views: Views, labels: Tensor, sources: Tensor, frame: int, positions: Tensor) -> Tensor:
    """The (P,) labels at the (P, 2) `positions` of `frame`, from the (S, H, W) `labels` of the (S,) frames `sources`.

    Each position is looked up in the sources, which leaves neither holes nor collisions. Void votes too, so a label
    does not spread into what its annotator left out.
    """
    own = torch.full((1,), frame, device=positions.device)
    seen = reproject(views, own, sources, grid_on_pixels(views, COARSE_GRID_SIDE)).visible(3 * NOISE_SHARE).sum(1)
    voters = seen.topk(min(VOTERS, len(seen))).indices
    if not len(voters := voters[seen[voters] > 0]):
        return torch.full((len(positions),), NO_LABEL, device=positions.device)
    return torch.cat(
        [_vote(views, labels[voters], sources[voters], own, each) for each in positions.split(POINTS_AT_ONCE)]
    )


def _vote(views: Views, labels: Tensor, sources: Tensor, frame: Tensor, positions: Tensor) -> Tensor:
    carried = reproject(views, frame, sources, positions[None])
    sides = torch.tensor(views.depth.shape[:0:-1], device=positions.device)
    at = carried.positions.nan_to_num() * sides - 0.5
    votes = positions.new_zeros(len(positions), int(labels.max()) + 2)
    # Each of the four pixels around the point has its own occlusion test. At the edge of an object, only those on the
    # point's own surface pass.
    for corner in torch.tensor([[0, 0], [0, 1], [1, 0], [1, 1]], device=positions.device):
        pixel = at.floor() + corner
        tap = (pixel + 0.5) / sides
        surface = read_nearest(views.depth, sources, tap)
        same_surface = (carried.depth - surface).abs() <= NOISE_METRES + NOISE_SHARE * surface
        # A nearer view has more pixels on the point.
        weight = (1 - (at - pixel).abs()).prod(2) / surface**2
        weight = torch.where(same_surface & (surface > 0) & (carried.surface_depth > 0), weight, 0)
        voted = read_nearest(labels, torch.arange(len(sources), device=positions.device), tap).long() - NO_LABEL
        votes.scatter_add_(1, voted.T, weight.T)
    most, winner = votes.max(1)
    return torch.where(most > MAJORITY * votes.sum(1), winner + NO_LABEL, NO_LABEL)
