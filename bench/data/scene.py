"""One scene of a dataset, and the fingerprints of its files."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from bench.core.errors import BenchError
from bench.data import images
from bench.data.files import GeometryFiles, NoGeometry
from bench.data.images import DECODING_VERSION, Shape
from bench.data.labels import LabelTable
from bench.data.readers.base import Reader
from bench.store.cache import Cache
from bench.store.keys import Stamp, bytes_key, content_key, file_stamp

SHAPE_SAMPLES = 31


class Scene:
    def __init__(self, reader: Reader, scene: str, cache: Cache) -> None:
        self.name = reader.name
        self.files = reader.open(scene, cache)
        self.card = reader.card_of(self.files)
        self.cache = cache
        self._stamps: dict[Path, Stamp] = {}

    def __len__(self) -> int:
        return len(self.files.images)

    def __str__(self) -> str:
        return f"{self.name}:{self.files.scene}" if self.files.scene else self.name

    def frame_names(self, frames: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.files.images[frame].relative_to(self.files.root).as_posix() for frame in frames)

    @cached_property
    def native_shape(self) -> Shape:
        paths = (
            self.files.images[:: max(1, len(self) // SHAPE_SAMPLES)]
            if self.files.mixed_sizes
            else self.files.images[:1]
        )
        return sorted(map(images.stored_shape, paths), key=lambda shape: shape[1] / shape[0])[len(paths) // 2]

    @cached_property
    def has_geometry(self) -> bool:
        """Geometry that is there but broken is an error."""
        with suppress(NoGeometry):
            return bool(self._geometry_files)
        return False

    def image_keys(self, frames: Sequence[int]) -> list[str]:
        return [self._image_keys[frame] for frame in frames]

    def images_fingerprint(self, frames: Sequence[int]) -> str:
        # Frames of mixed sizes are all brought to a typical one, which the other frames decide too.
        return content_key(DECODING_VERSION, self.image_keys(frames), *[self.native_shape] * self.files.mixed_sizes)

    def labels_fingerprint(self, frames: Sequence[int]) -> str:
        return content_key(DECODING_VERSION, [self._mask_keys[frame] for frame in frames], self._table.key)

    def geometry_fingerprint(self, frames: Sequence[int]) -> str:
        camera, poses = self._geometry_files.camera, bytes_key(self._geometry_files.poses[list(frames)].tobytes())
        lens = (camera.depth_units_per_metre, camera.horizontal_fov, poses, *camera.refinements)
        return content_key(DECODING_VERSION, [self._depth_keys[frame] for frame in frames], lens)

    @cached_property
    def fingerprint(self) -> str:
        frames = range(len(self))
        return content_key(self.images_fingerprint(frames), self.labels_fingerprint(frames), self.card.class_names)

    def check_unchanged(self) -> None:
        """Files are hashed once for a whole sweep. An edit during it must not be stored under the old hash."""
        for path, stamp in self._stamps.items():
            if file_stamp(path) != stamp:
                raise BenchError(f"{path} changed while it was in use. Run the same command again.")

    @cached_property
    def _table(self) -> LabelTable:
        return LabelTable(self.name, self.card)

    @cached_property
    def _geometry_files(self) -> GeometryFiles:
        return self.files.geometry()

    @cached_property
    def _image_keys(self) -> list[str]:
        return self._file_keys(self.files.images)

    @cached_property
    def _mask_keys(self) -> list[str]:
        keys, decoder = self._file_keys(self.files.masks), self.files.decoder
        return [key and content_key(key, decoder.meaning(frame)) for frame, key in enumerate(keys)] if decoder else keys

    @cached_property
    def _depth_keys(self) -> list[str]:
        return self._file_keys(self._geometry_files.depths)

    def _file_keys(self, paths: Sequence[Path | None]) -> list[str]:
        present = list(filter(None, paths))
        self._stamps |= {path: file_stamp(path) for path in present}
        keys = iter(self.cache.file_keys(present, f"Fingerprinting {self.name}"))
        return [next(keys) if path else "" for path in paths]
