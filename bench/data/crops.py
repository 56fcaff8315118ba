"""Random resized crops with flips, one per sample, drawn on the device.

A crop is a map between positions (see `bench.geometry.reprojection`), so the same crop cuts images, labels and
region maps and composes with reprojection.
"""

import math
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.geometry.reprojection import pixel_centres

MAX_ASPECT_RATIO = 4 / 3


class Crops(NamedTuple):
    centre: Tensor  # (B, 1, 2) position in the frame
    extent: Tensor  # (B, 1, 2) share of the frame's width and height; a negative width flips

    def to_frame(self, positions: Tensor) -> Tensor:
        return self.centre + (positions - 0.5) * self.extent

    def from_frame(self, positions: Tensor) -> Tensor:
        return (positions - self.centre) / self.extent + 0.5

    def pixel_positions(self, side: int) -> Tensor:
        """Where in its frame each pixel of a square crop lies: (B, side * side, 2)."""
        return self.to_frame(pixel_centres(side, side, self.centre.device))


def draw_crops(count: int, pool: Tensor, min_area: float | None) -> Crops:
    """Draw crops of the (N, H, W, 3) `pool`'s frames.

    Area is a share of the largest square in a frame. With None a crop is the whole frame, flipped or not.
    """
    _, height, width, _ = pool.shape
    area, aspect, x, y, flip = torch.rand(5, count, device=pool.device)
    across = down = torch.ones_like(area)
    if min_area is not None:
        side = (min_area + (1 - min_area) * area).sqrt() * min(height, width)
        stretch = ((aspect - 0.5) * math.log(MAX_ASPECT_RATIO)).exp()
        across, down = (side * stretch / width).clamp(max=1), (side / stretch / height).clamp(max=1)
    centre = torch.stack((across / 2 + x * (1 - across), down / 2 + y * (1 - down)), dim=-1)
    extent = torch.stack((torch.where(flip < 0.5, -across, across), down), dim=-1)
    return Crops(centre[:, None], extent[:, None])


def network_input(frames: Tensor) -> Tensor:
    """Turn (B, H, W, 3) uint8 frames into (B, 3, H, W) floats in [0, 1]."""
    return frames.permute(0, 3, 1, 2).float() / 255


def crop_images(pool: Tensor, frames: Tensor, positions: Tensor) -> Tensor:
    """Cut (B, 3, side, side) images in [0, 1] from the uint8 `pool`, at `Crops.pixel_positions`."""
    side = math.isqrt(positions.shape[1])
    images = network_input(pool.index_select(0, frames))
    grid = positions.view(-1, side, side, 2) * 2 - 1
    return F.grid_sample(images, grid, mode="bilinear", padding_mode="border", align_corners=False)
