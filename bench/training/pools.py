"""Frames that do not fit on the device pass through it, a pool at a time, between steps and outside the graph."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from bench.models.weights import overwrite

if TYPE_CHECKING:
    from bench.training.objective import Objective

# How many times a frame is drawn, on average, before its pool is replaced. Loading is slower than training.
DRAWS_PER_LOAD = 4

Pool = Mapping[str, Tensor]


class PoolFeed:
    """A pool depends on the step alone, so a resumed run sees what an unbroken one would."""

    def __init__(self, load: Callable[[int], Pool], steps_per_pool: int, held: int | None = None) -> None:
        """`load` gives buffers by name, for a pool's number. `held` is the pool that is in place already."""
        self.load = load
        self.steps_per_pool = steps_per_pool
        self.held = held
        self.next: tuple[int, Future[Pool]] | None = None

    def refill(self, objective: "Objective", step: int) -> None:
        wanted = step // self.steps_per_pool
        if wanted != self.held:
            pool = self.next[1].result() if self.next and self.next[0] == wanted else self.load(wanted)
            overwrite({name: objective.get_buffer(name) for name in pool}, pool)
            self.held, self.next = wanted, None
        if self.next is None:
            # The next one loads while this one trains.
            loader = ThreadPoolExecutor(1)
            self.next = wanted + 1, loader.submit(self.load, wanted + 1)
            loader.shutdown(wait=False)


def stream_if_too_large(objective: "Objective", room: float, batch: int, seed: int) -> int | None:
    """Leave the objective as many frames as fit into `room` bytes, and return their number, if that is not all."""
    whole = {name: objective.get_buffer(name) for name in objective.per_frame}
    capacity = max(4 * batch, int(min(room, 2**62) // sum(tensor[0].nbytes for tensor in whole.values())))
    if objective.feed or capacity >= len(objective.images):
        return None
    draw = objective.pool_drawer(capacity)

    def load(number: int) -> Pool:
        frames, others = draw(torch.Generator().manual_seed(seed + number))
        return {name: tensor[frames] for name, tensor in whole.items()} | others

    objective.hold(**load(0))
    objective.feed = PoolFeed(load, math.ceil(DRAWS_PER_LOAD * capacity / batch), held=0)
    return capacity
