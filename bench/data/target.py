"""A scene's files, checked, decoded and cached."""

import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.prefetch import prefetched
from bench.core.settings import STRIDE
from bench.core.workspace import Workspace, allocated_cores
from bench.data import images
from bench.data.frames import VOID, Geometry
from bench.data.images import DECODING_VERSION, Shape
from bench.data.labels import count_classes
from bench.data.poses import recentred
from bench.data.readers.base import load_reader
from bench.data.scene import Scene
from bench.data.splits import Layout
from bench.store.cache import Cache
from bench.store.stacking import stack

# With depth and regions, this many pixels take about 90 GB of the cache.
MAX_POOL_PIXELS = 10 * 10**9


class Target(Scene):
    """Every method that takes `frames` takes them in ascending order."""

    def check_images(self, size: int) -> None:
        """Decode those that never were. It finds a bad file before any training, even among the test frames."""
        if missing := self.cache.missing_rows("images", self._recipe(self.working_shape(size)), self._image_keys):
            self.images(size, missing)

    def images(self, size: int, frames: Sequence[int] | None = None) -> NDArray[np.uint8]:
        """The (N, H, W, 3) images at the working shape."""
        shape = self.working_shape(size)

        def decode(frame: int) -> NDArray[np.uint8]:
            image = images.open_colour(self.files.images[frame])
            self._check_shape(frame, self.files.images[frame], images.shape_of(image))
            return images.resize_colour(image, shape)

        return self.cache.rows("images", self._recipe(shape), self._image_keys, decode, "Reading images", only=frames)

    def geometry(self, frames: Sequence[int], size: int) -> Geometry:
        files, shape = self._geometry_files, self.working_shape(size)
        self._check_depth_lies_as_colour(frames)

        def decode(row: int) -> NDArray[np.float32]:
            if (path := files.depths[frames[row]]) is None:
                return np.zeros(shape, np.float32)
            stored = files.camera.stored_depth(path)
            self._check_shape(frames[row], path, stored.shape)
            return files.camera.z_depth(stored, shape)

        intrinsics = files.camera.normalised(self.native_shape)
        recipe = self._recipe(shape, files.camera.depth_units_per_metre, files.camera.refinements, intrinsics.tolist())
        keys = [self._depth_keys[frame] for frame in frames]
        return Geometry(
            depth=self.cache.rows("depth", recipe, keys, decode, "Reading depth"),
            poses=recentred(files.poses[list(frames)]),
            intrinsics=np.tile(intrinsics, (len(frames), 1)),
            fingerprint=self.geometry_fingerprint(frames),
        )

    def mask(self, frame: int) -> NDArray[np.int16]:
        """The class indices of one frame at the mask's own size."""
        labels = self._table.of_frame(self.files, frame)
        self._check_shape(frame, self.files.masks[frame], labels.shape)
        return labels

    def labels(self, frames: Sequence[int], size: int) -> NDArray[np.int16]:
        """The (len(frames), H, W) class indices at the working shape. They are for training, never for scoring."""
        shape, annotated = self.working_shape(size), set(self.annotated)

        def decode(frame: int) -> NDArray[np.int16]:
            if frame not in annotated:
                return np.full((1, *shape), VOID, np.int16)
            return images.resize_nearest(self.mask(frame), shape)[None]

        return stack(prefetched(decode, frames, allocated_cores()), len(frames), self.cache.root)

    @property
    def class_pixels(self) -> NDArray[np.int64]:
        """The (N, classes) pixel counts. Computing them checks every mask."""
        return self._pixel_counts[:, :-1]

    def void_percent(self, frames: Sequence[int]) -> float:
        counts = self._pixel_counts[list(frames)].sum(0)
        return float(100 * counts[-1] / max(1, counts.sum()))

    @cached_property
    def annotated(self) -> list[int]:
        """The frames that have labels."""
        frames = [frame for frame, mask in enumerate(self.files.masks) if mask]
        if self.files.blank_id is None or not frames:
            return frames
        drawn = self.class_pixels[:, np.arange(self._table.classes) != self._table.index_of(self.files.blank_id)].sum(1)
        return [frame for frame in frames if drawn[frame]]

    @cached_property
    def layout(self) -> Layout:
        if not self.annotated:
            raise BenchError(
                f"No frame of {self} has a mask, so nothing can be fine-tuned or scored. `bench pretrain` needs none, "
                "and `bench suggest` picks the frames to label."
            )
        named, default = self.card.splits, self.card.default_split
        return Layout(frames=len(self), annotated=self.annotated, parts=self.files.parts, named=named, default=default)

    def working_shape(self, size: int) -> Shape:
        height, width = images.working_shape(self.native_shape, size)
        if len(self) * height * width > MAX_POOL_PIXELS:
            raise BenchError(
                f"{len(self)} frames of {width} x {height} exceed the limit of {MAX_POOL_PIXELS // 10**9} billion "
                "pixels. Use fewer frames, or a smaller size, as in --set size=128."
            )
        return height, width

    def size_up_to(self, size: int) -> int:
        """A working size that does not enlarge the frames."""
        return min(size, max(1, min(self.native_shape) // STRIDE) * STRIDE)

    def working_pixels(self, size: int) -> int:
        return len(self) * math.prod(self.working_shape(size))

    @cached_property
    def _pixel_counts(self) -> NDArray[np.int64]:
        """Per class, and then void."""

        def count(frame: int) -> NDArray[np.intp]:
            labels = self.mask(frame) if self.files.masks[frame] else np.zeros(0, np.int16)
            counts = count_classes(labels, self._table.classes)
            return np.append(counts, labels.size - counts.sum())

        keys = list(zip(self._mask_keys, self._image_keys, strict=True))
        return self.cache.rows("class-pixels", self._recipe(self._table.key), keys, count, "Checking masks")

    def _recipe(self, *parts: Any) -> tuple[Any, ...]:
        return DECODING_VERSION, self.native_shape, *parts

    def _check_shape(self, frame: int, path: Path | None, shape: tuple[int, ...]) -> None:
        image = self.files.images[frame if self.files.mixed_sizes else 0]
        height, width = images.stored_shape(image) if self.files.mixed_sizes else self.native_shape
        if shape != (height, width):
            fix = "Export a scene's images, depth maps and masks at one size."
            if shape == (width, height) and images.orientation(image) >= images.FIRST_SIDEWAYS:
                fix = "The image's EXIF tag turns it. Remove the tag, or turn this file too."
            raise BenchError(f"{path} is {shape[1]} x {shape[0]}, but {image.name} is {width} x {height}. {fix}")

    def _check_depth_lies_as_colour(self, frames: Sequence[int]) -> None:
        """A phone tags its photograph and not its depth. A half turn keeps the size, so nothing else would tell."""
        square = self.native_shape[0] == self.native_shape[1]
        for frame in frames:
            image, depth = self.files.images[frame], self._geometry_files.depths[frame]
            tag = images.orientation(image)
            unnoticed = tag != images.UPRIGHT and (square or tag < images.FIRST_SIDEWAYS)
            if depth and unnoticed and images.orientation(depth) != tag:
                raise BenchError(
                    f"An EXIF tag turns {image} but not {depth.name}, so they may not line up. Remove the tag if the "
                    "depth lies as the image is stored, or else save the image turned."
                )


def open_target(target: str, workspace: Workspace, cache: Cache) -> Target:
    """`target` is NAME or NAME:SCENE."""
    name, _, scene = target.partition(":")
    return Target(load_reader(name, workspace), scene, cache)
