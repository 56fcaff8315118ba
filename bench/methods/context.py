"""What a method's implementation is given.

An implementation is a function or a class that takes the method and a `MethodContext`. It gives `Weights` if it has
them at hand, or an `Objective` for the loop to train.
"""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from bench.core.settings import PretrainSettings
from bench.data.frames import Frames
from bench.data.source import Source
from bench.models.network import Network
from bench.store.cache import Cache


@dataclass(frozen=True, kw_only=True)
class MethodContext:
    network: Network  # initialised from the pretraining seed, then from the strategy before it in a chain
    settings: PretrainSettings
    device: torch.device
    cache: Cache
    # Each is None unless the method declares that it needs it.
    frames: Frames | None
    true_labels: NDArray[np.int16] | None
    source: Source | None
