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
from bench.data.recording.cvat_xml import read_cvat
from bench.data.recording.discovery import SUFFIXES, exporting_tool
from bench.data.recording.drawings import Drawing, class_name
from bench.data.recording.label_studio import PNG_EXPORT, UPLOAD_PREFIX, read_label_studio
from bench.data.recording.labelme import read_labelme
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
            return self._by_name(read_cvat(next(self.root.glob(pattern), self.root / pattern)))
        if pattern and (exports := find_files(self.root, pattern, (".json",))):
            if exporting_tool(next(iter(exports.values()))) == "Label Studio":
                return self._by_name([named for path in exports.values() for named in read_label_studio(path)])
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
            raise BenchError(f"No pose in {self.root / pattern} belongs to an image. Give both one name or time.")
        lost = np.full_like(stored.values[0], np.nan)
        by_frame = np.array([lost if row is None else stored.values[row] for row in rows])
        return StoredPoses(by_frame, None, stored.named_order)

    def geometry(self) -> GeometryFiles:
        if not (self.options.depth and self.options.poses):
            raise NoGeometry(f"This needs depth and camera poses, and the card of {self.root} does not name both.")
        return GeometryFiles(depths=self.depths, poses=self.poses.matrices(self.options.pose), camera=self.options)

    def _by_name(self, drawings: list[tuple[str, Drawing]]) -> list[Drawing | None]:
        by_key: dict[Key, Drawing] = {}
        for name, drawing in drawings:
            if (key := self._own_key(name)) is None:
                raise BenchError(
                    f"{drawing.source} has labels for {name}, which is not among {self.options.images}. Add the image, "
                    "or export without it."
                )
            if by_key.setdefault(key, drawing) is not drawing:
                raise BenchError(f"{drawing.source} has labels for {self.images[key]} twice, as in {name}. Keep one.")
        return [by_key.get(key) for key in self.images]

    def _own_key(self, name: str) -> Key | None:
        """An export may keep folders that the images' pattern does not count."""
        parts = name.replace("\\", "/").split("/")
        names = [*("/".join(parts[start:]) for start in range(len(parts))), UPLOAD_PREFIX.sub("", parts[-1])]
        return next((key for key in map(key_of_file, filter(None, names)) if key in self.images), None)

    def _by_image(self, labels: dict[Key, Any]) -> list[Any]:
        for key in labels.keys() - self.images.keys():
            source = getattr(labels[key], "source", labels[key])
            fix = "Give each mask its image's name or number, or remove it."
            if PNG_EXPORT.match(source.name):
                fix = "Label Studio's PNG export names no image. Export as JSON instead."
            raise BenchError(f"{source} has labels for no image among {self.options.images}. {fix}")
        return [labels.get(key) for key in self.images]


class FoldersReader(Reader):
    def availability(self) -> Availability:
        return Availability(True, f"{len(self.files().images)} frames")

    def files(self) -> RecordingFiles:
        options = self.options(Recording)
        root = self.workspace.root / Path(options.folder).expanduser() if options.folder else self.folder
        return RecordingFiles(root, options)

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
