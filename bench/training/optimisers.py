"""Optimisers and learning-rate schedules whose every changing value lives on the device."""

import math
from typing import Any

import torch
from torch import Tensor

from bench.core.settings import TrainingSettings
from bench.training.objective import Rate

MOMENTUM = 0.9
POLYNOMIAL_POWER = 0.9
LARS_TRUST = 0.001


def learning_rates(settings: TrainingSettings, rate: Rate) -> Tensor:
    """The rate of every step: a linear warm-up to the peak, then the schedule's decay towards 0."""
    peak, steps = settings.lr * rate.scale, settings.total_steps
    if rate.constant:
        return torch.full((steps,), peak)
    warmup_steps = int(settings.warmup * steps)
    warmup = torch.arange(1, warmup_steps + 1) / max(warmup_steps, 1)
    progress = torch.arange(steps - warmup_steps) / (steps - warmup_steps)
    decays = {
        "constant": torch.ones_like(progress),
        "cosine": (1 + (math.pi * progress).cos()) / 2,
        "polynomial": (1 - progress) ** POLYNOMIAL_POWER,
    }
    return peak * torch.cat((warmup, decays[settings.schedule]))


class Lars(torch.optim.Optimizer):
    """LARS as in the Barlow Twins code: biases and gains get neither decay nor adaptation. lightly's differs."""

    def __init__(self, groups: list[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, {"weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"]:
                if (update := weight.grad) is None:
                    continue
                if weight.ndim > 1:
                    update = update.add(weight, alpha=group["weight_decay"])
                    size, length = weight.norm(), update.norm()
                    update = update * torch.where((size > 0) & (length > 0), LARS_TRUST * size / length, 1)
                if not self.state[weight]:
                    self.state[weight]["velocity"] = torch.zeros_like(weight)
                weight.addcmul_(self.state[weight]["velocity"].mul_(MOMENTUM).add_(update), group["lr"], value=-1)


def build_optimiser(
    groups: list[list[Tensor]], settings: TrainingSettings, device: torch.device
) -> torch.optim.Optimizer:
    """An optimiser whose state is already allocated and whose groups each read their rate from a device tensor."""
    rated = [{"params": group, "lr": torch.zeros((), device=device)} for group in groups]
    decay = settings.weight_decay
    optimiser: torch.optim.Optimizer
    if settings.optimiser == "lars":
        optimiser = Lars(rated, decay)
    elif settings.optimiser == "sgd":
        optimiser = torch.optim.SGD(rated, momentum=MOMENTUM, weight_decay=decay, fused=True)
    else:
        kind = torch.optim.AdamW if settings.optimiser == "adamw" else torch.optim.Adam
        optimiser = kind(rated, weight_decay=decay, fused=True, capturable=device.type == "cuda")

    # State is allocated during the first step, which would make that step unlike the others. At rate 0 nothing moves.
    for group in groups:
        for parameter in group:
            parameter.grad = torch.zeros_like(parameter)
    optimiser.step()
    optimiser.zero_grad()
    for state in optimiser.state.values():
        for tensor in state.values():
            tensor.zero_()
    return optimiser
