"""How much two views overlap: IoU = I / (N1 + N2 - I).

N counts a view's points with a known depth, and I is the mean of the points that each view sees of the other.
The points are a regular grid, so the cost does not depend on the resolution.
"""

import torch
from torch import Tensor

from bench.geometry.reprojection import Views, pixel_centres, read_nearest, reproject, unproject

GRID_SIDE = 32
# Most views share nothing. A coarse grid rules those out at a sixteenth of the cost.
COARSE_GRID_SIDE = 8
# Up to this many views, every pair is measured.
ALL_PAIRS_UP_TO = 512
# As a share of the typical depth.
VOXEL_SIDE = 0.15
POINTS_AT_ONCE = {"cpu": 2**17, "cuda": 2**24}


def candidate_pairs(views: Views) -> Tensor:
    """(P, 2) pairs worth measuring, the lower frame first, in order. There are at most 64 per view of a long walk.

    Each coarse point of a view names a random other view that has a point in the same voxel. Taking the views that
    share most would pair a dense video only with its own near copies.
    """
    frames, device = len(views.depth), views.depth.device
    if frames <= ALL_PAIRS_UP_TO:
        return torch.triu_indices(frames, frames, 1, device=device).T
    points, depth = unproject(views, torch.arange(frames, device=device), _grid(COARSE_GRID_SIDE, views))
    known = (depth > 0) & points.isfinite().all(2)
    owners = known.nonzero()[:, 0]
    voxels = (points[known] / (VOXEL_SIDE * depth[known].median())).floor().long()
    keys = (voxels * torch.tensor([2**42, 2**21, 1], device=device)).sum(1)
    keys, order = keys.sort(stable=True)
    owners, first, last = owners[order], torch.searchsorted(keys, keys), torch.searchsorted(keys, keys, right=True)
    draws = torch.rand(len(keys), generator=torch.Generator().manual_seed(0), dtype=torch.float64).to(device)
    partners = owners[first + (draws * (last - first)).long()]
    codes = (torch.minimum(owners, partners) * frames + torch.maximum(owners, partners))[owners != partners].unique()
    return torch.stack((codes // frames, codes % frames), dim=1)


def overlap_iou(views: Views, pairs: Tensor, tolerance: float) -> Tensor:
    """The (P,) IoU of (P, 2) `pairs`."""

    def seen(directed: Tensor, side: int) -> Tensor:
        grid = _grid(side, views)
        counts = [
            reproject(views, batch[:, 0], batch[:, 1], grid).visible(tolerance).sum(1)
            for batch in _batches(directed, side)
        ]
        return torch.cat(counts).float()

    directed = torch.cat((pairs, pairs.flip(1)))
    counts = seen(directed, COARSE_GRID_SIDE)
    counts[counts > 0] = seen(directed[counts > 0], GRID_SIDE)
    frames, places = pairs.unique(return_inverse=True)
    known, shared = seen(frames[:, None].expand(-1, 2), GRID_SIDE)[places], counts.view(2, -1).sum(0) / 2
    return shared / (known.sum(1) - shared).clamp(min=1)


def agreement_counts(views: Views, pairs: Tensor, tolerance: float) -> Tensor:
    """Per pair and over both directions, (P, 2): the points that the other view sees, and those it sees through.

    A point behind a surface may just be hidden, but one in front of it cannot be there. With right depth, poses and
    intrinsics only noise and things that moved do that.
    """
    _, height, width = views.depth.shape
    around = (pixel_centres(3, 3, pairs.device) * 3 - 1.5) / torch.tensor([width, height], device=pairs.device)

    def count(batch: Tensor) -> Tensor:
        carried = reproject(views, batch[:, 0], batch[:, 1], _grid(COARSE_GRID_SIDE, views))
        rows, columns = (
            (carried.depth < (1 - tolerance) * carried.surface_depth).logical_and(carried.surface_depth > 0).nonzero().T
        )
        # The nearest surface around each pixel, so that a slope or an edge in a small image is no contradiction.
        nearest = read_nearest(views.depth, batch[rows, 1], carried.positions[rows, columns, None] + around).amin(1)
        in_front = rows[carried.depth[rows, columns] < (1 - tolerance) * nearest]
        return torch.stack((carried.visible(tolerance).sum(1), in_front.bincount(minlength=len(batch))), dim=1)

    directed = torch.cat((pairs, pairs.flip(1)))
    return torch.cat(list(map(count, _batches(directed, COARSE_GRID_SIDE)))).view(2, -1, 2).sum(0)


def select_pairs(pairs: Tensor, iou: Tensor, lowest: float, highest: float) -> Tensor:
    """Those with an IoU in [lowest, highest], each in both directions, in order."""
    chosen = pairs[(iou > 0) & (iou >= lowest) & (iou <= highest)]
    ordered: Tensor = torch.cat((chosen, chosen.flip(1))).unique(dim=0)
    return ordered


def _grid(side: int, views: Views) -> Tensor:
    return pixel_centres(side, side, views.depth.device)[None]


def _batches(pairs: Tensor, side: int) -> tuple[Tensor, ...]:
    return torch.split(pairs, POINTS_AT_ONCE[pairs.device.type] // side**2)
