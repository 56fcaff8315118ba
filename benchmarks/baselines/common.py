"""The model, augmentation and training loop that the baselines share."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import segmentation_models_pytorch as smp
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, RandomSampler
from torchvision.transforms import v2

from bench.core.settings import TrainingSettings
from bench.models.enet import ENetDecoder, ENetEncoder, enet_classifier

NORMALISE = v2.Compose(
    [v2.ToDtype(torch.float32, scale=True), v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))]
)
SMALLEST_CROP = {"flip": 1.0, "mild": 0.4, "moco": 0.2, "strong": 0.08}


@dataclass(frozen=True)
class Style:
    careful: bool
    device: torch.device
    compile_mode: str | None = None

    def autocast(self) -> torch.autocast:
        on_gpu = self.device.type == "cuda"
        fast = torch.cuda.is_bf16_supported(False) if on_gpu else torch.cpu._is_avx512_bf16_supported()
        return torch.autocast(self.device.type, torch.bfloat16, self.careful and fast)

    def place(self, value):
        value = value.to(self.device, non_blocking=True)
        is_image = isinstance(value, nn.Module) or (value.ndim == 4 and value.is_floating_point())
        return value.to(memory_format=torch.channels_last) if self.careful and is_image else value

    def compiled(self, module: nn.Module) -> Callable:
        return torch.compile(module, mode=self.compile_mode) if self.compile_mode else module

    def loader(self, dataset: Dataset, batch: int, **options) -> DataLoader:
        pinned = self.device.type == "cuda"
        workers = len(os.sched_getaffinity(0))
        return DataLoader(
            dataset,
            batch,
            num_workers=workers,
            persistent_workers=self.careful,
            multiprocessing_context="fork",
            pin_memory=pinned,
            **options,
        )


class Features(nn.Module):
    """A model up to its classifier."""

    def __init__(self, model: str, weights: str | None = None) -> None:
        super().__init__()
        if model == "enet":
            self.encoder, self.decoder, self.extra = ENetEncoder(), ENetDecoder(), nn.Identity()
            return
        name = f"tu-{model.partition('-')[2]}" + (f".{weights}" if weights else "")
        whole = smp.DeepLabV3Plus(name, encoder_weights=True if weights else None)
        self.encoder, self.decoder, self.extra = whole.encoder, whole.decoder, nn.Conv2d(256, 256, 1)

    def forward(self, images: Tensor) -> Tensor:
        return self.extra(self.decoder(self.encoder(images)))


def segmentation_model(model: str, classes: int, weights: str | None = None) -> nn.Module:
    if model == "enet":
        return nn.Sequential(Features(model), enet_classifier(16, classes))
    return nn.Sequential(
        Features(model, weights), nn.Conv2d(256, classes, 1), nn.Upsample(scale_factor=4, mode="bilinear")
    )


def colour_transform(augmentation: str, side: int) -> Callable:
    if augmentation == "flip":
        return NORMALISE
    if augmentation == "mild":
        return v2.Compose([v2.RandomApply([v2.ColorJitter(0.2, 0.2, 0.1, 0.02)], 0.8), NORMALISE])
    return v2.Compose(
        [
            v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8),
            v2.RandomGrayscale(0.2),
            v2.RandomApply([v2.GaussianBlur(side // 20 * 2 + 1, (0.1, 2.0))], 0.5),
            v2.RandomSolarize(128, 0.1 * (augmentation == "strong")),
            NORMALISE,
        ]
    )


def crop_transform(augmentation: str, side: int) -> Callable:
    return v2.Compose([v2.RandomResizedCrop(side, (SMALLEST_CROP[augmentation], 1)), v2.RandomHorizontalFlip()])


def training_steps(
    model: nn.Module, loss_of: Callable, dataset: Dataset, settings: TrainingSettings, style: Style
) -> Iterator[None]:
    """Each item is one step. The sampler never ends, so no epoch restarts the workers."""
    parameters = [parameter for parameter in style.place(model).train().parameters() if parameter.requires_grad]
    options = {"lr": settings.lr, "weight_decay": settings.weight_decay, "fused": style.careful or None}
    if settings.optimiser in ("adam", "adamw"):
        optimiser = torch.optim.AdamW(parameters, **options)
    else:
        optimiser = torch.optim.SGD(parameters, momentum=0.9, **options)
    warmup = max(1, round(settings.warmup * settings.steps))
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warmup, max(0, 1 - (step - warmup) / (settings.steps - warmup)) ** 0.9)
    )
    torch.backends.cudnn.benchmark = style.careful
    sampler = RandomSampler(dataset, replacement=True, num_samples=settings.steps * settings.batch)
    for batch in style.loader(dataset, settings.batch, sampler=sampler):
        loss = loss_of(*map(style.place, batch))
        optimiser.zero_grad()
        loss.backward()
        if settings.clip:
            nn.utils.clip_grad_norm_(parameters, settings.clip)
        optimiser.step()
        schedule.step()
        yield
