"""PixPro (Xie et al. 2021): a smoothed cell of one view predicts the teacher's nearby cells of the other."""

import torch
import torch.nn.functional as F
from lightly.models.modules import BYOLProjectionHead
from torch import Tensor, nn

from bench.data.crops import Crops
from bench.geometry.reprojection import pixel_centres
from bench.methods.context import MethodContext
from bench.methods.descriptions.single_image import PixPro
from bench.methods.teacher import Teacher
from bench.methods.two_views import TwoViewObjective
from bench.training.health import feature_spread

HIDDEN = 4096
WIDTH = 256


class PixProObjective(TwoViewObjective):
    logged = ("loss", "spread")

    def __init__(self, method: PixPro, context: MethodContext) -> None:
        super().__init__(context)
        self.method = method
        self.cells = self.cells_per_side()
        self.projector = BYOLProjectionHead(self.network.encoder_channels, HIDDEN, WIDTH)
        self.transform = nn.Linear(WIDTH, WIDTH)
        steps = context.settings.total_steps
        self.teacher = Teacher(self.network, self.projector, momentum=method.momentum, steps=steps, rising=True)

    def forward(self) -> dict[str, Tensor]:
        _, views = self.draw_views()
        self.teacher.follow(self.network, self.projector)
        projected = [self.through(self.projector, self.network.encode(view.images)).flatten(1, 2) for view in views]
        keys = [
            self.through(self.teacher.heads, self.teacher.network.encode(view.images)).flatten(1, 2) for view in views
        ]
        smoothed = [propagate(cells, self.transform(cells), self.method.sharpness) for cells in projected]
        near = nearby_cells(views[0].crops, views[1].crops, (self.cells, self.cells), self.method.distance_ratio)
        loss = consistency_loss(smoothed[0], keys[1], near) + consistency_loss(smoothed[1], keys[0], near.mT)
        return {"loss": loss, "spread": feature_spread(projected[0].flatten(0, 1))}


def propagate(cells: Tensor, transformed: Tensor, sharpness: float) -> Tensor:
    """Replace each of the (B, P, D) `cells` by a sum of all `transformed` ones, weighted by similarity."""
    unit = F.normalize(cells, dim=2)
    return (unit @ unit.mT).clamp(min=0).pow(sharpness) @ F.normalize(transformed, dim=2)


def nearby_cells(first: Crops, second: Crops, cells: tuple[int, int], ratio: float) -> Tensor:
    """(B, P, P): whether two cells' centres lie within `ratio` of the larger cell's diagonal, in the frame."""
    rows, columns = cells
    centres = pixel_centres(rows, columns, first.centre.device)
    distance = (first.to_frame(centres)[:, :, None] - second.to_frame(centres)[:, None]).square().sum(3)
    diagonals = [
        (crops.extent[..., :1] / columns) ** 2 + (crops.extent[..., 1:] / rows) ** 2 for crops in (first, second)
    ]
    return distance < ratio**2 * torch.maximum(*diagonals)


def consistency_loss(smoothed: Tensor, keys: Tensor, near: Tensor) -> Tensor:
    """-2 times the mean cosine of nearby cells, averaged within each image first."""
    cosines = F.normalize(smoothed, dim=2) @ F.normalize(keys, dim=2).mT
    return -2 * ((cosines * near).sum((1, 2)) / (near.sum((1, 2)) + 1e-6)).mean()
