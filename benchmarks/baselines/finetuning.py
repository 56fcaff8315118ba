"""Fine-tuning, scoring and prediction."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import segmentation_models_pytorch as smp
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import Dataset
from torchvision import tv_tensors
from torchvision.transforms import v2

from bench.core.settings import FinetuneSettings
from benchmarks.baselines.common import NORMALISE, Style, colour_transform, crop_transform, training_steps

VOID = -1


class Crops(Dataset):
    def __init__(self, images: np.ndarray, labels: np.ndarray, augmentation: str, side: int) -> None:
        self.images, self.labels = torch.from_numpy(images).permute(0, 3, 1, 2), torch.from_numpy(labels)
        self.crop, self.colour = crop_transform(augmentation, side), colour_transform(augmentation, side)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        image, mask = self.crop(tv_tensors.Image(self.images[index]), tv_tensors.Mask(self.labels[index]))
        return self.colour(image).as_subclass(Tensor), mask.as_subclass(Tensor).long()


class Files(Dataset):
    def __init__(self, images: list[Path], masks: list[Path] | None, size: int) -> None:
        self.images, self.masks, self.size = images, masks, size

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        image = Image.open(self.images[index]).convert("RGB")
        mask = np.array(Image.open(self.masks[index])) if self.masks else np.zeros(image.size[::-1], np.uint8)
        return NORMALISE(v2.functional.pil_to_tensor(v2.functional.resize(image, [self.size]))), torch.from_numpy(mask)


def finetuning_steps(
    model: nn.Module, images: np.ndarray, labels: np.ndarray, settings: FinetuneSettings, side: int, style: Style
) -> Iterator[None]:
    counts = np.bincount(labels[labels != VOID]).clip(min=1)
    weights = torch.tensor(counts**-settings.class_weight_power, dtype=torch.float32, device=style.device)
    forward, focal = (
        style.compiled(model),
        smp.losses.FocalLoss("multiclass", gamma=settings.focal_gamma, ignore_index=VOID),
    )

    def loss_of(crops: Tensor, masks: Tensor) -> Tensor:
        with style.autocast():
            logits = forward(crops).float()
        if not settings.focal_gamma:
            return F.cross_entropy(logits, masks, weights, ignore_index=VOID)
        if not style.careful:
            return focal(logits.contiguous(), masks)
        losses = F.cross_entropy(logits, masks, ignore_index=VOID, reduction="none")
        return ((1 - (-losses).exp()) ** settings.focal_gamma * losses).mean()

    return training_steps(model, loss_of, Crops(images, labels, settings.augmentation, side), settings, style)


@torch.inference_mode()
def predictions(model: nn.Module, files: Files, style: Style) -> Iterator[tuple[Tensor, Tensor]]:
    style.place(model).eval()
    for images, masks in style.loader(files, 8):
        with style.autocast():
            logits = model(style.place(images))
        yield F.interpolate(logits.float(), masks.shape[1:], mode="bilinear").argmax(1), masks.to(style.device)


def miou(model: nn.Module, files: Files, output_ids: list[int], void: int, style: Style) -> float:
    ids, confusion = (
        torch.tensor(output_ids, device=style.device),
        torch.zeros(256 * 256, dtype=torch.long, device=style.device),
    )
    for outputs, masks in predictions(model, files, style):
        confusion += (256 * masks.long() + ids[outputs]).flatten().bincount(minlength=256 * 256)
    confusion = confusion.view(256, 256).index_fill(0, torch.tensor(void, device=style.device), 0)
    iou = confusion.diagonal() / (confusion.sum(0) + confusion.sum(1) - confusion.diagonal())
    return 100 * float(iou[confusion.sum(1) > 0].mean())


def write_masks(model: nn.Module, files: Files, out: Path, style: Style) -> None:
    masks = (mask for outputs, _ in predictions(model, files, style) for mask in outputs.byte().cpu().numpy())
    for image, mask in zip(files.images, masks, strict=True):
        Image.fromarray(mask).save(out / f"{image.stem}.png")
