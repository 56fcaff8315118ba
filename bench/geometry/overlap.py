"""How much two views overlap: IoU = I / (N1 + N2 - I).

N counts a view's points with a known depth, and I is the mean of the points that each view sees of the other.
The points are a regular grid, so the cost does not depend on the resolution.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.geometry.reprojection import Views, pixel_centres, read_nearest, reproject

GRID_SIDE = 32
# Most views share nothing. A coarse grid rules those out at a sixteenth of the cost.
COARSE_GRID_SIDE = 8
TARGETS_AT_ONCE = 256
CHECKED_VIEWS = 64


def covisible_counts(views: Views, source: int, tolerance: float) -> Tensor:
    """How many grid points of frame `source` each of the N frames sees. Its own entry is the source's N."""
    device = views.depth.device
    frame = torch.full((1,), source, device=device)

    def count(targets: Tensor, side: int) -> Tensor:
        grid = pixel_centres(side, side, device)[None]
        batches = targets.split(TARGETS_AT_ONCE * (GRID_SIDE // side) ** 2)
        return torch.cat([reproject(views, frame, batch, grid).visible(tolerance).sum(1) for batch in batches])

    everyone = torch.arange(len(views.depth), device=device)
    near = everyone[(count(everyone, COARSE_GRID_SIDE) > 0) | (everyone == source)]
    return torch.zeros_like(everyone).index_copy(0, near, count(near, GRID_SIDE))


def contradiction_share(views: Views, tolerance: float) -> float:
    """Of the carried points that another view should see, the share that it sees straight through.

    A point behind a surface may just be hidden, but one in front of it cannot be there. With right depth, poses and
    intrinsics only noise and things that moved do that.
    """
    device = views.depth.device
    frames = torch.arange(len(views.depth), device=device)
    grid = pixel_centres(COARSE_GRID_SIDE, COARSE_GRID_SIDE, device)[None]
    agreeing = contradicting = 0
    for target in frames[:: max(1, len(frames) // CHECKED_VIEWS), None]:
        carried = reproject(views, frames[frames != target], target, grid)
        # The nearest surface around each pixel, so that a slope or an edge in a small image is no contradiction.
        nearest = -F.max_pool2d(-views.depth[target], 3, stride=1, padding=1)
        in_front = carried.depth < (1 - tolerance) * read_nearest(nearest, torch.zeros_like(target), carried.positions)
        agreeing += int(carried.visible(tolerance).sum())
        contradicting += int((in_front & (carried.surface_depth > 0)).sum())
    return contradicting / max(agreeing + contradicting, 1)


def overlap_iou(counts: Tensor) -> Tensor:
    """The symmetric (N, N) IoU from the stacked `covisible_counts`."""
    counts = counts.float()
    known = counts.diagonal()
    shared = (counts + counts.T) / 2
    return shared / (known[:, None] + known[None, :] - shared).clamp(min=1)


def select_pairs(iou: Tensor, lowest: float, highest: float) -> Tensor:
    """The (P, 2) ordered pairs of different frames that overlap, with an IoU in [lowest, highest]."""
    chosen = (iou > 0) & (iou >= lowest) & (iou <= highest)
    return chosen.fill_diagonal_(False).nonzero()
