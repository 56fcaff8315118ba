"""A segmentation model up to, but not including, its classifier."""

from functools import cached_property
from typing import NamedTuple, Self

import torch
import torch.nn.functional as F
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor, nn

from bench.core.errors import BenchError
from bench.core.model_names import ModelName
from bench.models.architectures import build_architecture
from bench.models.devices import CPU, has_fast_bfloat16, seeded

# Large enough for every decoder.
PROBE_SIDE = 128


class Normalisation(NamedTuple):
    mean: tuple[float, ...] = IMAGENET_DEFAULT_MEAN
    std: tuple[float, ...] = IMAGENET_DEFAULT_STD


class Network(nn.Module):
    """Takes (B, 3, H, W) images in [0, 1], with sides that are multiples of 16, and gives channels-last maps.

    Reduced precision starts and ends in here, and only while training: callers always get float32.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, model: str, seed: int) -> None:
        super().__init__()
        self.model = model
        self.bfloat16_training = False
        self.register_buffer("mean", torch.empty(3, 1, 1))
        self.register_buffer("std", torch.empty(3, 1, 1))
        self.normalise_with(Normalisation())
        try:
            with seeded(CPU, seed):
                parts = build_architecture(ModelName.parse(model))
            self.encoder, self.decoder, self._classifier, self.side_multiple = parts
            deepest, features = self._probe(PROBE_SIDE)
        except BenchError:
            raise
        except Exception as error:  # timm's families each refuse in their own way
            raise BenchError(
                f"Cannot build {model}: {error}. The decoder cannot use this encoder; `bench list models` shows some."
            ) from None
        self.encoder_channels, self.encoder_stride = deepest.shape[1], PROBE_SIDE // deepest.shape[2]
        self.feature_channels, self.feature_stride = features.shape[1], PROBE_SIDE // features.shape[2]

    @cached_property
    def stored_bytes(self) -> int:
        return sum(tensor.nbytes for tensor in self.state_dict().values())

    def require_side(self, side: int, setting: str) -> None:
        """Refuse now an input too small for the decoder's pooling."""
        try:
            self._probe(side)
        except RuntimeError:
            raise BenchError(f"{self.model} cannot run at {side} px. Set {setting} to {PROBE_SIDE} or more.") from None

    def new_classifier(self, outputs: int, seed: int) -> nn.Module:
        with seeded(CPU, seed):
            return self._classifier(self.feature_channels, outputs)

    def normalise_with(self, normalisation: Normalisation) -> None:
        self.mean.copy_(torch.tensor(normalisation.mean).view(3, 1, 1))
        self.std.copy_(torch.tensor(normalisation.std).view(3, 1, 1))

    def place(self, device: torch.device) -> Self:
        self.bfloat16_training = has_fast_bfloat16(device)
        return self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]

    def forward(self, images: Tensor) -> Tensor:
        """The input of the classifier: (B, H / feature_stride, W / feature_stride, feature_channels)."""
        with self.autocast():
            features: Tensor = self.decoder(self._stages(images))
        rows, columns = (side // self.feature_stride for side in images.shape[2:])
        return features.permute(0, 2, 3, 1)[:, :rows, :columns].float()

    def encode(self, images: Tensor) -> Tensor:
        """The encoder's deepest map: (B, H / encoder_stride, W / encoder_stride, encoder_channels), rounded up."""
        with self.autocast():
            return self._stages(images)[-1].permute(0, 2, 3, 1).float()

    def autocast(self) -> torch.autocast:
        # A cached cast would outlive the capture of a CUDA graph.
        enabled = self.bfloat16_training and self.training
        return torch.autocast("cuda" if self.mean.is_cuda else "cpu", torch.bfloat16, enabled, cache_enabled=False)

    def _stages(self, images: Tensor) -> list[Tensor]:
        normalised = (images - self.mean) / self.std
        below, right = (-side % self.side_multiple for side in images.shape[2:])
        if below or right:
            normalised = F.pad(normalised, (0, right, 0, below))
        stages: list[Tensor] = self.encoder(normalised.contiguous(memory_format=torch.channels_last))
        return stages

    @torch.no_grad()
    def _probe(self, side: int) -> tuple[Tensor, Tensor]:
        stages = self.eval()._stages(self.mean.new_zeros(1, 3, side, side))
        features = self.decoder(stages)
        self.train()
        return stages[-1], features
