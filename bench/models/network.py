"""DeepLabV3+ on a timm encoder, with the RegConsist paper's extra 1x1 layer, up to but not including the classifier."""

from collections import OrderedDict
from typing import NamedTuple, Self

import segmentation_models_pytorch as smp
import timm
import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from bench.core.errors import BenchError, unknown_name
from bench.core.settings import STRIDE
from bench.core.strategy import encoder_name
from bench.models.devices import CPU, has_fast_bfloat16, seeded
from bench.models.fast_layers import use_fast_layers

FEATURE_CHANNELS = 256
FEATURE_STRIDE = 4


class Normalisation(NamedTuple):
    mean: tuple[float, ...] = IMAGENET_DEFAULT_MEAN
    std: tuple[float, ...] = IMAGENET_DEFAULT_STD


class Network(nn.Module):
    """Takes (B, 3, H, W) images in [0, 1], with sides that are multiples of the stride.

    Reduced precision starts and ends in here, and only while training: callers always get float32.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, model: str, seed: int) -> None:
        super().__init__()
        self.model = model
        with seeded(CPU, seed):
            deeplab = _deeplab(encoder_name(model))
            extra = nn.Conv2d(FEATURE_CHANNELS, FEATURE_CHANNELS, 1)
        use_fast_layers(deeplab.decoder)
        self.encoder: nn.Module = deeplab.encoder
        self.decoder = nn.Sequential(OrderedDict(deeplab=deeplab.decoder, extra=extra))
        self.register_buffer("mean", torch.empty(3, 1, 1))
        self.register_buffer("std", torch.empty(3, 1, 1))
        self.normalise_with(Normalisation())
        self.bfloat16_training = False

    def normalise_with(self, normalisation: Normalisation) -> None:
        self.mean.copy_(torch.tensor(normalisation.mean).view(3, 1, 1))
        self.std.copy_(torch.tensor(normalisation.std).view(3, 1, 1))

    def place(self, device: torch.device) -> Self:
        self.bfloat16_training = has_fast_bfloat16(device)
        return self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]

    def forward(self, images: Tensor) -> Tensor:
        """The (B, H / 4, W / 4, 256) input of the classifier."""
        with self._autocast(images):
            features: Tensor = self.decoder(self._stages(images))
        return features.permute(0, 2, 3, 1).float()

    def encode(self, images: Tensor) -> Tensor:
        """The encoder's deepest map: (B, H / 16, W / 16, C)."""
        with self._autocast(images):
            return self._stages(images)[-1].permute(0, 2, 3, 1).float()

    def _stages(self, images: Tensor) -> list[Tensor]:
        normalised = ((images - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        stages: list[Tensor] = self.encoder(normalised)
        return stages

    def _autocast(self, images: Tensor) -> torch.autocast:
        # A cached cast would outlive the capture of a CUDA graph.
        enabled = self.bfloat16_training and self.training
        return torch.autocast("cuda" if images.is_cuda else "cpu", torch.bfloat16, enabled, cache_enabled=False)


def _deeplab(encoder: str) -> smp.DeepLabV3Plus:
    if "." in encoder or not timm.is_model(encoder):
        raise unknown_name("model", encoder, timm.list_models())
    try:
        # Only None means random weights: smp takes False as a request for ImageNet's.
        deeplab = smp.DeepLabV3Plus(f"tu-{encoder}", encoder_weights=None, encoder_output_stride=STRIDE)
        with torch.no_grad():
            features = deeplab.eval().decoder(deeplab.encoder(torch.zeros(1, 3, 2 * STRIDE, 3 * STRIDE)))
        if features.shape[2:] != (2 * STRIDE // FEATURE_STRIDE, 3 * STRIDE // FEATURE_STRIDE):
            raise ValueError("its feature maps have other strides")
    except Exception as error:  # timm's families each refuse in their own way
        raise BenchError(
            f"DeepLabV3+ cannot use the encoder '{encoder}': {error}. It needs a convolutional encoder that can be "
            "dilated; `bench list models` shows some."
        ) from None
    return deeplab.train()
