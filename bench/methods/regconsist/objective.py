"""RegConsist's batch and its three losses (equation 3)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from bench.core.settings import PretrainSettings
from bench.data.augment import RECIPES
from bench.data.frames import Frames
from bench.data.views import draw_view
from bench.geometry.matching import RegionMatches, match_regions, region_iou
from bench.geometry.reprojection import Views, inside, pixel_index, read_nearest, reproject
from bench.methods.barlow_loss import barlow_loss
from bench.methods.descriptions.regconsist import RegConsist
from bench.methods.regconsist.sampling import PixelPairs, draw_exact_pairs, draw_region_pairs
from bench.models.bilinear import Taps, bilinear_taps, pool_regions, sample_pixels
from bench.models.network import Network
from bench.training.objective import Objective

# Cosine sampling keeps the hardest of this many times more uniform draws. The paper gives no figure.
COSINE_CANDIDATES = 4


class PairBatch(NamedTuple):
    """B pairs of augmented crops, each of P pixels."""

    images: Tensor  # (2B, 3, side, side): the first views, then the second
    first_ids: Tensor  # (B, P) regions
    second_ids: Tensor  # (B, P) regions
    partner: Tensor  # (B, P) the pixel of the second crop that shows each pixel of the first
    covisible: Tensor  # (B, P) where `partner` holds
    matches: RegionMatches


class PairFeatures(NamedTuple):
    first: Tensor  # (B, h, w, C)
    second: Tensor
    taps: Taps

    def at(self, pairs: PixelPairs) -> tuple[Tensor, Tensor]:
        return sample_pixels(self.first, self.taps, pairs.first), sample_pixels(self.second, self.taps, pairs.second)


class RegConsistObjective(Objective):
    logged = ("loss", "pixel", "region", "pool", "covisible_share", "region_matches")

    depth: Tensor
    poses: Tensor
    intrinsics: Tensor
    pairs: Tensor
    regions: Tensor

    def __init__(
        self,
        method: RegConsist,
        network: Network,
        settings: PretrainSettings,
        frames: Frames,
        pairs: Tensor,
        regions: NDArray[np.int16],
    ) -> None:
        """`pairs` is (M, 2) frame numbers and `regions` is (N, H, W)."""
        super().__init__(network, frames.images)
        geometry = frames.geometry
        assert geometry is not None
        self.hold_per_frame(depth=geometry.depth, poses=geometry.poses, intrinsics=geometry.intrinsics, regions=regions)
        self.hold(pairs=pairs)
        self.method = method
        self.batch = settings.batch
        self.side = settings.crop
        self.recipes = RECIPES[settings.augmentation]
        self.region_count = max(int(regions.max()) + 1, 1)

    def pool_drawer(self, capacity: int) -> Callable[[torch.Generator], tuple[Tensor, dict[str, Tensor]]]:
        """A pool holds whole pairs, side by side."""
        pairs, local = self.pairs, torch.arange(capacity // 2 * 2).view(-1, 2)

        def draw(generator: torch.Generator) -> tuple[Tensor, dict[str, Tensor]]:
            return pairs[torch.randint(len(pairs), (len(local),), generator=generator)].flatten(), {"pairs": local}

        return draw

    def forward(self) -> dict[str, Tensor]:
        batch = self.draw_batch()
        maps = self.network(batch.images)
        first, second = maps.chunk(2)
        features = PairFeatures(first, second, bilinear_taps(maps, self.side, self.side))

        rows_of = {"pixel": self._pixel_rows, "region": self._region_rows, "pool": self._pool_rows}
        losses = {name: maps.new_zeros(()) for name in rows_of}
        for name in self.method.losses:
            losses[name] = barlow_loss(*rows_of[name](batch, features), self.method.redundancy_weight)
        return {
            "loss": losses["pixel"] + losses["region"] + losses["pool"],
            **losses,
            "covisible_share": batch.covisible.float().mean(),
            "region_matches": batch.matches.valid.sum(),
        }

    def draw_batch(self) -> PairBatch:
        chosen = torch.randint(len(self.pairs), (self.batch,), device=self.pairs.device)
        first, second = self.pairs[chosen].unbind(1)
        first_images, _, first_at = draw_view(self.images, first, self.recipes.first, self.side)
        second_images, second_crops, second_at = draw_view(self.images, second, self.recipes.second, self.side)

        # Looking every pixel up in the other view leaves neither holes nor collisions, as projecting a map would.
        carried = reproject(Views(self.depth, self.poses, self.intrinsics), first, second, first_at)
        landed = second_crops.from_frame(carried.positions)
        covisible = carried.visible(self.method.depth_tolerance) & inside(landed)
        partner = pixel_index(landed, self.side, self.side)

        first_ids = read_nearest(self.regions, first, first_at).long()
        second_ids = read_nearest(self.regions, second, second_at).long()
        iou = region_iou(first_ids, second_ids.gather(1, partner), covisible, self.region_count)
        matches = match_regions(iou, self.method.region_iou)
        return PairBatch(torch.cat((first_images, second_images)), first_ids, second_ids, partner, covisible, matches)

    def _pixel_rows(self, batch: PairBatch, features: PairFeatures) -> tuple[Tensor, Tensor, Tensor]:
        """Exact matching: the two pixels show the same point."""
        count, sampling = self.method.pixel_pairs, self.method.pixel_sampling
        drawn = count * COSINE_CANDIDATES if sampling == "cosine" else count
        pairs = draw_exact_pairs(
            batch.partner, batch.covisible, batch.first_ids, self.region_count, drawn, balanced=sampling == "balanced"
        )
        if sampling == "cosine":
            pairs = farthest_pairs(pairs, features, count)
        return *features.at(pairs), pairs.valid

    def _region_rows(self, batch: PairBatch, features: PairFeatures) -> tuple[Tensor, Tensor, Tensor]:
        """Region matching: the two pixels lie anywhere in matched regions."""
        count, balanced = self.method.region_pairs, self.method.region_sampling == "balanced"
        pairs = draw_region_pairs(batch.first_ids, batch.second_ids, batch.matches, count, balanced=balanced)
        return *features.at(pairs), pairs.valid

    def _pool_rows(self, batch: PairBatch, features: PairFeatures) -> tuple[Tensor, Tensor, Tensor]:
        """The mean features of every pair of matched regions."""
        first = pool_regions(features.first, features.taps, batch.first_ids, self.region_count)
        second = pool_regions(features.second, features.taps, batch.second_ids, self.region_count)
        partner, valid = batch.matches
        offsets = torch.arange(self.batch, device=partner.device)[:, None, None] * self.region_count
        return (
            first[:, :, None].expand(-1, -1, partner.shape[2], -1).flatten(0, 2),
            second.flatten(0, 1).index_select(0, (partner + offsets).flatten()),
            valid.flatten(),
        )


def farthest_pairs(candidates: PixelPairs, features: PairFeatures, count: int) -> PixelPairs:
    """The `count` pairs whose features have the largest cosine distance."""
    with torch.no_grad():
        kept = F.cosine_similarity(*features.at(candidates)).topk(count, largest=False).indices
    return PixelPairs(candidates.first[kept], candidates.second[kept], candidates.valid[kept])
