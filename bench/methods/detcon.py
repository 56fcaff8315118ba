"""DetCon-B (Hénaff et al. 2021): a region's pooled feature picks out the teacher's for the same region."""

import torch
import torch.nn.functional as F
from lightly.models.modules import BYOLPredictionHead, BYOLProjectionHead
from torch import Tensor

from bench.geometry.draws import draw_in_rows
from bench.geometry.matching import count_ids
from bench.geometry.reprojection import read_nearest
from bench.methods.context import MethodContext
from bench.methods.contrast import EXCLUDED, positives_loss
from bench.methods.descriptions.single_image import DetCon
from bench.methods.regions import find_regions
from bench.methods.teacher import Teacher
from bench.methods.two_views import TwoViewObjective
from bench.training.health import feature_spread


class DetConObjective(TwoViewObjective):
    logged = ("loss", "spread")

    regions: Tensor

    def __init__(self, method: DetCon, context: MethodContext) -> None:
        super().__init__(context)
        self.method = method
        self.cells = self.cells_per_side()
        self.hold_per_frame(regions=find_regions(method, context))
        self.region_count = int(self.regions.max()) + 1
        self.projector = BYOLProjectionHead(self.network.encoder_channels)
        self.predictor = BYOLPredictionHead()
        steps = context.settings.total_steps
        self.teacher = Teacher(self.network, self.projector, momentum=method.momentum, steps=steps, rising=True)

    def forward(self) -> dict[str, Tensor]:
        frames, views = self.draw_views()
        self.teacher.follow(self.network, self.projector)
        predictions, targets, drawn = [], [], []
        for view in views:
            ids = read_nearest(self.regions, frames, view.positions).long().view(-1, self.side, self.side)
            owners = majority_ids(ids, self.cells, self.region_count)
            owning = count_ids(owners, self.region_count) > 0
            drawn.append(draw_in_rows(owning, self.method.regions))
            online, averaged = (
                pool_cells(network.encode(view.images).flatten(1, 2), owners, drawn[-1])
                for network in (self.network, self.teacher.network)
            )
            predictions.append(self.through(self.predictor, self.through(self.projector, online)))
            targets.append(self.through(self.teacher.heads, averaged))
        loss = detcon_loss(predictions, targets, drawn, self.method.temperature)
        return {"loss": loss, "spread": feature_spread(targets[0].flatten(0, 1))}


def majority_ids(ids: Tensor, cells: int, regions: int) -> Tensor:
    """The (B, cells * columns) commonest id in each square cell of (B, H, W) `ids`, which are `cells` cells high."""
    batch, height, width = ids.shape
    side = height // cells
    by_cell = ids.view(batch, cells, side, width // side, side).transpose(2, 3).reshape(-1, side * side)
    return count_ids(by_cell, regions).argmax(1).view(batch, -1)


def pool_cells(features: Tensor, owners: Tensor, drawn: Tensor) -> Tensor:
    """The (B, M, C) means of the (B, P, C) `features` whose (B, P) `owners` are each of the (B, M) `drawn` ids."""
    masks = (drawn[:, :, None] == owners[:, None]).to(features.dtype)
    return masks @ features / masks.sum(2, keepdim=True).clamp(min=1)


def detcon_loss(predictions: list[Tensor], targets: list[Tensor], ids: list[Tensor], temperature: float) -> Tensor:
    """Both directions' loss, from each view's (B, M, D) vectors and (B, M) region ids.

    lightly's gives the same values, but builds tensors on the host in every call, which our captured step forbids.
    """
    image = torch.arange(len(ids[0]), device=ids[0].device)[:, None].expand_as(ids[0]).flatten()

    def same_region(one: Tensor, other: Tensor) -> Tensor:
        return (image[:, None] == image) & (one.flatten()[:, None] == other.flatten())

    def direction(own: int, other: int) -> Tensor:
        queries = F.normalize(predictions[own].flatten(0, 1), dim=1)
        keys = F.normalize(torch.cat((targets[other], targets[own])).flatten(0, 1), dim=1)
        positives, repeats = same_region(ids[own], ids[other]), same_region(ids[own], ids[own])
        none = torch.zeros_like(positives)
        logits = (queries @ keys.T / temperature).masked_fill(torch.cat((none, repeats), dim=1), EXCLUDED)
        return (positives_loss(logits, torch.cat((positives, none), dim=1)) / repeats.sum(1)).mean()

    return direction(0, 1) + direction(1, 0)
