"""ENet (Paszke et al. 2016), layer for layer as in its authors' Torch code. The popular PyTorch port differs."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

BATCH_NORM_EPSILON = 1e-3
# Of the convolution weights, as in Balloch et al.
INITIAL_STD = 0.02

Activation = Callable[[int], nn.Module]


def _relu(channels: int) -> nn.Module:
    return nn.ReLU()


def _norm(channels: int) -> nn.Module:
    return nn.BatchNorm2d(channels, eps=BATCH_NORM_EPSILON)


class Bottleneck(nn.Module):
    """Narrow to a quarter of the output width, apply `middle`, widen, and add the shortcut."""

    def __init__(
        self, inputs: int, outputs: int, middle: nn.Module, activation: Activation, dropout: float, stride: int = 1
    ) -> None:
        super().__init__()
        inner = outputs // 4
        self.branch = nn.Sequential(
            *(nn.Conv2d(inputs, inner, stride, stride, bias=False), _norm(inner), activation(inner)),
            *(middle, _norm(inner), activation(inner)),
            *(nn.Conv2d(inner, outputs, 1, bias=False), _norm(outputs), nn.Dropout2d(dropout)),
        )
        self.activation = activation(outputs)

    def forward(self, maps: Tensor, shortcut: Tensor | None = None) -> Tensor:
        merged: Tensor = self.activation(self.branch(maps) + (maps if shortcut is None else shortcut))
        return merged


def _plain(channels: int, activation: Activation, dropout: float, dilation: int = 1) -> Bottleneck:
    middle = nn.Conv2d(channels // 4, channels // 4, 3, padding=dilation, dilation=dilation)
    return Bottleneck(channels, channels, middle, activation, dropout)


def _asymmetric(channels: int, dropout: float) -> Bottleneck:
    inner = channels // 4
    across = nn.Conv2d(inner, inner, (1, 5), padding=(0, 2), bias=False)
    down = nn.Conv2d(inner, inner, (5, 1), padding=(2, 0))
    return Bottleneck(channels, channels, nn.Sequential(across, down), nn.PReLU, dropout)


def _context_stage() -> list[Bottleneck]:
    return [
        _asymmetric(128, 0.1) if kind == "asymmetric" else _plain(128, nn.PReLU, 0.1, int(kind))
        for kind in ("1", "2", "asymmetric", "4", "1", "8", "asymmetric", "16")
    ]


class Down(nn.Module):
    def __init__(self, inputs: int, outputs: int, dropout: float) -> None:
        super().__init__()
        middle = nn.Conv2d(outputs // 4, outputs // 4, 3, padding=1)
        self.block = Bottleneck(inputs, outputs, middle, nn.PReLU, dropout, stride=2)
        self.added_channels = outputs - inputs

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        pooled, indices = F.max_pool2d(maps, 2, return_indices=True)
        return self.block(maps, F.pad(pooled, (0, 0, 0, 0, 0, self.added_channels))), indices


class Up(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        middle = nn.ConvTranspose2d(outputs // 4, outputs // 4, 3, stride=2, padding=1, output_padding=1)
        self.block = Bottleneck(inputs, outputs, middle, _relu, dropout=0)
        self.narrow = nn.Sequential(nn.Conv2d(inputs, outputs, 1, bias=False), _norm(outputs))

    def forward(self, maps: Tensor, indices: Tensor) -> Tensor:
        narrowed = self.narrow(maps)
        merged: Tensor = self.block(maps, F.max_unpool2d(narrowed, indices, [2, 2]).to(narrowed.dtype))
        return merged


class ENetEncoder(nn.Module):
    """Returns the two pooling indices that the decoder needs, then the 128-channel map at stride 8."""

    def __init__(self) -> None:
        super().__init__()
        self.initial = nn.Conv2d(3, 13, 3, stride=2, padding=1)
        self.initial_activation = nn.Sequential(_norm(16), nn.PReLU(16))
        self.down1 = Down(16, 64, 0.01)
        self.stage1 = nn.Sequential(*(_plain(64, nn.PReLU, 0.01) for _ in range(4)))
        self.down2 = Down(64, 128, 0.1)
        self.stages2and3 = nn.Sequential(*_context_stage(), *_context_stage())
        self.apply(initialise)

    def forward(self, images: Tensor) -> list[Tensor]:
        learnt = self.initial(images)
        maps = self.initial_activation(torch.cat((learnt, F.max_pool2d(images, 2).to(learnt.dtype)), dim=1))
        maps, first_indices = self.down1(maps)
        maps, second_indices = self.down2(self.stage1(maps))
        return [first_indices, second_indices, self.stages2and3(maps)]


class ENetDecoder(nn.Module):
    """Returns 16 channels at stride 2."""

    def __init__(self) -> None:
        super().__init__()
        self.up4 = Up(128, 64)
        self.stage4 = nn.Sequential(_plain(64, _relu, 0), _plain(64, _relu, 0))
        self.up5 = Up(64, 16)
        self.stage5 = _plain(16, _relu, 0)
        self.apply(initialise)

    def forward(self, stages: list[Tensor]) -> Tensor:
        first_indices, second_indices, maps = stages
        features: Tensor = self.stage5(self.up5(self.stage4(self.up4(maps, second_indices)), first_indices))
        return features


def enet_classifier(channels: int, outputs: int) -> nn.Module:
    return nn.ConvTranspose2d(channels, outputs, 2, stride=2).apply(initialise)


def initialise(layer: nn.Module) -> None:
    if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
        nn.init.normal_(layer.weight, std=INITIAL_STD)
