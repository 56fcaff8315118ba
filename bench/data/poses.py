"""Read camera poses as they are stored, and turn them into camera-to-world matrices with OpenCV axes."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.settings import Settings
from bench.data.images import read_array
from bench.data.number_tables import NumberTable, read_numbers

# Rotations printed to three decimals still pass.
RIGID_TOLERANCE = 0.01
QUATERNION_POSE, SHORT_MATRIX, MATRIX = WIDTHS = (7, 12, 16)
# Each column is an OpenCV axis (right, down, forward) in the other convention's own axes.
AXES = {"opencv": np.eye(3), "opengl": np.diag([1, -1, -1]), "ros": np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])}
POSITION_COLUMN = re.compile(r"(.*(pos|position|translation)|[tp])?([xyz])")
QUATERNION_COLUMN = re.compile(r"(.*(quat|quaternion|orientation|rot|rotation)|[qro])([wxyz])|w")
STAMP_COLUMNS = ("timestamp", "stamp", "time", "frame", "image", "file", "name", "index", "id")


class Convention(Settings):
    direction: Literal["camera-to-world", "world-to-camera"] = "camera-to-world"
    axes: Literal["opencv", "opengl", "ros"] = "opencv"
    quaternion: Literal["xyzw", "wxyz"] = "xyzw"


@dataclass(frozen=True)
class StoredPoses:
    """Non-finite poses are kept, because trackers write them for the frames they lost."""

    values: NDArray[np.float64]  # (N, 4, 4), or (N, 7): a position, and then a quaternion in the file's order
    stamps: list[str] | None = None  # each one's time, number or file name
    named_order: str = ""  # of the quaternion, if the heading gives it

    @property
    def has_quaternions(self) -> bool:
        return self.values.ndim == 2

    @property
    def known(self) -> NDArray[np.bool_]:
        return np.asarray(np.isfinite(self.values.reshape(len(self.values), -1)).all(1))

    def matrices(self, convention: Convention) -> NDArray[np.float64]:
        rigid: NDArray[Any] = self.values[self.known]
        if self.has_quaternions:
            from scipy.spatial.transform import Rotation

            stored, rigid = rigid, np.tile(np.eye(4), (len(rigid), 1, 1))
            order = [3 + convention.quaternion.index(part) for part in "xyzw"]
            rigid[:, :3, :3], rigid[:, :3, 3] = Rotation.from_quat(stored[:, order]).as_matrix(), stored[:, :3]
        if convention.direction == "world-to-camera":
            rigid = np.linalg.inv(rigid)
        rigid[:, :3, :3] = rigid[:, :3, :3] @ AXES[convention.axes]
        poses = np.full((len(self.values), 4, 4), np.nan)
        poses[self.known] = rigid
        return poses


def read_pose_matrices(path: Path) -> NDArray[np.float64]:
    """For a layout that prescribes (N, 4, 4) matrices."""
    poses = read_poses(path)
    if poses.has_quaternions:
        raise BenchError(f"{path} holds no 4x4 matrices. Write one to a line, or import it with `bench data add`.")
    return poses.values


def read_poses(path: Path) -> StoredPoses:
    """After an optional stamp: 16 or 12 numbers row by row, or a position and a quaternion in either order."""
    table = _array_table(path) if path.suffix.lower() == ".npy" else read_numbers(path, _named_columns)
    if not table.rows:
        raise BenchError(f"{path} holds no poses. Write one 4x4 matrix, 16 numbers, to a line.")
    values, lines, stamps = table.array(), table.lines, table.names
    order = "".join(_letters(name)[-1] for name in table.heading[-4:])
    if table.heading and values.shape[1] + bool(stamps) != len(table.heading):
        raise BenchError(f"{path}, line {lines[0]}: one of {', '.join(table.heading)} is empty. Fill it in.")
    if values.shape[1] == 4 and (len(values) % 4 == 0 or len(values) == 3):
        values, lines = values.reshape(-(-len(values) // 4), -1), lines[::4]
    elif values.shape[1] - 1 in WIDTHS:
        values, stamps = values[:, 1:], stamps or table.texts(0)
    if values.shape[1] not in WIDTHS:
        raise BenchError(
            f"{path}, line {lines[0]}: {values.shape[1]} numbers, where a pose has 7, 12 or 16, with decimal points. "
            "Write a position and a quaternion, or a matrix, and at most one stamp before it."
        )
    check = _checked_quaternions if values.shape[1] == QUATERNION_POSE else _checked_matrices
    return StoredPoses(check(values, path, lines), stamps, order)


def recentred(poses: NDArray[np.float64]) -> NDArray[np.float32]:
    """Move the origin to a camera: float32 cannot hold millimetres at the size of map coordinates."""
    known = np.isfinite(poses).all(axis=(1, 2), keepdims=True)
    poses = np.where(known, poses, np.nan)
    poses[:, :3, 3] -= poses[known.argmax(), :3, 3].copy()
    return poses.astype(np.float32)


def _array_table(path: Path) -> NumberTable:
    array = read_array(path).astype(np.float64)
    rows = array.reshape(len(array), -1) if array.ndim > 1 and array.size else array.reshape(1, -1)
    return NumberTable(path, [], list(range(1, len(rows) + 1)), [list(map(repr, row)) for row in rows.tolist()], None)


def _named_columns(heading: list[str]) -> list[int]:
    """Those of a stamp if there is one, the position and the quaternion, if the heading names all seven."""
    names = [_letters(name) for name in heading]
    position = {
        match[3]: at for at, name in reversed(list(enumerate(names))) if (match := POSITION_COLUMN.fullmatch(name))
    }
    parts = {name[-1]: at for at, name in enumerate(names) if QUATERNION_COLUMN.fullmatch(name)}
    if len(position) < 3 or len(parts) < 4:
        return []
    stamps = [at for word in STAMP_COLUMNS for at, name in enumerate(names) if word in name]
    order = "wxyz" if parts["w"] < parts["x"] else "xyzw"
    return [*stamps[:1], *(position[axis] for axis in "xyz"), *(parts[part] for part in order)]


def _letters(name: str) -> str:
    """Without a unit in brackets."""
    return re.sub(r"[(\[].*|[^a-z]", "", name.lower())


def _checked_quaternions(values: NDArray[np.float64], path: Path, lines: list[int]) -> NDArray[np.float64]:
    # Some trackers write zeros for a lost frame.
    values = np.where(values.any(1, keepdims=True), values, np.nan)
    layouts = (values, np.roll(values, 3, axis=1))
    faults = [np.flatnonzero(np.abs(np.linalg.norm(layout[:, 3:], axis=1) - 1) > RIGID_TOLERANCE) for layout in layouts]
    best = int(len(faults[1]) < len(faults[0]))
    if len(faults[best]):
        raise BenchError(
            f"{path}, line {lines[faults[best][0]]}: the quaternion's length is not 1. Write a position and a unit "
            "quaternion; Euler angles are not read."
        )
    return layouts[best]


def _checked_matrices(values: NDArray[np.float64], path: Path, lines: list[int]) -> NDArray[np.float64]:
    if values.shape[1] == SHORT_MATRIX:
        values = np.hstack([values, np.tile([0, 0, 0, 1], (len(values), 1))])
    poses = values.reshape(-1, 4, 4)
    known = np.flatnonzero(np.isfinite(values).all(1))
    rotations = poses[known, :3, :3]
    rigid = (
        (np.abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)) <= RIGID_TOLERANCE).all((1, 2))
        & (np.linalg.det(rotations) > 0)
        & np.isclose(poses[known, 3], (0, 0, 0, 1), atol=1e-6).all(1)
    )
    if not rigid.all():
        raise BenchError(
            f"{path}, line {lines[known[~rigid][0]]}: not a rotation and a translation. "
            "Write each matrix row by row, with decimal points, so that it ends in 0 0 0 1."
        )
    return poses
