"""Distil DINOv2's dense features (Oquab et al. 2024) into the whole student, on the target's own frames.

The teacher runs once per frame. Averaging its features over the views of each point removes what depends on the
viewpoint, and sharpens them beyond one patch.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.data.augment import RECIPES
from bench.data.consistency import CheckedViews
from bench.data.crops import network_input
from bench.data.views import draw_view
from bench.geometry.overlap import select_pairs
from bench.geometry.reprojection import pixel_centres, reproject
from bench.methods.context import MethodContext
from bench.methods.descriptions.distillation import Dinov2
from bench.methods.imagenet import published_model
from bench.models.devices import has_fast_bfloat16
from bench.store.keys import bytes_key
from bench.store.stacking import stack
from bench.training.objective import Objective

# The student's targets have one cell for this many pixels a side.
CELL = 4
PRINCIPAL_FRAMES = 256
LEAST_OVERLAP = 0.2


class Dinov2Objective(Objective):
    targets: Tensor  # (N, components, h, w)

    def __init__(self, method: Dinov2, context: MethodContext) -> None:
        assert context.frames is not None
        super().__init__(context.network, context.frames.images)
        self.hold_per_frame(targets=_targets(method, context))
        self.settings = context.settings
        self.head = nn.Linear(context.network.feature_channels, self.targets.shape[1])

    def forward(self) -> dict[str, Tensor]:
        frames = torch.randint(len(self.images), (self.settings.crops_per_step,), device=self.images.device)
        view = draw_view(self.images, frames, RECIPES[self.settings.augmentation].first, self.settings.crop)
        predicted = self.through(self.head, self.network(view.images))
        wanted = read_features(
            self.targets.index_select(0, frames).float(), view.crops.pixel_positions(predicted.shape[1])
        )
        return {"loss": 1 - F.cosine_similarity(predicted.flatten(1, 2), wanted, dim=2).mean()}


def load_teacher(method: Dinov2) -> Any:
    # Building it draws random numbers. The student's must not depend on whether its features were cached.
    with torch.random.fork_rng(devices=[]):
        return published_model(method.teacher, num_classes=0, dynamic_img_size=True).eval()


def read_features(maps: Tensor, positions: Tensor) -> Tensor:
    """The (B, P, C) values of (B, C, h, w) `maps` at (B, P, 2) `positions`."""
    return F.grid_sample(maps, 2 * positions[:, None] - 1, padding_mode="border", align_corners=False)[:, :, 0].mT


def _targets(method: Dinov2, context: MethodContext) -> NDArray[np.float16]:
    assert context.frames is not None
    features, device = torch.from_numpy(_teacher_features(method, context)), context.device
    sample = features[:: max(1, len(features) // PRINCIPAL_FRAMES)].flatten(0, 2).float()
    mean = sample.mean(0)
    basis = torch.linalg.eigh(sample.T.cov())[1].flip(1)[:, : method.components].to(device)
    frames, height, width, _ = context.frames.images.shape
    grid = pixel_centres(height // CELL, width // CELL, device)[None]

    def reduced(chosen: Tensor) -> Tensor:
        return torch.einsum("bhwc,ck->bkhw", features[chosen.cpu()].to(device).float() - mean.to(device), basis)

    checked, partners = None, [torch.zeros(0, dtype=torch.long)] * frames
    if context.frames.geometry:
        checked = CheckedViews(context.frames.geometry, device, context.cache)
        checked.require_consistent()
        candidates, iou = checked.overlaps()
        pairs = select_pairs(candidates, iou, LEAST_OVERLAP, 1)
        partners = list(pairs[:, 1].split(pairs[:, 0].bincount(minlength=frames).tolist()))

    def averaged(frame: int) -> NDArray[np.float16]:
        own = torch.tensor([frame], device=device)
        total, count = read_features(reduced(own), grid)[0], torch.ones(grid.shape[1], device=device)
        if checked and len(partners[frame]):
            others = partners[frame][:: -(-len(partners[frame]) // method.views)]
            carried = reproject(checked.views, *(each.to(checked.device) for each in (own, others, grid)))
            seen = carried.visible(checked.tolerance).to(device)
            theirs = read_features(reduced(others), carried.positions.nan_to_num().to(device))
            total = total + (theirs * seen[..., None]).sum(0)
            count = count + seen.sum(0)
        return (total.T / count).reshape(1, -1, height // CELL, width // CELL).half().numpy(force=True)

    return stack(map(averaged, range(frames)), frames, context.cache.root)


def _teacher_features(method: Dinov2, context: MethodContext) -> NDArray[np.float16]:
    """(N, h, w, C) unit vectors, one per patch."""
    assert context.frames is not None
    images, device = context.frames.images, context.device
    teacher = cache(lambda: load_teacher(method).to(device))

    @torch.no_grad()
    def describe(frame: int) -> NDArray[np.float16]:
        patch, config = teacher().patch_embed.patch_size[0], teacher().pretrained_cfg
        sides = [patch * round(method.patches * side / min(images.shape[1:3])) for side in images.shape[1:3]]
        image = F.interpolate(
            network_input(torch.from_numpy(images[frame : frame + 1]).to(device)), sides, mode="bicubic"
        )
        mean, std = (torch.tensor(config[key], device=device).view(3, 1, 1) for key in ("mean", "std"))
        with torch.autocast(device.type, torch.bfloat16, has_fast_bfloat16(device)):
            (patches,) = teacher().forward_intermediates((image - mean) / std, 1, norm=True, intermediates_only=True)
        return F.normalize(patches[0].float(), dim=0).permute(1, 2, 0).half().numpy(force=True)

    recipe = (method.version, method.teacher, method.patches, images.shape[1:])
    keys = [bytes_key(each.tobytes()) for each in images]
    return context.cache.rows("teacher", recipe, keys, describe, "Asking the teacher", threads=False)
