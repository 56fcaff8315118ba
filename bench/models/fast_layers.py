"""Faster forms of some layers. They compute the same values from the same weights."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.models.bilinear import upsample

# Up to this many output cells in a batch, one matrix product beats the CPU's convolution in bfloat16.
FEW_CELLS = 600


class SmallMapConv(nn.Conv2d):
    """A convolution that trains on small maps as one matrix product.

    There, the CPU's own spends most of its time rearranging the weights, and takes up to three times as long.
    """

    def forward(self, maps: Tensor) -> Tensor:
        (side, _), (stride, _), (rate, _) = self.kernel_size, self.stride, self.dilation
        height, width = ((length - 1) // stride + 1 for length in maps.shape[2:])
        if not (maps.is_cpu and torch.is_autocast_enabled("cpu") and len(maps) * height * width <= FEW_CELLS):
            return super().forward(maps)
        padded = F.pad(maps.permute(0, 2, 3, 1), (0, 0, *[rate * (side // 2)] * 4))
        taps = [
            padded[:, y * rate :: stride, x * rate :: stride][:, :height, :width]
            for y in range(side)
            for x in range(side)
        ]
        return F.linear(torch.cat(taps, 3), self.weight.permute(0, 2, 3, 1).flatten(1), self.bias).permute(0, 3, 1, 2)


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


def use_small_map_convs(model: nn.Module) -> None:
    for layer in model.modules():
        if type(layer) is nn.Conv2d and layer.groups == 1 and layer.padding_mode == "zeros":
            (side, other_side), (rate, other_rate) = layer.kernel_size, layer.dilation
            square = side == other_side and rate == other_rate and layer.stride[0] == layer.stride[1]
            if square and side % 2 and layer.padding == (rate * (side // 2),) * 2:
                layer.__class__ = SmallMapConv
