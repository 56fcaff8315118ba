"""The batch of every method that compares two augmentations of one image."""

from typing import NamedTuple

import torch
from torch import Tensor

from bench.core.errors import BenchError
from bench.data.augment import RECIPES
from bench.data.views import View, draw_view
from bench.methods.context import MethodContext
from bench.training.objective import Objective


class TwoViews(NamedTuple):
    frames: Tensor  # (B,) in the pool
    views: tuple[View, View]


class TwoViewObjective(Objective):
    def __init__(self, context: MethodContext, trained_parts: tuple[str, ...] = ("encoder",)) -> None:
        assert context.frames is not None, "the method must declare that it needs frames"
        super().__init__(context.network, context.frames.images, trained_parts)
        self.batch = context.settings.batch
        self.side = context.settings.crop
        self.recipes = RECIPES[context.settings.augmentation]

    def draw_views(self) -> TwoViews:
        """No frame repeats unless the batch exceeds the pool: a repeat would be its own negative."""
        device, count = self.images.device, len(self.images)
        frames = torch.rand(count, device=device).argsort()[torch.arange(self.batch, device=device) % count]
        first, second = (draw_view(self.images, frames, recipe, self.side) for recipe in self.recipes)
        return TwoViews(frames, (first, second))

    def embed(self, images: Tensor) -> Tensor:
        """The (B, encoder_channels) mean of the encoder's deepest map."""
        return self.network.encode(images).mean((1, 2))

    def cells_per_side(self) -> int:
        """The side of the encoder's map, for methods that tie its cells to places in the frame."""
        cells, rest = divmod(self.side, self.network.encoder_stride)
        if rest or cells < 2:
            stride = self.network.encoder_stride
            raise BenchError(
                f"This method compares cells of {self.network.model}'s encoder, which are {stride} px wide. "
                f"Set pretrain.crop to a multiple of {stride}, at least {2 * stride}."
            )
        return cells
