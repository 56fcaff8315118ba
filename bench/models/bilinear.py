"""Bilinear upsampling without the full-size map, or at least without its scatter in the backward pass.

Upsampling is linear, so reading the small map at a few pixels, or averaging it under a mask, gives exactly what
upsampling first would. Maps here are channels-last: (B, h, w, C). Pixel centres follow `align_corners=False`.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class Taps(NamedTuple):
    """The four cells of the small map that each of the P = H * W full-size pixels is blended from."""

    cells: Tensor  # (P, 4) row-major
    weights: Tensor  # (P, 4)


def upsample(maps: Tensor, height: int, width: int, *, align_corners: bool = False) -> Tensor:
    """Resize (B, h, w, C) to (B, height, width, C) with one matrix product per axis."""
    batch, rows, columns, channels = maps.shape
    widened = _axis_matrix(columns, width, maps, align_corners) @ maps
    resized = _axis_matrix(rows, height, maps, align_corners) @ widened.reshape(batch, rows, width * channels)
    return resized.view(batch, height, width, channels)


def bilinear_taps(maps: Tensor, height: int, width: int) -> Taps:
    _, rows, columns, _ = maps.shape

    def axis(small: int, large: int) -> tuple[Tensor, Tensor]:
        source = _source_coordinates(small, large, maps, align_corners=False)
        before = source.floor()
        cells = torch.stack((before, (before + 1).clamp(max=small - 1)), dim=1).long()
        return cells, torch.stack((1 - (source - before), source - before), dim=1)

    (row_cells, row_weights), (column_cells, column_weights) = axis(rows, height), axis(columns, width)
    cells = row_cells[:, None, :, None] * columns + column_cells[None, :, None, :]
    weights = row_weights[:, None, :, None] * column_weights[None, :, None, :]
    return Taps(cells.reshape(-1, 4), weights.reshape(-1, 4))


def sample_pixels(maps: Tensor, taps: Taps, pixels: Tensor) -> Tensor:
    """The (N, C) upsampled values at (N,) `pixels`, which count through the batch: image * P + pixel."""
    _, rows, columns, channels = maps.shape
    image, pixel = pixels // len(taps.cells), pixels % len(taps.cells)
    cells = taps.cells[pixel] + (image * rows * columns)[:, None]
    flat, weights = maps.reshape(-1, channels), taps.weights[pixel]
    # Corner by corner, because all four at once overflow a CPU's cache.
    values = flat.index_select(0, cells[:, 0]) * weights[:, :1]
    for corner in range(1, 4):
        values = torch.addcmul(values, flat.index_select(0, cells[:, corner]), weights[:, corner, None])
    return values


def pool_regions(maps: Tensor, taps: Taps, ids: Tensor, regions: int) -> Tensor:
    """The (B, regions, C) means of the upsampled maps under (B, P) region `ids`. An empty region gives 0."""
    batch, rows, columns, channels = maps.shape
    cells = rows * columns
    # Each mask is pulled down to the small map by the transpose of the upsampling.
    slots = ids.clamp(min=0)[:, :, None] * cells + taps.cells
    weights = (ids >= 0)[:, :, None] * taps.weights
    masks = weights.new_zeros(batch, regions * cells).scatter_add(1, slots.flatten(1), weights.flatten(1))
    masks = masks.view(batch, regions, cells)
    return masks @ maps.reshape(batch, cells, channels) / masks.sum(2, keepdim=True).clamp(min=0.5)


def _source_coordinates(small: int, large: int, like: Tensor, align_corners: bool) -> Tensor:
    pixels = torch.arange(large, device=like.device, dtype=torch.promote_types(like.dtype, torch.float32))
    if align_corners:
        return pixels * ((small - 1) / max(large - 1, 1))
    return ((pixels + 0.5) * (small / large) - 0.5).clamp(0, small - 1)


def _axis_matrix(small: int, large: int, like: Tensor, align_corners: bool) -> Tensor:
    source = _source_coordinates(small, large, like, align_corners)
    distance = (source[:, None] - torch.arange(small, device=like.device)).abs()
    return (1 - distance).clamp(min=0).to(like.dtype)
