"""Colour augmentation with its own draw for every sample, on the device and without branching on a draw.

Images are (B, 3, H, W) floats in [0, 1]. torchvision's transforms would draw once for the whole batch.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from bench.core.settings import Augmentation

JITTER_PROBABILITY = 0.8
# In pixels of a 224 px crop.
BLUR_SIGMA = (0.1, 2.0)


@dataclass(frozen=True, kw_only=True)
class ViewRecipe:
    min_area: float | None
    # The largest change of each.
    brightness: float
    contrast: float
    saturation: float
    hue: float
    # The probability of each.
    grey: float = 0
    blur: float = 0
    solarise: float = 0


class ViewRecipes(NamedTuple):
    first: ViewRecipe
    second: ViewRecipe


_MILD = ViewRecipe(min_area=0.4, brightness=0.2, contrast=0.2, saturation=0.1, hue=0.02)
# That of Barlow Twins (Zbontar et al. 2021), which the RegConsist paper uses.
_STRONG = ViewRecipe(min_area=0.08, brightness=0.4, contrast=0.4, saturation=0.2, hue=0.1, grey=0.2, blur=1)

# That of MoCo v2 (Chen et al. 2020), which SimSiam and PLRC share.
_MOCO = replace(_STRONG, min_area=0.2, saturation=0.4, blur=0.5)
# That of Balloch et al.: the whole frame, squeezed into a square, and a flip.
_FLIP = ViewRecipe(min_area=None, brightness=0, contrast=0, saturation=0, hue=0)

RECIPES: dict[Augmentation, ViewRecipes] = {
    "flip": ViewRecipes(_FLIP, _FLIP),
    "mild": ViewRecipes(_MILD, _MILD),
    "moco": ViewRecipes(_MOCO, _MOCO),
    "strong": ViewRecipes(_STRONG, replace(_STRONG, blur=0.1, solarise=0.2)),
}


def augment_colour(images: Tensor, recipe: ViewRecipe) -> Tensor:
    def uniform(low: float = 0, high: float = 1) -> Tensor:
        return low + (high - low) * torch.rand(len(images), 1, 1, 1, device=images.device)

    jittered = uniform() < JITTER_PROBABILITY
    brightness, contrast, saturation, hue = (
        uniform(-limit, limit) * jittered
        for limit in (recipe.brightness, recipe.contrast, recipe.saturation, recipe.hue)
    )
    images = jitter(images, 1 + brightness, 1 + contrast, 1 + saturation, hue)
    if recipe.grey:
        images = torch.where(uniform() < recipe.grey, luminance(images), images)
    if recipe.blur:
        sigma = uniform(*BLUR_SIGMA) * images.shape[-1] / 224
        images = torch.where(uniform() < recipe.blur, blur(images, sigma), images)
    if recipe.solarise:
        images = torch.where((uniform() < recipe.solarise) & (images >= 0.5), 1 - images, images)
    return images


def jitter(images: Tensor, brightness: Tensor, contrast: Tensor, saturation: Tensor, hue: Tensor) -> Tensor:
    """Apply three (B, 1, 1, 1) factors and a hue shift in turns, in this fixed order."""
    images = (images * brightness).clamp(0, 1)
    images = torch.lerp(luminance(images).mean((2, 3), keepdim=True), images, contrast).clamp(0, 1)
    images = torch.lerp(luminance(images), images, saturation).clamp(0, 1)
    return _shift_hue(images, hue)


def luminance(images: Tensor) -> Tensor:
    red, green, blue = torch.split(images, 1, dim=1)
    return 0.299 * red + 0.587 * green + 0.114 * blue


def blur(images: Tensor, sigma: Tensor) -> Tensor:
    """A Gaussian blur with a (B, 1, 1, 1) `sigma` in pixels, as one matrix product per axis."""

    def weights(length: int) -> Tensor:
        pixels = torch.arange(length, device=images.device)
        return torch.softmax(-0.5 * ((pixels[:, None] - pixels) / sigma) ** 2, dim=-1)

    return weights(images.shape[2]) @ images @ weights(images.shape[3]).mT


def _shift_hue(images: Tensor, turns: Tensor) -> Tensor:
    """Rotate the hue of HSV, keeping value and chroma."""
    red, green, blue = torch.split(images, 1, dim=1)
    value = images.amax(1, keepdim=True)
    chroma = value - images.amin(1, keepdim=True)
    scaled_sextant = torch.where(
        value == red, green - blue, torch.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    )
    sextant = scaled_sextant / chroma.clamp(min=1e-8) + 6 * turns
    phase = sextant + torch.arange(5, 0, -2, device=images.device).view(1, 3, 1, 1)
    phase = phase - 6 * (phase / 6).floor()
    return value - chroma * torch.minimum(phase, 4 - phase).clamp(0, 1)
