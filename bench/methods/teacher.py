"""A slowly moving average of the network being trained."""

import copy
import math

import torch
from torch import Tensor, nn

from bench.models.network import Network

# The published momenta suit hundreds of thousands of steps. Over a short run the teacher would stay near its random
# start, so its memory is held to this share of the run. At 1250 steps that gives 0.99, as in MoCo's one-GPU recipe.
LONGEST_MEMORY = 0.08
LOWEST_MOMENTUM = 0.5


class Teacher(nn.Module):
    """Copies of a network and its heads. Only parameters are averaged; BatchNorm keeps its own statistics."""

    updates: Tensor

    def __init__(self, network: Network, heads: nn.Module, *, momentum: float, steps: int, rising: bool) -> None:
        """`momentum` is the published one, which a short run lowers. A `rising` one then follows a cosine to 1."""
        super().__init__()
        self.network = copy.deepcopy(network)
        self.heads = copy.deepcopy(heads)
        self.requires_grad_(False)
        self.momentum = min(momentum, max(1 - 1 / (LONGEST_MEMORY * steps), LOWEST_MOMENTUM))
        self.steps = steps
        self.rising = rising
        self.register_buffer("updates", torch.zeros(()))

    def progress(self) -> Tensor:
        """The share of the run that has passed."""
        return self.updates / self.steps

    @torch.no_grad()
    def follow(self, network: Network, heads: nn.Module) -> None:
        """Call once a step, before computing the teacher's outputs."""
        share = torch.full_like(self.updates, 1 - self.momentum)
        if self.rising:
            share = share * (1 + torch.cos(math.pi * self.progress())) / 2
        for own, trained in ((self.network.encoder, network.encoder), (self.heads, heads)):
            for averaged, parameter in zip(own.parameters(), trained.parameters(), strict=True):
                averaged.lerp_(parameter, share.to(averaged.dtype))
        self.updates.add_(1)
