"""ImageNet's layout: `train/<class>/<image>`. Each image has one label, the place of its folder in sorted order."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.data.images import list_images
from bench.data.readers.base import Availability, Reader
from bench.data.samples import Samples
from bench.store.cache import Cache


class ClassFoldersReader(Reader):
    def availability(self) -> Availability:
        # Building a path for each of a million images would take many seconds.
        return self.judge(sum(len(os.listdir(folder)) for folder in self._folders()))  # noqa: PTH208

    def samples(self, scene: str, cache: Cache, *, frames: int, size: int) -> Samples:
        classes = list(filter(None, map(list_images, self._folders())))
        if len(classes) < 2:
            raise self.absent("train folder with a folder of images for each of two classes or more")
        return _ClassSamples(classes)

    def _folders(self) -> list[Path]:
        return sorted(folder for folder in self.folder.glob("train/[!.]*") if folder.is_dir())


class _ClassSamples(Samples):
    def __init__(self, classes: list[list[Path]]) -> None:
        self.classes = len(classes)
        self.images = [(image, label) for label, images in enumerate(classes) for image in images]

    def __len__(self) -> int:
        return len(self.images)

    def files(self, sample: int) -> tuple[Path, ...]:
        return self.images[sample][:1]

    def labels(self, sample: int) -> NDArray[np.int16]:
        return np.array(self.images[sample][1], np.int16)

    def meaning(self, sample: int) -> Any:
        return self.images[sample][1]
