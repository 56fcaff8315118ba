"""Barlow Twins (Zbontar, Jing, Misra, LeCun and Deny 2021)."""

import torch
from lightly.models.modules import BarlowTwinsProjectionHead
from torch import Tensor

from bench.methods.barlow_loss import barlow_loss
from bench.methods.context import MethodContext
from bench.methods.descriptions.single_image import BarlowTwins
from bench.methods.two_views import TwoViewObjective
from bench.training.health import feature_spread
from bench.training.objective import Rate


class BarlowTwinsObjective(TwoViewObjective):
    logged = ("loss", "spread")

    def __init__(self, method: BarlowTwins, context: MethodContext) -> None:
        super().__init__(context)
        self.projector = BarlowTwinsProjectionHead(self.network.encoder_channels, method.hidden, method.width)
        self.redundancy_weight = method.redundancy_weight
        self.bias_rate = method.lars_bias_rate if context.settings.optimiser == "lars" else 1

    def rate_of(self, name: str, parameter: Tensor) -> Rate:
        return Rate(scale=self.bias_rate if parameter.ndim == 1 else 1)

    def forward(self) -> dict[str, Tensor]:
        frames, views = self.draw_views()
        first, second = (self.through(self.projector, self.embed(view.images)) for view in views)
        loss = barlow_loss(first, second, torch.ones_like(frames, dtype=torch.bool), self.redundancy_weight)
        return {"loss": loss, "spread": feature_spread(first)}
