"""A dataset as a labelled source: any number of samples, of any sizes, read one at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.data.files import SceneFiles
from bench.data.frames import VOID
from bench.data.labels import LabelTable


class Samples(ABC):
    classes: int
    # For a dataset known to hold some masks of the wrong size. Elsewhere such a mask is an error.
    skip_misfits = False
    # Generated samples are identified by their recipe, so that planning need not generate them.
    recipe: Any = None

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def files(self, sample: int) -> tuple[Path, ...]:
        """The image, then the file of its labels if they have one."""

    @abstractmethod
    def labels(self, sample: int) -> NDArray[np.int16]:
        """Class indices: (H, W), or a single one for a whole image."""

    @abstractmethod
    def meaning(self, sample: int) -> Any:
        """Whatever else than its files decides a sample's labels, for the fingerprint."""

    def generate(self) -> None:  # noqa: B027 (only generated samples need it)
        """Make sure that the files exist."""


class MaskSamples(Samples):
    """Images, each with a mask of the card's ids."""

    def __init__(self, pairs: list[tuple[Path, Path]], table: LabelTable) -> None:
        self.pairs = pairs
        self.table = table
        self.classes = table.classes

    def __len__(self) -> int:
        return len(self.pairs)

    def files(self, sample: int) -> tuple[Path, ...]:
        return self.pairs[sample]

    def labels(self, sample: int) -> NDArray[np.int16]:
        return self.table.read(self.pairs[sample][1])

    def meaning(self, sample: int) -> Any:
        return self.table.key


class SceneSamples(Samples):
    """Those of a target's `frames` that have masks."""

    def __init__(self, files: SceneFiles, frames: Iterable[int], table: LabelTable) -> None:
        self.scene = files
        self.masks = [(frame, mask) for frame in frames if (mask := files.masks[frame])]
        self.table = table
        self.classes = table.classes

    def __len__(self) -> int:
        return len(self.masks)

    def files(self, sample: int) -> tuple[Path, ...]:
        frame, mask = self.masks[sample]
        return self.scene.images[frame], mask

    def labels(self, sample: int) -> NDArray[np.int16]:
        labels = self.table.of_frame(self.scene, self.masks[sample][0])
        if (blank := self.scene.blank_id) is not None and (labels == self.table.index_of(blank)).all():
            return np.full_like(labels, VOID)
        return labels

    def meaning(self, sample: int) -> Any:
        decoder = self.scene.decoder
        return [self.table.key, decoder.meaning(self.masks[sample][0])] if decoder else self.table.key
