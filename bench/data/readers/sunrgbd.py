"""SUN RGB-D in 37 classes: the official archives, or the repacks as PNG. Its frames have no poses."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.data.files import MaskDecoder, SceneFiles
from bench.data.matlab import read_mat
from bench.data.readers.base import Availability, Reader
from bench.store.cache import Cache

METADATA = "SUNRGBDtoolbox/Metadata/SUNRGBDMeta.mat"
LABELS = "SUNRGBDtoolbox/Metadata/SUNRGBD2Dseg.mat"
SPLIT = "SUNRGBDtoolbox/traintestSUNRGBD/allsplit.mat"
# Ankur Handa's labels are numbered through, test frames first. His images are numbered within each part.
TEST_FRAMES = 5050


class SunRgbdReader(Reader):
    def availability(self) -> Availability:
        if self.find(METADATA):
            return Availability(True, "the official archives")
        return self.judge(sum(map(len, self._repack_images().values())))

    def open(self, scene: str, cache: Cache) -> SceneFiles:
        self.refuse_scene(scene)
        toolbox = self.find(METADATA)
        return self._official(toolbox) if toolbox else self._repack()

    def _official(self, toolbox: Path) -> SceneFiles:
        """Each frame's own seg.mat numbers its objects afresh. Only the toolbox has the 37 classes."""
        if not (root := self.find("SUNRGBD/*/*/")):
            raise self.absent("SUNRGBD folder beside SUNRGBDtoolbox")
        images = [root / _relative(entry["rgbpath"]) for entry in read_mat(toolbox / METADATA, "SUNRGBDMeta")]
        training = {root / _relative(folder) for folder in read_mat(toolbox / SPLIT, "alltrain")}
        in_training = np.array([image.parent.parent in training for image in images])
        return SceneFiles(
            scene="",
            root=self.folder,
            images=images,
            masks=[toolbox / LABELS] * len(images),
            decoder=MaskDecoder(lambda frame: _read_labels(toolbox / LABELS, frame), lambda frame: frame),
            parts={"train": np.flatnonzero(in_training).tolist(), "test": np.flatnonzero(~in_training).tolist()},
            mixed_sizes=True,
        )

    def _repack(self) -> SceneFiles:
        found = self._repack_images()
        if not all(found.values()):
            raise self.absent(f"{METADATA}, nor a train and a test folder of img-<number>.jpg")
        labels = [path for path in self._numbered("png") if not re.search("depth|13", self._folder_of(path))]
        by_part = {(self._part_of(path), _number(path)): path for path in labels}
        images: list[Path] = []
        masks, parts = [], {}
        for part, paths in found.items():
            parts[part] = range(len(images), len(images) + len(paths))
            for image in paths:
                through = _number(image) + TEST_FRAMES * (part == "train")
                if not (mask := by_part.get((part, _number(image))) or by_part.get((None, through))):
                    raise BenchError(
                        f"{image} has no mask: there is no img-{through:06}.png. "
                        "Unpack sunrgbd_train_test_labels.tar.gz into a folder of that name beside the images."
                    )
                images.append(image)
                masks.append(mask)
        return SceneFiles(scene="", root=self.folder, images=images, masks=masks, parts=parts, mixed_sizes=True)

    def _repack_images(self) -> dict[str, list[Path]]:
        images = self._numbered("jpg")
        return {part: [path for path in images if self._part_of(path) == part] for part in ("train", "test")}

    def _numbered(self, suffix: str) -> list[Path]:
        return sorted(path for depth in range(4) for path in self.folder.glob(f"{'*/' * depth}img-[0-9]*.{suffix}"))

    def _part_of(self, path: Path) -> str | None:
        """None for a folder that names both parts, or neither."""
        named = [part for part in ("train", "test") if part in self._folder_of(path)]
        return named[0] if len(named) == 1 else None

    def _folder_of(self, path: Path) -> str:
        return path.parent.relative_to(self.folder).as_posix().lower()


def _number(path: Path) -> int:
    return int(re.findall(r"\d+", path.stem)[0])


def _relative(published: Any) -> Path:
    """The toolbox has its makers' absolute paths. `Path` drops their doubled slashes."""
    return Path("SUNRGBD", str(published).partition("/SUNRGBD/")[2].lstrip("/"))


def _read_labels(path: Path, frame: int) -> NDArray[np.int64]:
    import h5py

    try:
        with h5py.File(path) as file:
            # MATLAB stores columns first.
            return np.asarray(file[file["SUNRGBD2Dseg/seglabel"][frame, 0]], np.int64).T
    except (OSError, KeyError, IndexError, ValueError) as error:
        raise BenchError(f"Cannot read frame {frame} of {path}: {error}. Unpack the toolbox again.") from None
