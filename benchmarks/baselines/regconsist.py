"""RegConsist as its paper describes it: matching in the workers, and features upsampled to full size."""

import os
from collections.abc import Iterator
from multiprocessing import Pool
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from lightly.loss import BarlowTwinsLoss
from PIL import Image
from skimage.segmentation import felzenszwalb
from torch import Tensor
from torch.utils.data import Dataset
from torchvision.transforms import v2

from bench.core.settings import PretrainSettings
from bench.data.frames import Frames, Geometry
from benchmarks.baselines.common import SMALLEST_CROP, Features, Style, colour_transform, training_steps

POOLED_REGIONS = 48
PAIRED_METRES = 5


def carry(geometry: Geometry, source: int, targets: np.ndarray, x: np.ndarray, y: np.ndarray):
    """Where the source's pixels (x, y) land in each target, and whether it sees them."""
    _, height, width = geometry.depth.shape
    fx, fy, cx, cy = geometry.intrinsics[source] * (width, height, width, height)
    depth = geometry.depth[source, y, x]
    points = np.stack(
        [(x + 0.5 - cx) / fx * depth, (y + 0.5 - cy) / fy * depth, depth, np.ones_like(depth)], dtype=np.float32
    )
    right, down, z = (np.linalg.inv(geometry.poses[targets]) @ geometry.poses[source] @ points).transpose(1, 0, 2)[:3]
    u, v = right / z.clip(min=1e-6) * fx + cx, down / z.clip(min=1e-6) * fy + cy
    surface = geometry.depth[targets[:, None], v.clip(0, height - 1).astype(int), u.clip(0, width - 1).astype(int)]
    return u, v, (u >= 0) & (u < width) & (v >= 0) & (v < height) & (np.abs(z - surface) < 0.05 * surface)


class Pairs(Dataset):
    def __init__(self, frames: Frames, pairs: np.ndarray, regions: np.ndarray, settings: PretrainSettings, drawn: int):
        self.images, self.geometry = torch.from_numpy(frames.images).permute(0, 3, 1, 2), frames.geometry
        self.pairs, self.regions, self.side, self.drawn = pairs, regions, settings.crop, drawn
        self.area, self.colour = (
            (SMALLEST_CROP[settings.augmentation], 1),
            colour_transform(settings.augmentation, self.side),
        )

    def __len__(self) -> int:
        return len(self.pairs)

    def view(self, frame: int):
        top, left, height, width = box = v2.RandomResizedCrop.get_params(self.images[frame], self.area, (3 / 4, 4 / 3))
        image = v2.functional.resized_crop(self.images[frame], *box, [self.side] * 2)
        centres = (np.arange(self.side) + 0.5) / self.side
        if flipped := np.random.rand() < 0.5:
            image = image.flip(2)
        x, y = np.meshgrid(left + (1 - centres if flipped else centres) * width, top + centres * height)
        return self.colour(image), x.astype(int).ravel(), y.astype(int).ravel(), box, flipped

    def __getitem__(self, index: int):
        first, second = self.pairs[index]
        (image, x, y, _, _), (other, other_x, other_y, (top, left, height, width), flipped) = map(
            self.view, (first, second)
        )
        (u,), (v,), (seen,) = carry(self.geometry, first, np.array([second]), x, y)
        u, v = (u - left) / width, (v - top) / height
        seen &= (u > 0) & (u < 1) & (v > 0) & (v < 1)
        partner = (v * self.side).astype(int) * self.side + ((1 - u if flipped else u) * self.side).astype(int)
        if not seen.any():
            return self[np.random.randint(len(self))]

        ids, other_ids = self.regions[first, y, x].astype(int), self.regions[second, other_y, other_x].astype(int)
        count = max(ids.max(), other_ids.max()) + 1
        shared = np.bincount(ids[seen] * count + other_ids[partner[seen]], minlength=count**2).reshape(count, count)
        iou = shared / (shared.sum(0) + shared.sum(1)[:, None] - shared).clip(min=1)
        matches = np.argwhere(iou >= min(0.2, iou.max()))[:POOLED_REGIONS]
        masks = [labels == matches[:, column, None] for column, labels in enumerate((ids, other_ids))]
        each = -(-self.drawn // len(matches))
        in_regions = [
            np.concatenate([np.random.choice(np.flatnonzero(mask), each) for mask in own])[: self.drawn]
            for own in masks
        ]
        exact = np.random.choice(np.flatnonzero(seen), self.drawn)
        padded = [np.pad(own, ((0, POOLED_REGIONS - len(own)), (0, 0))) for own in masks]
        return image, other, np.append(exact, in_regions[0]), np.append(partner[exact], in_regions[1]), *padded


def regconsist_steps(
    model: str,
    frames: Frames,
    pairs: np.ndarray,
    regions: np.ndarray,
    settings: PretrainSettings,
    pixel_pairs: int,
    style: Style,
) -> Iterator[None]:
    network, barlow, drawn = Features(model), BarlowTwinsLoss(0.005), pixel_pairs // settings.batch
    forward = style.compiled(network)

    def loss_of(first: Tensor, second: Tensor, *rest: Tensor) -> Tensor:
        pixels, masks = torch.cat(rest[:2]), torch.cat(rest[2:])
        with style.autocast():
            maps = F.interpolate(forward(torch.cat((first, second))), settings.crop, mode="bilinear").flatten(2).mT
            pooled = (masks.to(maps.dtype) @ maps).float() / masks.sum(2, keepdim=True).clamp(min=1)
        picked = maps[torch.arange(len(maps), device=maps.device)[:, None], pixels].float()
        rows = (picked[:, :drawn].flatten(0, 1), picked[:, drawn:].flatten(0, 1), pooled[masks.any(2)])
        return sum(barlow(*both.chunk(2)) for both in rows)

    return training_steps(network, loss_of, Pairs(frames, pairs, regions, settings, drawn), settings, style)


def _prepare_frame(job: tuple[Path, Path, int]):
    image, depth, size = job
    pixels = np.array(Image.open(image).convert("RGB").resize((size, size), Image.Resampling.BILINEAR))
    metres = np.array(Image.open(depth).resize((size, size), Image.Resampling.NEAREST), np.float32) / 1000
    return pixels, metres, felzenszwalb(pixels, 85, 0.8, round(2000 * size**2 / (640 * 480))).astype(np.int16)


def prepare(images: list[Path], depths: list[Path], poses: np.ndarray, size: int) -> np.ndarray:
    """Frames, regions and view pairs of a square 90 degree camera. Returns the pairs."""
    with Pool(len(os.sched_getaffinity(0))) as pool:
        _, depth, _ = map(
            np.stack,
            zip(*pool.map(_prepare_frame, [(*job, size) for job in zip(images, depths, strict=True)]), strict=True),
        )
    geometry = Geometry(
        depth=depth,
        poses=poses.astype(np.float32),
        intrinsics=np.full((len(poses), 4), 0.5, np.float32),
        fingerprint="",
    )
    x, y = (axis.ravel() for axis in np.meshgrid(*[((np.arange(32) + 0.5) * size / 32).astype(int)] * 2))
    seen = np.zeros((len(poses),) * 2, np.float32)
    for frame, pose in enumerate(poses):
        near = np.flatnonzero(np.linalg.norm(poses[:, :3, 3] - pose[:3, 3], axis=1) < PAIRED_METRES)
        seen[frame, near] = carry(geometry, frame, near, x, y)[2].sum(1)
    iou = (seen + seen.T) / (4 * len(x) - seen - seen.T)
    return np.argwhere((iou >= 0.3) & (iou <= 0.7))
