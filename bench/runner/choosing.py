"""Which frames are worth labelling: by 3D coverage or, without geometry, by the diversity of their looks."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from bench.data import consistency
from bench.data.consistency import CheckedViews
from bench.data.crops import network_input
from bench.data.target import Target
from bench.geometry.coverage import greedy_order, visibility
from bench.methods.descriptions.transfer import ImageNet
from bench.methods.imagenet import published_encoder
from bench.models.devices import CPU
from bench.models.network import Normalisation
from bench.store.files import Arrays
from bench.store.keys import content_key

# Raise the second number with any change to the frames that come out.
VERSION = (consistency.VERSION, 1)
SIZE = 128
# Of a longer walk, evenly spaced frames stand for the rest.
MOST_CANDIDATES, MOST_COVERED = 2048, 384
ENCODER = "resnet18"
FEATURE_BATCH = 32


class Chooser:
    """It sees the images or the geometry of `frames`, and no label. It runs on the CPU, so that all machines agree."""

    def __init__(self, target: Target, frames: Sequence[int]) -> None:
        self.target = target
        self.frames = list(frames)
        self.size = target.size_up_to(SIZE)

    @property
    def basis(self) -> str:
        return "3D coverage" if self.target.has_geometry else "feature diversity"

    @cached_property
    def key(self) -> str:
        read = self.target.geometry_fingerprint if self.target.has_geometry else self.target.images_fingerprint
        return content_key(VERSION, self.basis, read(self.frames))

    def order(self, candidates: Sequence[int], taken: Sequence[int]) -> list[int]:
        """The `candidates` that are not `taken`, the most useful first."""
        free = sorted(set(candidates) - set(taken))

        def choose() -> Arrays:
            viewers = [*taken, *_evenly(free, MOST_CANDIDATES)]
            quality = self._quality(torch.tensor(np.searchsorted(self.frames, viewers)))
            return {"order": np.array(viewers)[greedy_order(quality, range(len(taken)))]}

        if not free:
            return []
        best = self.target.cache.arrays("choices", content_key(self.key, free, list(taken)), choose)["order"].tolist()
        return [*best, *sorted(set(free) - set(best))]

    def _quality(self, viewers: Tensor) -> Tensor:
        covered = torch.tensor(_evenly(range(len(self.frames)), MOST_COVERED))
        if self.target.has_geometry:
            return visibility(self._checked.views, viewers, covered)
        features = F.normalize(self._features - self._features.mean(0))
        return (features[viewers] @ features[covered].T).clamp(min=0)

    @cached_property
    def _checked(self) -> CheckedViews:
        checked = CheckedViews(self.target.geometry(self.frames, self.size), CPU, self.target.cache)
        checked.require_consistent()
        return checked

    @cached_property
    def _features(self) -> Tensor:
        @torch.no_grad()
        def describe() -> Arrays:
            encoder = published_encoder(ImageNet(), ENCODER)[1].eval()
            mean, std = (torch.tensor(values).view(3, 1, 1) for values in Normalisation())
            batches = torch.from_numpy(self.target.images(self.size, self.frames)).split(FEATURE_BATCH)
            pooled = [encoder((network_input(batch) - mean) / std)[-1].mean((2, 3)) for batch in batches]
            return {"features": torch.cat(pooled).numpy()}

        features: NDArray[np.float32] = self.target.cache.arrays("choices", self.key, describe)["features"]
        return torch.from_numpy(features)


def _evenly(frames: Sequence[int], most: int) -> list[int]:
    return list(frames[:: -(-len(frames) // most)])
