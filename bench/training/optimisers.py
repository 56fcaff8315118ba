"""Optimisers and learning-rate schedules whose every changing value lives on the device."""

import math

import torch
from torch import Tensor

from bench.core.settings import TrainingSettings

SGD_MOMENTUM = 0.9
POLYNOMIAL_POWER = 0.9


def learning_rates(settings: TrainingSettings) -> Tensor:
    """The rate of every step: a linear warm-up to the peak, then a decay towards 0."""
    warmup_steps = int(settings.warmup * settings.steps)
    warmup = torch.arange(1, warmup_steps + 1) / max(warmup_steps, 1)
    progress = torch.arange(settings.steps - warmup_steps) / (settings.steps - warmup_steps)
    decay = (
        (1 + (math.pi * progress).cos()) / 2 if settings.schedule == "cosine" else (1 - progress) ** POLYNOMIAL_POWER
    )
    return settings.lr * torch.cat((warmup, decay))


def build_optimiser(parameters: list[Tensor], settings: TrainingSettings, lr: Tensor) -> torch.optim.Optimizer:
    """A fused optimiser that reads its rate from `lr`, which must be 0 now, with its state already allocated."""
    decay = settings.weight_decay
    optimiser: torch.optim.Optimizer
    if settings.optimiser == "adamw":
        optimiser = torch.optim.AdamW(parameters, lr, weight_decay=decay, fused=True, capturable=lr.is_cuda)
    else:
        optimiser = torch.optim.SGD(parameters, lr, momentum=SGD_MOMENTUM, weight_decay=decay, fused=True)

    # torch allocates the state during the first step, which would make that step unlike the others.
    for parameter in parameters:
        parameter.grad = torch.zeros_like(parameter)
    optimiser.step()
    optimiser.zero_grad()
    for state in optimiser.state.values():
        for tensor in state.values():
            tensor.zero_()
    return optimiser
