"""The RegConsist paper's DetCon baseline: its pool loss on two augmentations of one image, regions matched by id."""

import torch
from torch import Tensor

from bench.geometry.matching import count_ids
from bench.geometry.reprojection import read_nearest
from bench.methods.barlow_loss import barlow_loss
from bench.methods.context import MethodContext
from bench.methods.descriptions.single_image import DetConBarlow
from bench.methods.regions import find_regions
from bench.methods.two_views import TwoViewObjective
from bench.models.bilinear import bilinear_taps, pool_regions
from bench.training.objective import PARTS


class DetConBarlowObjective(TwoViewObjective):
    logged = ("loss", "region_matches")

    regions: Tensor

    def __init__(self, method: DetConBarlow, context: MethodContext) -> None:
        super().__init__(context, trained_parts=PARTS)
        self.redundancy_weight = method.redundancy_weight
        self.hold_per_frame(regions=find_regions(method, context))
        self.region_count = int(self.regions.max()) + 1

    def forward(self) -> dict[str, Tensor]:
        frames, views = self.draw_views()
        maps = self.network(torch.cat([view.images for view in views]))
        ids = torch.cat([read_nearest(self.regions, frames, view.positions) for view in views]).long()
        means = pool_regions(maps, bilinear_taps(maps, self.side, self.side), ids, self.region_count)
        first, second = means.view(2, -1, means.shape[2])
        in_both = (count_ids(ids, self.region_count) > 0).view(2, -1).all(0)
        return {"loss": barlow_loss(first, second, in_both, self.redundancy_weight), "region_matches": in_both.sum()}
