"""A user's own recording, wherever it lies. `bench data add` writes its card; docs/own-data.md explains each option."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from bench.core.errors import BenchError
from bench.data.camera import Camera
from bench.data.files import GeometryFiles, MaskDecoder, NoGeometry, SceneFiles
from bench.data.images import IMAGE_SUFFIXES
from bench.data.poses import Convention, StoredPoses, read_poses
from bench.data.readers.base import Availability, Reader
from bench.data.recording.annotations import Drawing, class_name, read_cvat, read_labelme
from bench.data.recording.discovery import SUFFIXES
from bench.data.recording.matching import Key, find_files, key_of_file, match, match_rows
from bench.store.cache import Cache


class Recording(Camera):
    folder: str = ""  # default: $BENCH_DATA/<name>
    images: str
    masks: str = ""
    depth: str = ""
    poses: str = ""
    pose: Convention = Convention()
    max_time_gap: float = Field(default=0.02, ge=0)
    blank_id: int | None = None
    # Names that shapes may bear and that are no class.
    void_labels: tuple[str, ...] = ()


class RecordingFiles:
    """Each property has one entry per image."""

    def __init__(self, root: Path, options: Recording) -> None:
        self.root = root
        self.options = options
        self.images = find_files(root, options.images, IMAGE_SUFFIXES)
        if not self.images:
            raise BenchError(
                f"{root} has no image that matches {options.images}. Restore it, or mend the card's options."
            )

    @cached_property
    def masks(self) -> list[Path | None]:
        if not (pattern := self.options.masks):
            return [None] * len(self.images)
        if self.drawings is not None:
            return [drawing.source if drawing else None for drawing in self.drawings]
        return self._by_image(find_files(self.root, pattern, IMAGE_SUFFIXES))

    @cached_property
    def drawings(self) -> list[Drawing | None] | None:
        """None unless the labels are shapes."""
        pattern = self.options.masks
        if pattern.lower().endswith(".xml"):
            drawn = read_cvat(next(self.root.glob(pattern), self.root / pattern)).items()
            return self._by_image({self._own_key(name): drawing for name, drawing in drawn})
        if pattern and (exports := find_files(self.root, pattern, (".json",))):
            drawings = {key: read_labelme(path) for key, path in exports.items()}
            return self._by_image({key: drawing for key, drawing in drawings.items() if drawing.figures})
        return None

    @cached_property
    def depths(self) -> list[Path | None]:
        found = find_files(self.root, self.options.depth, SUFFIXES["depth"])
        paths, places = list(found.values()), match(list(self.images), list(found), self.options.max_time_gap)
        if 2 * places.count(None) > len(places):
            image = list(self.images.values())[places.index(None)]
            raise BenchError(
                f"{places.count(None)} of {len(places)} images, such as {image}, have no depth map among "
                f"{self.options.depth}. Give both the same name or number, or raise options.max_time_gap."
            )
        return [None if place is None else paths[place] for place in places]

    @cached_property
    def poses(self) -> StoredPoses:
        pattern, frames = self.options.poses, list(self.images)
        found = find_files(self.root, pattern, SUFFIXES["poses"]) if "*" in pattern else {}
        if found:
            each = [read_poses(path) for path in found.values()]
            for path, one in zip(found.values(), each, strict=True):
                if one.values.shape != (1, *each[0].values.shape[1:]):
                    raise BenchError(f"{path} must hold one pose, in the form of the other files that match {pattern}.")
            stored = StoredPoses(np.concatenate([one.values for one in each]), None, each[0].named_order)
            rows = match(frames, list(found), self.options.max_time_gap)
        else:
            stored = read_poses(path := next(self.root.glob(pattern), self.root / pattern))
            rows = match_rows(frames, stored.stamps, len(stored.values), self.options.max_time_gap, path)
        if rows.count(None) == len(rows):
            raise BenchError(
                f"No pose in {self.root / pattern} belongs to an image. Give both the same names or times."
            )
        lost = np.full_like(stored.values[0], np.nan)
        return StoredPoses(
            np.array([lost if row is None else stored.values[row] for row in rows]), None, stored.named_order
        )

    def geometry(self) -> GeometryFiles:
        if not (self.options.depth and self.options.poses):
            raise NoGeometry(f"This needs depth and camera poses, and the card of {self.root} does not name both.")
        return GeometryFiles(depths=self.depths, poses=self.poses.matrices(self.options.pose), camera=self.options)

    def _own_key(self, name: str) -> Key:
        """An export may keep folders that the images' pattern does not count."""
        parts = name.split("/")
        keys = [key_of_file("/".join(parts[start:])) for start in range(len(parts))]
        return next((key for key in keys if key in self.images), keys[0])

    def _by_image(self, labels: dict[Key, Any]) -> list[Any]:
        for key in labels.keys() - self.images.keys():
            source = getattr(labels[key], "source", labels[key])
            raise BenchError(
                f"{source} has labels for no image among {self.options.images}. Give each mask its image's name or "
                "number, or remove it."
            )
        return [labels.get(key) for key in self.images]


class FoldersReader(Reader):
    def availability(self) -> Availability:
        return Availability(True, f"{len(self.files().images)} frames")

    def files(self) -> RecordingFiles:
        options = self.options(Recording)
        return RecordingFiles(
            self.workspace.root / Path(options.folder).expanduser() if options.folder else self.folder, options
        )

    def open(self, scene: str, cache: Cache) -> SceneFiles:
        self.refuse_scene(scene)
        files, decoder = self.files(), None
        if (drawings := files.drawings) is not None:
            ids = dict.fromkeys(map(class_name, files.options.void_labels), next(iter(self.card.void), 0))
            ids |= {class_name(name): label for label, name in self.card.classes.items()}
            drawn = {frame: drawing for frame, drawing in enumerate(drawings) if drawing}
            names = [image.name for image in files.images.values()]
            decoder = MaskDecoder(lambda frame: drawn[frame].ids(ids), lambda frame: [names[frame], ids])
        return SceneFiles(
            scene="",
            root=files.root,
            images=list(files.images.values()),
            masks=files.masks,
            decoder=decoder,
            geometry=files.geometry,
            mixed_sizes=not files.options.depth,
            blank_id=files.options.blank_id,
        )
