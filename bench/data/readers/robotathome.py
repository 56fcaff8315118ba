"""Robot@Home2: files/rgbd/session_<n>/<home>/<room>/subsession_<m>/<id>_{intensity.png,labels.txt}.

A label file names its own objects, so the database is not needed. Poses are not read: their axes are unconfirmed.
"""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError, unknown_name
from bench.core.settings import Settings
from bench.data.files import MaskDecoder, SceneFiles
from bench.data.readers.base import Availability, Reader
from bench.store.cache import Cache
from bench.store.keys import content_key

LABEL_FILES = "session_*/*/*/subsession_*/[0-9]*_labels.txt"
# The stored matrix has two spare rows at each end.
PADDED_ROWS = 244
UNMAPPED = 0


class RobotAtHomeOptions(Settings):
    # Class name to the object types that it takes, besides the one of its own name, separated by spaces.
    types: dict[str, str]


class RobotAtHomeReader(Reader):
    def availability(self) -> Availability:
        return self.judge(len(self._label_files()))

    def open(self, scene: str, cache: Cache) -> SceneFiles:
        """A scene is one home. Without one, all are taken."""
        if not (masks := self._label_files()):
            raise self.absent(f"files/rgbd/{LABEL_FILES}")
        if scene:
            if scene not in (homes := {mask.parents[2].name for mask in masks}):
                raise unknown_name(f"home of {self.name}", scene, homes)
            masks = [mask for mask in masks if mask.parents[2].name == scene]
        types = self.options(RobotAtHomeOptions).types
        ids = {
            kind: label for label, name in self.card.classes.items() for kind in (name, *types.get(name, "").split())
        }
        meaning = content_key(ids)
        return SceneFiles(
            scene=scene,
            root=self.folder,
            images=[mask.with_name(mask.name.replace("labels.txt", "intensity.png")) for mask in masks],
            masks=masks,
            decoder=MaskDecoder(lambda frame: read_labels(masks[frame], ids), lambda frame: meaning),
            expected_frames=0 if scene else None,
        )

    def _label_files(self) -> list[Path]:
        paths = root.glob(LABEL_FILES) if (root := self.find("session_*")) else ()
        return sorted(paths, key=lambda path: (path.parent, len(path.name), path.name))


def read_labels(path: Path, ids: dict[str, int]) -> NDArray[np.int64]:
    """Upright class ids. A pixel holds one bit per object; where objects overlap, the smallest wins."""
    try:
        lines = [line for line in path.read_text(encoding="latin-1").splitlines() if line.strip() and line[0] != "#"]
        count = int(lines[0])
        objects = [
            (np.uint64(int(bit)), name.strip()) for bit, name in (line.split(None, 1) for line in lines[1 : count + 1])
        ]
        bits = np.loadtxt(lines[count + 1 :], np.uint64, ndmin=2)
    except (OSError, ValueError, IndexError, OverflowError) as error:
        raise BenchError(f"Cannot read the labels {path}: {error}. Unpack the dataset again.") from None
    bits = np.rot90(bits[2:-2] if len(bits) == PADDED_ROWS else bits)
    labels = np.full(bits.shape, UNMAPPED)
    covered = [((bits >> bit) & np.uint64(1) == 1, re.sub(r"_\d+$", "", name).lower()) for bit, name in objects]
    for pixels, kind in sorted(covered, key=lambda each: -each[0].sum()):
        labels[pixels] = ids.get(kind, UNMAPPED)
    return labels
