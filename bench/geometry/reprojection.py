"""Carry points from one posed depth map into another (RegConsist, equation 1, plus an occlusion test).

A *position* is (x, y) as a fraction of the image's width and height, from its top-left corner, so the same
position and intrinsics hold at every resolution. Cameras have OpenCV axes: x right, y down, z forward.

There is no matrix product here on purpose: autocast and TF32 would round one to about three digits.
"""

from typing import NamedTuple

import torch
from torch import Tensor


class Views(NamedTuple):
    depth: Tensor  # (N, H, W) z-depth in metres, 0 where unknown
    poses: Tensor  # (N, 4, 4) camera-to-world
    intrinsics: Tensor  # (N, 4) fx / W, fy / H, cx / W, cy / H


class Reprojection(NamedTuple):
    positions: Tensor  # (B, P, 2) in the target view
    depth: Tensor  # (B, P) of the carried point, seen from the target camera
    surface_depth: Tensor  # (B, P) that the target view measured there; 0 where the two cannot be compared

    def visible(self, tolerance: float) -> Tensor:
        """Whether the target view sees the very point, its depth agreeing to within the relative `tolerance`."""
        return (self.surface_depth > 0) & ((self.depth - self.surface_depth).abs() <= tolerance * self.surface_depth)


def pixel_centres(height: int, width: int, device: torch.device | None = None) -> Tensor:
    """The (height * width, 2) positions of an image's pixels, row by row."""
    rows = (torch.arange(height, device=device) + 0.5) / height
    columns = (torch.arange(width, device=device) + 0.5) / width
    return torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1).flatten(0, 1)


def grid_on_pixels(views: Views, side: int) -> Tensor:
    """(1, side * side, 2) evenly spread positions, each at the very centre of a pixel, where its depth was measured."""
    sides = torch.tensor(views.depth.shape[:0:-1], device=views.depth.device)
    return ((pixel_centres(side, side, sides.device) * sides).floor()[None] + 0.5) / sides


def inside(positions: Tensor) -> Tensor:
    x, y = positions.unbind(-1)
    return (x >= 0) & (x < 1) & (y >= 0) & (y < 1)


def pixel_index(positions: Tensor, height: int, width: int) -> Tensor:
    """The row-major index of the pixel under each position, or of the nearest pixel for one outside."""
    x, y = positions.nan_to_num().unbind(-1)
    return (y * height).clamp(0, height - 1).long() * width + (x * width).clamp(0, width - 1).long()


def read_nearest(maps: Tensor, frames: Tensor, positions: Tensor) -> Tensor:
    """Read (N, H, W) `maps` of the (B,) `frames` at (B, P, 2) `positions`. Ids and depths must not be blended."""
    _, height, width = maps.shape
    index = frames[:, None] * (height * width) + pixel_index(positions, height, width)
    return maps.flatten().index_select(0, index.flatten()).view_as(index)


def reproject(views: Views, source: Tensor, target: Tensor, positions: Tensor) -> Reprojection:
    """Carry (B, P, 2) `positions` from the (B,) `source` frames to the (B,) `target` frames.

    Any of the three may have a batch of 1. Nothing is visible to or from a non-finite pose.
    """
    point = _in_camera(views, source, positions)
    x, y, z = _moved(point, *_relative_pose(views.poses[source], views.poses[target]))
    fx, fy, cx, cy = views.intrinsics[target, :, None].unbind(1)
    landed = torch.stack((x / z * fx + cx, y / z * fy + cy), dim=-1)
    comparable = (point[2] > 0) & (z > 0) & inside(landed)
    return Reprojection(landed, z, torch.where(comparable, read_nearest(views.depth, target, landed), 0))


def unproject(views: Views, frames: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
    """The (B, P, 3) world points at (B, P, 2) `positions` of the (B,) `frames`, and their (B, P) depths."""
    point, poses = _in_camera(views, frames, positions), views.poses[frames]
    return torch.stack(_moved(point, poses[:, :3, :3], poses[:, :3, 3]), dim=-1), point[2]


def _in_camera(views: Views, frames: Tensor, positions: Tensor) -> list[Tensor]:
    depth = read_nearest(views.depth, frames, positions)
    fx, fy, cx, cy = views.intrinsics[frames, :, None].unbind(1)
    return [(positions[..., 0] - cx) / fx * depth, (positions[..., 1] - cy) / fy * depth, depth]


def _moved(point: list[Tensor], rotation: Tensor, translation: Tensor) -> list[Tensor]:
    return [
        sum((rotation[:, row, column, None] * point[column] for column in range(3)), translation[:, row, None])
        for row in range(3)
    ]


def _relative_pose(source: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """The (B, 3, 3) rotation and (B, 3) translation of inverse(target) @ source."""
    target_axes = target[:, :3, :3]
    rotation = (target_axes[:, :, :, None] * source[:, :3, None, :3]).sum(1)
    translation = (target_axes * (source[:, :3, 3] - target[:, :3, 3])[:, :, None]).sum(1)
    return rotation, translation
