"""Estimate training time by timing the bare network on this device."""

import time
from functools import cache

import torch

from bench.models.devices import advising_on_memory, seeded, tuned_for_training
from bench.models.network import Network

# Enough work to keep the device busy, and little enough to take about a second.
PROBE_PIXELS = {"cpu": 4 * 128**2, "cuda": 16 * 256**2}
# Sampling, losses and the update, on top of the network.
STEP_OVERHEAD = 1.4


@cache
def seconds_per_crop(model: str, size: int, device: torch.device) -> float:
    """The time that one crop of `size` pixels a side takes, forward and backward."""
    with tuned_for_training(device), seeded(device, 0), advising_on_memory("size or pretrain.crop"):
        network = Network(model, seed=0).place(device)
        images = torch.rand(max(2, PROBE_PIXELS[device.type] // size**2), 3, size, size, device=device)
        timings = []
        for _ in range(3):
            started = time.perf_counter()
            network(images).mean().backward()
            if device.type == "cuda":
                torch.cuda.synchronize(device)
            timings.append(time.perf_counter() - started)
    return STEP_OVERHEAD * min(timings) / len(images)
