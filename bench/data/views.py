"""Augmented views of frames in the pool, each with a map back to its frame."""

from typing import NamedTuple

from torch import Tensor

from bench.data.augment import ViewRecipe, augment_colour
from bench.data.crops import Crops, crop_images, draw_crops


class View(NamedTuple):
    images: Tensor  # (B, 3, side, side) in [0, 1]
    crops: Crops
    positions: Tensor  # (B, side * side, 2) where in its frame each pixel lies


def draw_view(pool: Tensor, frames: Tensor, recipe: ViewRecipe, side: int) -> View:
    """One view of each of the (B,) `frames` of the (N, H, W, 3) uint8 `pool`."""
    crops = draw_crops(len(frames), pool, recipe.min_area)
    positions = crops.pixel_positions(side)
    return View(augment_colour(crop_images(pool, frames, positions), recipe), crops, positions)
