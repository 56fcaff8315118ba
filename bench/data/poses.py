"""Read camera poses from text."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError

MAX_BYTES = 256 * 2**20
# Rotations printed to three decimals still pass.
RIGID_TOLERANCE = 0.01
NUMBERS_PER_POSE = 16
# A spreadsheet's #N/A or #REF! is no comment: dropping its line would shift every later pose.
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")


def read_pose_matrices(path: Path) -> NDArray[np.float64]:
    """Read (N, 4, 4) rigid transforms, row by row: one to a line, or one to four lines.

    Blank lines, # comments and a heading above the first number are skipped. Non-finite poses are kept, because
    trackers write them for the frames they lost.
    """
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BenchError(f"{path} is larger than {MAX_BYTES // 2**20} MiB, the limit for a pose file.")
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise BenchError(f"Cannot read {path}: {error}. It must be UTF-8 text.") from None

    rows = _numeric_rows(path, lines)
    if not rows:
        raise BenchError(f"{path} holds no poses. Write one 4x4 camera-to-world matrix, 16 numbers, to a line.")
    width = 4 if len(next(iter(rows.values()))) == 4 and len(rows) % 4 == 0 else NUMBERS_PER_POSE
    for number, row in rows.items():
        if len(row) != width:
            raise BenchError(
                f"{path}, line {number}: {len(row)} numbers where {width} belong. "
                "Write one 4x4 matrix to a line, with decimal points."
            )
    poses = np.array(list(rows.values())).reshape(-1, 4, 4)
    for number, pose in zip(list(rows)[:: NUMBERS_PER_POSE // width], poses, strict=True):
        if np.isfinite(pose).all() and not _is_rigid(pose):
            raise BenchError(
                f"{path}, line {number}: not a rotation and a translation. "
                "Write each camera-to-world matrix row by row, so that it ends in 0 0 0 1."
            )
    return poses


def _numeric_rows(path: Path, lines: list[str]) -> dict[int, list[float]]:
    """The numbers on each line that has any, by line number."""
    rows: dict[int, list[float]] = {}
    for number, line in enumerate(lines, start=1):
        fields = re.findall(r"[^\s,;|\"]+", COMMENT.sub("", line))
        try:
            if fields:
                rows[number] = [float(field) for field in fields]
        except ValueError as error:
            # Skipping a first pose with a typo as if it were a heading would pair every frame with the wrong pose.
            if rows or sum(bool(re.fullmatch(r"[-+.\deE]+", field)) for field in fields) > len(fields) / 2:
                raise BenchError(f"{path}, line {number}: {error}. Leave only numbers on it.") from None
    return rows


def _is_rigid(pose: NDArray[np.float64]) -> bool:
    rotation = pose[:3, :3]
    return bool(
        np.allclose(rotation @ rotation.T, np.eye(3), atol=RIGID_TOLERANCE)
        and np.linalg.det(rotation) > 0
        and np.allclose(pose[3], (0, 0, 0, 1))
    )
