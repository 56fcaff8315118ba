"""What the loop trains."""

from typing import Any, NamedTuple, Self

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.models.network import Network

PARTS = ("encoder", "decoder")


class Rate(NamedTuple):
    """How a parameter's learning rate departs from the schedule."""

    scale: float = 1
    constant: bool = False


class Objective(nn.Module):
    """Draws a batch from a pool of frames on the device and returns its loss.

    `forward` is captured once as a CUDA graph and replayed, so it must keep every shape fixed, never read a tensor
    back to Python, never build a tensor from Python values, and keep whatever changes between steps in buffers.
    Parameters and persistent buffers are checkpointed; data given to `hold` is not.
    """

    # The names of the figures that `forward` returns. The first is minimised; all are logged.
    logged: tuple[str, ...] = ("loss",)
    # Features of a lower effective rank count as collapsed. Labels of a few classes rightly need only a few directions.
    min_rank = 2.0

    images: Tensor  # (N, H, W, 3) uint8

    def __init__(self, network: Network, images: NDArray[Any], trained_parts: tuple[str, ...] = PARTS) -> None:
        """The other parts of the network are frozen, BatchNorm statistics included."""
        super().__init__()
        self.network = network
        self.trained_parts = trained_parts
        for part in PARTS:
            network.get_submodule(part).requires_grad_(part in trained_parts)
        self.hold(images=images)

    def hold(self, **data: NDArray[Any] | Tensor) -> None:
        """Keep data as attributes that move to the device with the objective."""
        for name, values in data.items():
            self.register_buffer(name, torch.as_tensor(values), persistent=False)

    def forward(self) -> dict[str, Tensor]:
        raise NotImplementedError

    def refill(self, step: int) -> None:
        """Called before each step, outside the graph. A source that streams overwrites its pool in place here."""

    def rate_of(self, name: str, parameter: Tensor) -> Rate:
        return Rate()

    def through(self, head: nn.Module, features: Tensor) -> Tensor:
        """Apply a head to the last axis of `features`, in the network's precision. The result is float32."""
        with self.network.autocast():
            rows: Tensor = head(features.flatten(0, -2))
        return rows.float().view(*features.shape[:-1], -1)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for part in PARTS:
            self.network.get_submodule(part).train(mode and part in self.trained_parts)
        return self
