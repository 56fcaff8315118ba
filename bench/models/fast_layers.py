"""Faster forms of two layers in smp's DeepLabV3+ decoder. They compute the same values from the same weights."""

import torch.nn.functional as F
from torch import Tensor, nn

from bench.models.bilinear import upsample


class WideDepthwiseConv(nn.Module):
    """A 3x3 depthwise convolution with a large dilation, as a sum of shifted copies.

    At rates 12, 24 and 36 on a map of 16 cells or fewer, most taps see only padding. Those are skipped.
    """

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.weight = conv.weight
        self.rate = conv.dilation[0]

    def forward(self, maps: Tensor) -> Tensor:
        def shifts(length: int) -> tuple[int, ...]:
            return (-1, 0, 1) if self.rate < length else (0,)

        def tap(down: int, right: int) -> Tensor:
            y, x = down * self.rate, right * self.rate
            # Negative padding crops, so this shifts the map and fills with zeros.
            shifted = F.pad(maps, (-x, x, -y, y)) if down or right else maps
            return shifted * self.weight[:, :, 1 + down, 1 + right, None]

        first, *others = (tap(down, right) for down in shifts(maps.shape[2]) for right in shifts(maps.shape[3]))
        return sum(others, first).to(maps.dtype)


class MatrixUpsampling(nn.Module):
    def __init__(self, layer: nn.Upsample) -> None:
        super().__init__()
        assert isinstance(layer.scale_factor, float) and layer.mode == "bilinear" and layer.align_corners
        self.factor = int(layer.scale_factor)

    def forward(self, maps: Tensor) -> Tensor:
        height, width = maps.shape[2] * self.factor, maps.shape[3] * self.factor
        return upsample(maps.permute(0, 2, 3, 1), height, width, align_corners=True).permute(0, 3, 1, 2)


def use_fast_layers(decoder: nn.Module) -> None:
    for name, layer in list(decoder.named_modules()):
        if isinstance(layer, nn.Upsample):
            decoder.set_submodule(name, MatrixUpsampling(layer))
        elif isinstance(layer, nn.Conv2d) and layer.groups == layer.in_channels and layer.dilation[0] > 1:
            decoder.set_submodule(name, WideDepthwiseConv(layer))
