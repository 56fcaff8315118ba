"""A target's labels, carried from its labelled frames into others."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray

from bench.data import consistency
from bench.data.consistency import CheckedViews
from bench.data.images import Shape, resize_nearest
from bench.data.target import Target
from bench.geometry.propagation import carry_labels
from bench.geometry.reprojection import pixel_centres
from bench.store.stacking import stack

# Raise the second number with any change to the labels that come out.
VERSION = (consistency.VERSION, 1)
# Labels are carried at this size even for a smaller network, so that thin things survive.
SIZE = 256


class Carrier:
    """It reads the masks of `labelled` and the geometry of `labelled` and `frames`, and nothing else."""

    def __init__(self, target: Target, labelled: Sequence[int], frames: Sequence[int], device: torch.device) -> None:
        self.target = target
        self.labelled = list(labelled)
        self.size = target.size_up_to(SIZE)
        self.places = {frame: place for place, frame in enumerate(sorted({*labelled, *frames}))}
        self.checked = CheckedViews(target.geometry(list(self.places), self.size), device, target.cache)
        self.device = self.checked.device
        self.checked.require_consistent()

    def labels(self, frame: int, shape: Shape) -> NDArray[np.int16]:
        """Void where no labelled view reaches. A labelled frame keeps its own mask."""
        if frame in self.labelled:
            return resize_nearest(self.target.mask(frame), shape)
        # Depth is known at pixel centres, so that is where labels are looked up.
        own = self.target.working_shape(self.size)
        centres = pixel_centres(*own).view(*own, 2).numpy()
        positions = centres if shape[0] >= own[0] else resize_nearest(centres, shape)
        sources = torch.tensor([self.places[each] for each in self.labelled], device=self.device)
        at = torch.from_numpy(positions).flatten(0, 1).to(self.device)
        carried = carry_labels(self.checked.views, self._source_labels, sources, self.places[frame], at)
        return resize_nearest(carried.short().view(positions.shape[:2]).numpy(force=True), shape)

    def training_labels(self, size: int) -> NDArray[np.int16]:
        """(N, H, W), for all its frames in order."""
        shape, cache = self.target.working_shape(size), self.target.cache
        with cache.reporter.task("Carrying labels", len(self.places)) as advance:

            def carried(frame: int) -> NDArray[np.int16]:
                advance(1)
                return self.labels(frame, shape)[None]

            return stack(map(carried, self.places), len(self.places), cache.root)

    @cached_property
    def _source_labels(self) -> torch.Tensor:
        return torch.from_numpy(self.target.labels(self.labelled, self.size)).to(self.device)
