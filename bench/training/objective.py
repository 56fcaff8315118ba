"""What the loop trains."""

from typing import Any, ClassVar

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.models.network import Network


class Objective(nn.Module):
    """Draws a batch from a pool of frames on the device and returns its loss.

    `forward` is captured once as a CUDA graph and replayed, so it must keep every shape fixed, never read a tensor
    back to Python, never build a tensor from Python values, and keep whatever changes between steps in buffers.
    Parameters and persistent buffers are checkpointed; data given to `hold` is not.
    """

    # The names of the figures that `forward` returns. The first is minimised; all are logged.
    logged: ClassVar[tuple[str, ...]] = ("loss",)
    # The parts of the network that the loss reaches.
    trained_parts: ClassVar[tuple[str, ...]] = ("encoder", "decoder")

    images: Tensor  # (N, H, W, 3) uint8

    def __init__(self, network: Network, images: NDArray[Any]) -> None:
        super().__init__()
        self.network = network
        self.hold(images=images)

    def hold(self, **data: NDArray[Any] | Tensor) -> None:
        """Keep read-only data as attributes that move to the device with the objective."""
        for name, values in data.items():
            self.register_buffer(name, torch.as_tensor(values), persistent=False)

    def forward(self) -> dict[str, Tensor]:
        raise NotImplementedError
