"""The layout in which Semantic-NeRF and vMAP publish their renders of Replica.

<scene>/Sequence_1/ or <scene>/imap/00/
    rgb/rgb_<i>.png   depth/depth_<i>.png   semantic_class/semantic_class_<i>.png   traj_w_c.txt
"""

import re
from functools import partial
from pathlib import Path

from bench.core.errors import BenchError, unknown_name
from bench.data.camera import Camera
from bench.data.files import GeometryFiles, NoGeometry, SceneFiles
from bench.data.images import list_images
from bench.data.poses import read_pose_matrices
from bench.data.readers.base import Availability, Reader
from bench.store.cache import Cache

POSE_FILE = "traj_w_c.txt"


class SemanticNerfReader(Reader):
    camera_options: type[Camera] = Camera

    def availability(self) -> Availability:
        counts = {name: len(_numbered(folder, "rgb")) for name, folder in self._sequences().items()}
        if not counts:
            return self.judge(0)
        return Availability(True, ", ".join(f"{name} ({count} frames)" for name, count in counts.items()))

    def source_availability(self) -> Availability:
        return self.judge(min((len(_numbered(folder, "rgb")) for folder in self._sequences().values()), default=0))

    def open(self, scene: str, cache: Cache) -> SceneFiles:
        """A scene means its first sequence."""
        camera, sequences, scene = self.options(self.camera_options), self._sequences(), scene.strip("/")
        if not sequences:
            raise self.absent("<scene>/<sequence>/rgb folder")
        wanted = scene if "/" in scene else self.choose_scene(scene, self.scenes(), cache)
        for name, folder in sequences.items():
            if f"{name}/".startswith(f"{wanted}/"):
                return list_sequence(folder, scene=name, root=self.folder, camera=camera)
        raise unknown_name(f"scene of {self.name}", scene, sequences)

    def scenes(self) -> set[str]:
        return {sequence.partition("/")[0] for sequence in self._sequences()}

    def _sequences(self) -> dict[str, Path]:
        folders = [rgb.parent for pattern in ("*/rgb", "*/*/rgb", "*/*/*/rgb") for rgb in self.folder.glob(pattern)]
        return {folder.relative_to(self.folder).as_posix(): folder for folder in sorted(folders)}


def list_sequence(folder: Path, *, scene: str, root: Path, camera: Camera) -> SceneFiles:
    images = _numbered(folder, "rgb")
    if not images:
        raise BenchError(f"{folder / 'rgb'} holds no images named rgb_<number>.png or .jpg. Copy the frames into it.")
    return SceneFiles(
        scene=scene,
        root=root,
        images=list(images.values()),
        masks=_companions(folder, "semantic_class", images, "Every frame needs a mask"),
        geometry=partial(_geometry, folder, images, camera),
    )


def _geometry(folder: Path, images: dict[int, Path], camera: Camera) -> GeometryFiles:
    if not (folder / "depth").exists() and not (folder / POSE_FILE).exists():
        raise NoGeometry(f"This strategy needs depth and camera poses, and {folder} has no depth or {POSE_FILE}.")
    depths = _companions(folder, "depth", images, "This strategy needs depth for every frame")
    pose_file = folder / POSE_FILE
    if not pose_file.is_file():
        raise BenchError(f"{pose_file} is missing. This strategy needs camera poses; restore the file.")
    poses = read_pose_matrices(pose_file)
    if len(poses) <= max(images):
        raise BenchError(
            f"{pose_file} holds {len(poses)} poses, but there is a frame {max(images)}. "
            "Pose i belongs to frame i, counting from 0; restore the missing lines."
        )
    return GeometryFiles(depths=depths, poses=poses[list(images)], camera=camera)


def _companions(folder: Path, kind: str, images: dict[int, Path], reason: str) -> list[Path]:
    found = _numbered(folder, kind)
    if missing := [number for number in images if number not in found]:
        raise BenchError(
            f"{folder / kind / f'{kind}_{missing[0]}.png'} is missing ({len(missing)} of {len(images)} are). "
            f"{reason}; restore the files, or remove those frames from rgb."
        )
    return [found[number] for number in images]


def _numbered(folder: Path, kind: str) -> dict[int, Path]:
    """The files `kind/kind_<i>.*` in the order of i. The prefix keeps out the colour previews that lie beside them."""
    found: dict[int, Path] = {}
    for path in list_images(folder / kind):
        name = re.fullmatch(rf"{kind}_(\d+)", path.stem, re.IGNORECASE)
        if name and found.setdefault(int(name[1]), path) != path:
            raise BenchError(f"{found[int(name[1])]} and {path.name} are both frame {int(name[1])}. Remove one.")
    return dict(sorted(found.items()))
