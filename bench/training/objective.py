"""What the loop trains."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.models.network import Network
from bench.training.pools import PoolFeed

PARTS = ("encoder", "decoder")

Compile = Callable[[Callable[..., Any]], Callable[..., Any]]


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
    frame_numbers: Tensor  # (N,) which frame each place in the pool holds

    def __init__(self, network: Network, images: NDArray[Any], trained_parts: tuple[str, ...] = PARTS) -> None:
        """The other parts of the network are frozen, BatchNorm statistics included."""
        super().__init__()
        self.network = network
        self.trained_parts = trained_parts
        for part in PARTS:
            network.get_submodule(part).requires_grad_(part in trained_parts)
        self.per_frame: list[str] = []
        # Set where the frames are too many for the device.
        self.feed: PoolFeed | None = None
        self.hold_per_frame(images=images, frame_numbers=torch.arange(len(images)))

    def hold(self, **data: NDArray[Any] | Tensor) -> None:
        """Keep data as attributes that move to the device with the objective."""
        for name, values in data.items():
            self.register_buffer(name, torch.as_tensor(values), persistent=False)

    def hold_per_frame(self, **data: NDArray[Any] | Tensor) -> None:
        """As `hold`, for data with a row per frame. If the frames stream, these rows go with them."""
        self.hold(**data)
        self.per_frame += data

    def pool_drawer(self, capacity: int) -> Callable[[torch.Generator], tuple[Tensor, dict[str, Tensor]]]:
        """A function that draws `capacity` frames, and gives any other held data that goes with just those."""
        frames = len(self.images)
        return lambda generator: (torch.randperm(frames, generator=generator)[:capacity].sort().values, {})

    def compiled(self, compile: Compile) -> Callable[[], dict[str, Tensor]]:
        return compile(self)

    def forward(self) -> dict[str, Tensor]:
        raise NotImplementedError

    def refill(self, step: int) -> None:
        """Called before each step, outside the graph."""
        if self.feed:
            self.feed.refill(self, step)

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
