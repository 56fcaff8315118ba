"""The part of a labelled source that one pretraining reads, and the pools through which it streams."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.core.errors import BenchError
from bench.core.settings import PretrainSettings
from bench.core.workspace import allocated_cores
from bench.data import images
from bench.data.labels import count_classes
from bench.data.samples import Samples
from bench.store.cache import Cache
from bench.store.keys import content_key, derive_seed

# 2048 frames at 256 px.
POOL_PIXELS = 2**27
# How many crops a streamed frame gives, on average, before its pool is replaced. Decoding is slower than training.
CROPS_PER_LOAD = 4
SHAPE_SAMPLES = 15


class Source:
    def __init__(self, name: str, samples: Samples, limit: int, size: int, budget: PretrainSettings, cache: Cache):
        """`limit` is the most samples to use, or 0 for all. `size` is the shorter side of a frame in the pool."""
        self.name = name
        self.samples = samples
        self.limit = limit
        self.size = size
        self.budget = budget
        self.cache = cache
        self.capacity = max(POOL_PIXELS // size**2, budget.crops_per_step)
        self.steps_per_pool = math.ceil(CROPS_PER_LOAD * self.capacity / budget.crops_per_step)
        reached = math.ceil(budget.total_steps / self.steps_per_pool) * self.capacity
        # NumPy keeps this generator's stream the same in every release.
        order = np.random.RandomState(derive_seed("source", budget.seed)).permutation(len(samples))
        self.chosen: list[int] = order[: min(limit or reached, reached)].tolist()

    def drawn_for(self, budget: PretrainSettings) -> "Source":
        """The part that another budget or seed would read."""
        if budget == self.budget:
            return self
        return Source(self.name, self.samples, self.limit, self.size, budget, self.cache)

    @cached_property
    def fingerprint(self) -> str:
        if self.samples.recipe is not None:
            return content_key(images.DECODING_VERSION, self.samples.recipe, self.chosen)
        return content_key(images.DECODING_VERSION, self.samples.classes, self._sample_keys)

    @cached_property
    def image_keys(self) -> dict[str, Path]:
        """The content key of each image that pretraining may read. Generated ones are in no other dataset."""
        if self.samples.recipe is not None:
            return {}
        return {
            keys[0]: self.samples.files(sample)[0] for sample, keys in zip(self.chosen, self._sample_keys, strict=True)
        }

    @cached_property
    def class_pixels(self) -> NDArray[np.int32]:
        """The (chosen, classes) pixel counts, or a column of ones for whole-image labels. It checks every file."""
        self.samples.generate()

        def count(row: int) -> NDArray[np.int32]:
            files, labels = self.samples.files(self.chosen[row]), self.samples.labels(self.chosen[row])
            image = images.open_colour(files[0])
            if labels.ndim == 0:
                return np.ones(1, np.int32)
            if labels.shape != images.shape_of(image):
                if not self.samples.skip_misfits:
                    raise BenchError(f"{files[1]} is not the size of {files[0].name}. Export both at one size.")
                labels = labels[:0]
            return count_classes(labels, self.samples.classes).astype(np.int32)

        recipe = (images.DECODING_VERSION, self.samples.classes)
        return self.cache.rows("source-pixels", recipe, self._sample_keys, count, f"Checking {self.name}")

    @cached_property
    def usable(self) -> list[int]:
        usable = [sample for sample, pixels in zip(self.chosen, self.class_pixels, strict=True) if pixels.any()]
        if not usable:
            raise BenchError(f"No frame of the source '{self.name}' has a labelled pixel. Check the card's void ids.")
        if skipped := len(self.chosen) - len(usable):
            self.cache.reporter.note(f"Frames of {self.name} skipped for a mask that is void or misfits: {skipped}.")
        return usable

    def pool(self, number: int) -> tuple[NDArray[np.uint8], NDArray[np.int16]]:
        """(N, H, W, 3) images and their labels. Every pool has the same shapes."""
        count = min(self.capacity, len(self.usable))
        samples = [self.usable[(number * count + slot) % len(self.usable)] for slot in range(count)]
        offsets = np.random.RandomState(number).random_sample(count)
        with ThreadPoolExecutor(allocated_cores()) as threads:
            pictures, labels = zip(*threads.map(self._load, samples, offsets, [self._shape] * count), strict=True)
        return np.stack(pictures), np.stack(labels)

    def _load(self, sample: int, offset: float, shape: images.Shape) -> tuple[NDArray[np.uint8], NDArray[np.int16]]:
        """Cut a frame to the pool's aspect ratio, `offset` of the way along its spare side, and resize it."""
        image, labels = images.open_colour(self.samples.files(sample)[0]), self.samples.labels(sample)
        scale = min(image.height / shape[0], image.width / shape[1])
        height, width = (max(1, round(scale * side)) for side in shape)
        top, left = round(offset * (image.height - height)), round(offset * (image.width - width))
        if labels.ndim:
            labels = images.resize_nearest(labels[top : top + height, left : left + width], shape)
        return images.resize_colour(image.crop((left, top, left + width, top + height)), shape), labels

    @cached_property
    def _shape(self) -> images.Shape:
        """That of a typical frame."""
        opened: list[Image.Image] = [
            images.open_colour(self.samples.files(sample)[0]) for sample in self.usable[:SHAPE_SAMPLES]
        ]
        typical = sorted(opened, key=lambda image: image.width / image.height)[len(opened) // 2]
        return images.working_shape(images.shape_of(typical), self.size)

    @cached_property
    def _sample_keys(self) -> list[list[Any]]:
        """Per chosen sample, the content key of each file and then its meaning."""
        files = [self.samples.files(sample) for sample in self.chosen]
        keys = iter(self.cache.file_keys([path for paths in files for path in paths], f"Fingerprinting {self.name}"))
        return [
            [*(next(keys) for _ in paths), self.samples.meaning(sample)]
            for sample, paths in zip(self.chosen, files, strict=True)
        ]
