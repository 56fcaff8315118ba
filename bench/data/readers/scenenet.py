"""SceneNet RGB-D's training split: `train/<shard>/<trajectory>/{photo,instance}/<n>` and its protobuf files.

There are no class images. Each trajectory's protobuf entry gives a WordNet id for every instance, and the card
maps those to classes.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.settings import Settings
from bench.data.frames import VOID
from bench.data.images import read_mask
from bench.data.readers.base import Availability, Reader
from bench.data.samples import Samples
from bench.store.cache import Cache
from bench.store.keys import bytes_key

METADATA = "scenenet_rgbd_train_*.pb"
FRAMES_PER_TRAJECTORY = 300
BACKGROUND_INSTANCE = 1
# The fields that segmentation needs, from the toolkit's scenenet.proto: name, number, and scalar or message type.
MESSAGES: dict[str, list[tuple[str, int, type | str]]] = {
    "Instance": [("instance_id", 1, int), ("semantic_wordnet_id", 2, str), ("instance_type", 4, int)],
    "View": [("frame_num", 1, int)],
    "Trajectory": [("instances", 2, "Instance"), ("views", 3, "View"), ("render_path", 4, str)],
    "Trajectories": [("trajectories", 1, "Trajectory")],
}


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
        wordnet = self.options(SceneNetOptions).wordnet
        index = {
            wnid: place for place, name in enumerate(self.card.class_names) for wnid in wordnet.get(name, "").split()
        }
        trajectories = [
            Trajectory(
                folder, np.array([view.frame_num for view in entry.views], np.int32), _classes(entry, index, path)
            )
            for path in metadata
            for entry in _parse(path).trajectories
            if (folder := self.folder / "train" / entry.render_path).is_dir()
        ]
        if not trajectories:
            raise self.absent("train/<shard>/<trajectory> folder that the protobuf files name")
        return _SceneNetSamples(trajectories, len(self.card.classes))

    def _metadata(self) -> list[Path]:
        by_name = {path.name: path for pattern in (f"*/{METADATA}", METADATA) for path in self.folder.glob(pattern)}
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


def _parse(path: Path) -> Any:
    from google.protobuf import descriptor_pb2, message, message_factory

    field_type = descriptor_pb2.FieldDescriptorProto
    schema = descriptor_pb2.FileDescriptorProto(name="scenenet.proto")
    for name, fields in MESSAGES.items():
        described = schema.message_type.add(name=name)
        for field_name, number, kind in fields:
            field = described.field.add(name=field_name, number=number)
            if isinstance(kind, str):
                field.type, field.type_name, field.label = field_type.TYPE_MESSAGE, kind, field_type.LABEL_REPEATED
            else:
                field.type = field_type.TYPE_INT32 if kind is int else field_type.TYPE_STRING
    try:
        return message_factory.GetMessages([schema])["Trajectories"].FromString(path.read_bytes())
    except message.DecodeError:
        raise BenchError(f"{path} is not a whole SceneNet protobuf file. Download it again.") from None
