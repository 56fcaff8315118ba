"""SceneNet RGB-D: `<split>/<shard>/<trajectory>/{photo,depth,instance}/<n>` and its protobuf files.

A source is the whole training split. A target is one trajectory, such as `val/0/223`.

There are no class images. Each trajectory's protobuf entry gives a WordNet id for every instance, and the card
maps those to classes.
"""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.settings import Settings
from bench.data.camera import Camera
from bench.data.files import GeometryFiles, MaskDecoder, SceneFiles
from bench.data.frames import VOID
from bench.data.images import read_mask, stored_shape
from bench.data.readers.base import Availability, Reader
from bench.data.readers.scenenet_protobuf import read_trajectories
from bench.data.samples import Samples
from bench.store.cache import Cache
from bench.store.keys import bytes_key

METADATA = "scenenet_rgbd_train_*.pb"
FRAMES_PER_TRAJECTORY = 300
BACKGROUND_INSTANCE = 1
VALIDATION_METADATA = "scenenet_rgbd_val.pb"
# 60 by 45 degrees on 320 x 240 pixels, which are not square.
FIELDS_OF_VIEW = (60, 45)


class SceneNetOptions(Settings):
    wordnet: dict[str, str]  # class name to its WordNet ids, separated by spaces


class Trajectory(NamedTuple):
    folder: Path
    frames: NDArray[np.int32]
    classes: NDArray[np.int16]  # by instance id, ending in one void entry for any larger id


class SceneNetReader(Reader):
    def availability(self) -> Availability:
        trajectories = len(list(self.folder.glob("train/*/*/photo"))) if self._metadata() else 0
        return self.judge(trajectories * FRAMES_PER_TRAJECTORY)

    def samples(self, scene: str, cache: Cache, *, frames: int, size: int) -> Samples:
        if not (metadata := self._metadata()):
            raise self.absent(f"file named {METADATA}")
        index = self._wordnet_index()
        trajectories = [
            Trajectory(
                folder, np.array([view.frame_num for view in entry.views], np.int32), _classes(entry, index, path)
            )
            for path in metadata
            for entry in read_trajectories(path)
            if (folder := self.folder / "train" / entry.render_path).is_dir()
        ]
        if not trajectories:
            raise self.absent("train/<shard>/<trajectory> folder that the protobuf files name")
        return _SceneNetSamples(trajectories, len(self.card.classes))

    def open(self, scene: str, cache: Cache) -> SceneFiles:
        path, entry, chosen = self._trajectory(scene.strip("/"))
        if chosen != scene:
            cache.reporter.note(f"Using {self.name}:{chosen}.")
        folder, numbers = self.folder / chosen, [view.frame_num for view in entry.views]
        masks = [folder / f"instance/{number}.png" for number in numbers]
        # Void comes last, where the index -1 finds it.
        ids = np.array([*self.card.class_ids, 0])[_classes(entry, self._wordnet_index(), path)]
        return SceneFiles(
            scene=chosen,
            root=self.folder,
            images=[folder / f"photo/{number}.jpg" for number in numbers],
            masks=masks,
            decoder=MaskDecoder(lambda frame: ids.take(read_mask(masks[frame]), mode="clip"), lambda _: ids.tolist()),
            geometry=partial(_geometry, folder, entry.views),
            expected_frames=FRAMES_PER_TRAJECTORY,
        )

    def _trajectory(self, scene: str) -> tuple[Path, Any, str]:
        """The first on disk that `scene` names, those of the validation split first."""
        for split, pattern in (("val", VALIDATION_METADATA), ("train", METADATA)):
            for path in self._metadata(pattern) if scene.partition("/")[0] in ("", split) else ():
                for entry in read_trajectories(path):
                    name = f"{split}/{entry.render_path}"
                    if scene in ("", split, name) and (self.folder / name).is_dir():
                        return path, entry, name
        raise self.absent(f"trajectory {scene or '<split>/<shard>/<number>'} with its protobuf file")

    def _wordnet_index(self) -> dict[str, int]:
        wordnet = self.options(SceneNetOptions).wordnet
        return {
            wnid: place for place, name in enumerate(self.card.class_names) for wnid in wordnet.get(name, "").split()
        }

    def _metadata(self, name: str = METADATA) -> list[Path]:
        by_name = {path.name: path for pattern in (f"*/{name}", name) for path in self.folder.glob(pattern)}
        return [by_name[name] for name in sorted(by_name)]


class _SceneNetSamples(Samples):
    """Five million paths are not listed; each is worked out when asked for."""

    def __init__(self, trajectories: list[Trajectory], classes: int) -> None:
        self.classes = classes
        self.trajectories = trajectories
        self.starts = np.cumsum([0, *(len(trajectory.frames) for trajectory in trajectories)])

    def __len__(self) -> int:
        return int(self.starts[-1])

    def files(self, sample: int) -> tuple[Path, ...]:
        trajectory, frame = self._locate(sample)
        return trajectory.folder / f"photo/{frame}.jpg", trajectory.folder / f"instance/{frame}.png"

    def labels(self, sample: int) -> NDArray[np.int16]:
        return self._locate(sample)[0].classes.take(read_mask(self.files(sample)[1]), mode="clip")

    def meaning(self, sample: int) -> Any:
        return bytes_key(self._locate(sample)[0].classes.tobytes())

    def _locate(self, sample: int) -> tuple[Trajectory, int]:
        place = int(np.searchsorted(self.starts, sample, side="right")) - 1
        return self.trajectories[place], int(self.trajectories[place].frames[sample - self.starts[place]])


def _classes(entry: Any, index: dict[str, int], path: Path) -> NDArray[np.int16]:
    objects = [instance for instance in entry.instances if instance.instance_type != BACKGROUND_INSTANCE]
    for instance in objects:
        if instance.semantic_wordnet_id not in index or not 0 <= instance.instance_id < 2**16:
            raise BenchError(
                f"{path}: instance {instance.instance_id} of trajectory {entry.render_path} has the WordNet id "
                f"'{instance.semantic_wordnet_id}', which the card does not map. Add it under [options.wordnet]."
            )
    classes = np.full(max((instance.instance_id for instance in objects), default=0) + 2, VOID, np.int16)
    for instance in objects:
        classes[instance.instance_id] = index[instance.semantic_wordnet_id]
    return classes


def _geometry(folder: Path, views: Any) -> GeometryFiles:
    def midpoints(end: str) -> NDArray[np.float64]:
        """Halfway between the shutter's opening and closing."""
        points = [getattr(pose[0], end)[0] for view in views for pose in (view.shutter_open, view.shutter_close)]
        return np.asarray(np.reshape([(point.x, point.y, point.z) for point in points], (-1, 2, 3)).mean(1))

    eyes = midpoints("camera")
    forward = midpoints("lookat") - eyes
    right = np.cross(forward, (0, 1, 0))
    axes = np.stack([right, np.cross(forward, right), forward], axis=2)
    poses = np.tile(np.eye(4), (len(eyes), 1, 1))
    poses[:, :3, :3], poses[:, :3, 3] = axes / np.linalg.norm(axes, axis=1, keepdims=True), eyes

    depths = [folder / f"depth/{view.frame_num}.png" for view in views]
    sides = np.array(stored_shape(depths[0])[::-1])
    lens = (*(sides / 2 / np.tan(np.radians(FIELDS_OF_VIEW) / 2)), *(sides - 1) / 2)
    return GeometryFiles(depths=depths, poses=poses, camera=Camera(intrinsics=lens, depth_kind="ray"))
