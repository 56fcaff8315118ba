"""Order views so that each adds as much as it can to what those before it cover. No label is read."""

import heapq
from collections.abc import Sequence

import torch
from torch import Tensor

from bench.geometry.reprojection import Views, grid_on_pixels, reproject

GRID_SIDE = 12
TOLERANCE = 0.04


def visibility(views: Views, viewers: Tensor, frames: Tensor) -> Tensor:
    """(V, F * points): 1 where one of the `viewers` sees a grid point of the `frames`, else 0."""
    grid = grid_on_pixels(views, GRID_SIDE)
    seen = [reproject(views, frames, viewer, grid).visible(TOLERANCE).flatten() for viewer in viewers[:, None]]
    return torch.stack(seen).float()


def greedy_order(quality: Tensor, taken: Sequence[int]) -> list[int]:
    """The other rows of (V, P) `quality`, each adding most to the sum over P of the best so far (facility location).

    A row's gain only ever falls, so one that is still ahead when measured afresh is the best.
    """
    covered = quality[list(taken)].amax(0) if taken else torch.zeros_like(quality[0])
    queue = [(-torch.inf, row) for row in sorted(set(range(len(quality))) - set(taken))]
    order = []
    while queue:
        row = heapq.heappop(queue)[1]
        entry = (-float((quality[row] - covered).clamp(min=0).sum()), row)
        if queue and entry > queue[0]:
            heapq.heappush(queue, entry)
        else:
            order.append(row)
            covered = torch.maximum(covered, quality[row])
    return order
