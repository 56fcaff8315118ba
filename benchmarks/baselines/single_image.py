"""The methods that lightly has: MoCo v2, SimSiam and Barlow Twins, as in its examples."""

import copy
from collections.abc import Iterator

import numpy as np
import torch
from lightly.loss import BarlowTwinsLoss, NegativeCosineSimilarity, NTXentLoss
from lightly.models import modules
from lightly.models.utils import update_momentum
from torch import Tensor, nn
from torch.utils.data import Dataset

from bench.core.method import Method
from bench.core.settings import PretrainSettings
from benchmarks.baselines.common import Features, Style, colour_transform, crop_transform, training_steps

METHODS = ("mocov2", "simsiam", "barlowtwins")


class TwoViews(Dataset):
    def __init__(self, images: np.ndarray, augmentation: str, side: int) -> None:
        self.images = torch.from_numpy(images).permute(0, 3, 1, 2)
        self.crop, self.colour = crop_transform(augmentation, side), colour_transform(augmentation, side)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> list[Tensor]:
        return [self.colour(self.crop(self.images[index])) for _ in range(2)]


class Embedding(nn.Module):
    def __init__(self, encoder: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.encoder, self.head = encoder, head

    def forward(self, images: Tensor) -> Tensor:
        return self.head(self.encoder(images)[-1].mean((2, 3))).float()


def single_image_steps(
    name: str, method: Method, model: str, images: np.ndarray, settings: PretrainSettings, style: Style
) -> Iterator[None]:
    encoder = Features(model).encoder
    channels = encoder.out_channels[-1]
    if name == "mocov2":
        student = Embedding(encoder, modules.MoCoProjectionHead(channels, channels, 128))
        extra = nn.ModuleList([copy.deepcopy(student).requires_grad_(False), NTXentLoss(0.2, (len(images), 128))])
    elif name == "simsiam":
        student = Embedding(encoder, modules.SimSiamProjectionHead(channels, channels, method.width))
        extra = nn.ModuleList([modules.SimSiamPredictionHead(method.width, method.bottleneck, method.width)])
    else:
        student = Embedding(encoder, modules.BarlowTwinsProjectionHead(channels, method.hidden, method.width))
        extra = nn.ModuleList([BarlowTwinsLoss()])
    embed, second_network, cosine = style.compiled(student), style.compiled(extra[0]), NegativeCosineSimilarity()

    def loss_of(first: Tensor, second: Tensor) -> Tensor:
        with style.autocast():
            if name == "mocov2":
                update_momentum(student, extra[0], 0.99)
                one, other = embed(first), second_network(second)
            else:
                one, other = embed(first).clone(), embed(second)
            if name == "simsiam":
                return (cosine(extra[0](one), other.detach()) + cosine(extra[0](other), one.detach())) / 2
        return extra[-1](one, other)

    dataset = TwoViews(images, settings.augmentation, settings.crop)
    return training_steps(nn.ModuleList([student, extra]), loss_of, dataset, settings, style)
