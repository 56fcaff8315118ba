"""The Active Vision Dataset, with the labels of George Mason University.

<scene>/jpg_rgb/<frame>01.jpg   high_res_depth/<frame>03.png   image_structs.mat   final_label/<frame>01.mat
"""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.data.camera import Camera
from bench.data.files import GeometryFiles, MaskDecoder, SceneFiles
from bench.data.images import list_images
from bench.data.matlab import read_mat
from bench.data.readers.base import Availability, Reader
from bench.store.cache import Cache

# The two digits after these give the modality.
FRAME_DIGITS = 13


class AvdOptions(Camera):
    unreadable_depth: tuple[str, ...] = ()


class AvdReader(Reader):
    def availability(self) -> Availability:
        labelled = [scene for scene in self._scenes() if self._labels(scene)]
        return Availability(True, ", ".join(labelled)) if labelled else self.judge(0)

    def open(self, scene: str, cache: Cache) -> SceneFiles:
        if not (scenes := self._scenes()):
            raise self.absent("<scene>/jpg_rgb folder")
        scene = self.choose_scene(scene, scenes, cache)
        images, labels = list_images(scenes[scene] / "jpg_rgb"), self._labels(scene)
        if not labels:
            raise self.absent(f"{scene}/final_label folder of labels")
        for frame in labels.keys() - set(map(_frame, images)):
            raise BenchError(f"{labels[frame]} has no image in {scenes[scene] / 'jpg_rgb'}. Unpack the scene again.")
        masks = [labels.get(_frame(image)) for image in images]
        return SceneFiles(
            scene=scene,
            root=self.folder,
            images=images,
            masks=masks,
            decoder=MaskDecoder(lambda frame: _read_labels(labels[_frame(images[frame])]), lambda frame: "mapLabel"),
            geometry=partial(_geometry, scenes[scene], images, self.options(AvdOptions)),
        )

    def _scenes(self) -> dict[str, Path]:
        found = (folder for pattern in ("*/jpg_rgb", "*/*/jpg_rgb") for folder in self.folder.glob(pattern))
        return {folder.parent.name: folder.parent for folder in sorted(found) if any(folder.iterdir())}

    def _labels(self, scene: str) -> dict[str, Path]:
        """Those of frames without a pose lie one folder further down."""
        folders = [folder for depth in ("", "*/") for folder in self.folder.glob(f"{depth}{scene}/final_label")]
        return {_frame(path): path for folder in folders for path in sorted(folder.rglob("[0-9]*.mat"))}


def _frame(path: Path) -> str:
    return path.name[:FRAME_DIGITS]


def _read_labels(path: Path) -> NDArray[np.int64]:
    stored = read_mat(path, "mapLabel")
    if stored.ndim != 2 or not np.array_equal(stored, np.rint(stored)):
        raise BenchError(f"{path}: mapLabel is not an image of whole numbers. Download the labels again.")
    return np.asarray(stored, np.int64)


def _geometry(folder: Path, images: list[Path], options: AvdOptions) -> GeometryFiles:
    depths = {_frame(path): path for path in list_images(folder / "high_res_depth")}
    if lacking := [image for image in images if _frame(image) not in depths]:
        raise BenchError(f"{folder / 'high_res_depth' / _frame(lacking[0])}03.png is missing. Unpack the scene again.")

    structs = folder / "image_structs.mat"
    metres_per_unit = float(read_mat(structs, "scale")[0]) / 1000
    known = {}
    for entry in read_mat(structs, "image_structs"):
        # R and t take the world to the camera. A frame that the reconstruction lost has neither.
        if np.shape(entry["R"]) == (3, 3) and np.size(entry["t"]) == 3:
            pose = known[_frame(Path(str(entry["image_name"])))] = np.eye(4)
            pose[:3, :3] = entry["R"].T
            pose[:3, 3] = -entry["R"].T @ entry["t"].astype(float) * metres_per_unit
    return GeometryFiles(
        depths=[None if _frame(image) in options.unreadable_depth else depths[_frame(image)] for image in images],
        poses=np.array([known.get(_frame(image), np.full((4, 4), np.nan)) for image in images]),
        camera=options,
    )
