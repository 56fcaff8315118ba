"""One scene of a dataset: its fingerprints, and its files checked, decoded and cached."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.workspace import Workspace, allocated_cores
from bench.data import images
from bench.data.frames import Geometry
from bench.data.images import DECODING_VERSION, Shape
from bench.data.labels import LabelTable, count_classes
from bench.data.readers.base import GeometryFiles, load_reader
from bench.store.cache import Cache
from bench.store.keys import Stamp, bytes_key, content_key, file_key, file_stamp

# All frames are held in memory. With depth and regions, this many pixels take about 18 GB.
MAX_POOL_PIXELS = 2 * 10**9


class Target:
    def __init__(self, target: str, workspace: Workspace, cache: Cache) -> None:
        """`target` is NAME or NAME:SCENE."""
        self.name, _, scene = target.partition(":")
        reader = load_reader(self.name, workspace)
        self.card = reader.card
        self.files = reader.open(scene, cache)
        self.cache = cache
        self._table = LabelTable(self.name, self.card)
        self._stamps: dict[Path, Stamp] = {}

    def __len__(self) -> int:
        return len(self.files.images)

    def frame_names(self, frames: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.files.images[frame].relative_to(self.files.root).as_posix() for frame in frames)

    def image_keys(self, frames: Sequence[int]) -> list[str]:
        return [self._image_keys[frame] for frame in frames]

    def images_fingerprint(self, frames: Sequence[int]) -> str:
        return content_key(DECODING_VERSION, self.image_keys(frames))

    def labels_fingerprint(self, frames: Sequence[int]) -> str:
        return content_key(DECODING_VERSION, [self._mask_keys[frame] for frame in frames], self._table.key)

    @cached_property
    def fingerprint(self) -> str:
        frames = range(len(self))
        return content_key(self.images_fingerprint(frames), self.labels_fingerprint(frames), self.card.class_names)

    def check_unchanged(self) -> None:
        """Files are hashed once for a whole sweep. An edit during it must not be stored under the old hash."""
        for path, stamp in self._stamps.items():
            if file_stamp(path) != stamp:
                raise BenchError(f"{path} changed while it was in use. Run the same command again.")

    def geometry_fingerprint(self, frames: Sequence[int]) -> str:
        files = self._geometry_files
        camera = (files.units_per_metre, files.horizontal_fov, bytes_key(files.poses[list(frames)].tobytes()))
        return content_key(DECODING_VERSION, [self._depth_keys[frame] for frame in frames], camera)

    def images(self, size: int) -> NDArray[np.uint8]:
        """All (N, H, W, 3) images at the working shape."""
        shape = self._working_shape(size)

        def decode(frame: int) -> NDArray[np.uint8]:
            path = self.files.images[frame]
            image = images.open_colour(path)
            self._check_shape(path, images.shape_of(image))
            return images.resize_colour(image, shape)

        return self.cache.rows("images", self._recipe(shape), self._image_keys, decode, "Reading images")

    def geometry(self, frames: Sequence[int], size: int) -> Geometry:
        files, shape = self._geometry_files, self._working_shape(size)

        def decode(row: int) -> NDArray[np.float32]:
            stored = images.read_depth(files.depths[frames[row]])
            self._check_shape(files.depths[frames[row]], stored.shape)
            return np.asarray(images.resize_nearest(stored, shape).clip(min=0) / files.units_per_metre, np.float32)

        recipe, keys = self._recipe(shape, files.units_per_metre), [self._depth_keys[frame] for frame in frames]
        focal = 0.5 / math.tan(math.radians(files.horizontal_fov) / 2)
        height, width = self._native_shape
        return Geometry(
            depth=self.cache.rows("depth", recipe, keys, decode, "Reading depth"),
            poses=_recentred(files.poses[list(frames)]),
            intrinsics=np.tile(np.array([focal, focal * width / height, 0.5, 0.5], np.float32), (len(frames), 1)),
            fingerprint=self.geometry_fingerprint(frames),
        )

    def mask(self, frame: int) -> NDArray[np.int16]:
        """The class indices of one frame at the mask's own size."""
        labels = self._table.read(self.files.masks[frame])
        self._check_shape(self.files.masks[frame], labels.shape)
        return labels

    def labels(self, frames: Sequence[int], size: int) -> NDArray[np.int16]:
        """The (len(frames), H, W) class indices at the working shape. They are for training, never for scoring."""
        shape = self._working_shape(size)
        return np.stack([images.resize_nearest(self.mask(frame), shape) for frame in frames])

    @cached_property
    def class_pixels(self) -> NDArray[np.int64]:
        """The (N, classes) pixel counts. Computing them checks every mask."""

        def count(frame: int) -> NDArray[np.intp]:
            return count_classes(self.mask(frame), self._table.classes)

        recipe = self._recipe(self._table.key)
        return self.cache.rows("class-pixels", recipe, self._mask_keys, count, "Checking masks")

    @property
    def pixels_per_frame(self) -> int:
        return math.prod(self._native_shape)

    def working_pixels(self, size: int) -> int:
        return len(self) * math.prod(self._working_shape(size))

    @cached_property
    def _native_shape(self) -> Shape:
        return images.shape_of(images.open_colour(self.files.images[0]))

    @cached_property
    def _geometry_files(self) -> GeometryFiles:
        return self.files.geometry()

    @cached_property
    def _image_keys(self) -> list[str]:
        return self._file_keys(self.files.images)

    @cached_property
    def _mask_keys(self) -> list[str]:
        return self._file_keys(self.files.masks)

    @cached_property
    def _depth_keys(self) -> list[str]:
        return self._file_keys(self._geometry_files.depths)

    def _file_keys(self, paths: list[Path]) -> list[str]:
        self._stamps |= {path: file_stamp(path) for path in paths}
        with ThreadPoolExecutor(allocated_cores()) as pool:
            return list(pool.map(file_key, paths))

    def _recipe(self, *parts: Any) -> tuple[Any, ...]:
        return DECODING_VERSION, self._native_shape, *parts

    def _working_shape(self, size: int) -> Shape:
        height, width = images.working_shape(self._native_shape, size)
        if len(self) * height * width > MAX_POOL_PIXELS:
            raise BenchError(
                f"{len(self)} frames of {width} x {height} exceed the limit of {MAX_POOL_PIXELS // 10**9} billion "
                "pixels in memory. Use fewer frames, or a smaller size, as in --set size=128."
            )
        return height, width

    def _check_shape(self, path: Path, shape: tuple[int, ...]) -> None:
        if shape != self._native_shape:
            height, width = self._native_shape
            raise BenchError(
                f"{path} is {shape[1]} x {shape[0]}, but {self.files.images[0].name} is {width} x {height}. "
                "Export a scene's images, depth maps and masks at one size."
            )


def _recentred(poses: NDArray[np.float64]) -> NDArray[np.float32]:
    """Move the origin to a camera: float32 cannot hold millimetres at the size of map coordinates."""
    known = np.isfinite(poses).all(axis=(1, 2), keepdims=True)
    poses = np.where(known, poses, np.nan)
    poses[:, :3, 3] -= poses[known.argmax(), :3, 3].copy()
    return poses.astype(np.float32)
