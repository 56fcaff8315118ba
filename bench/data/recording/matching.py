"""Tell which image, depth map, mask and pose belong together, by name, number or time."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np

from bench.core.errors import BenchError
from bench.data.text_files import read_text

# Words that say what a file is rather than which frame it belongs to.
ROLE_WORDS = {
    "rgb", "color", "colour", "image", "images", "img", "frame", "photo", "depth", "mask", "masks", "label", "labels",
    "semantic", "class", "seg", "segmentation", "gt", "pose", "poses",
}  # fmt: skip
# Whole numbers this large are times: in seconds since 1970, or in thousandths, millionths or billionths of them.
EARLIEST_TIME = 1e9

Key = tuple[tuple[float, str], ...]


def frame_key(name: str) -> Key:
    """Equal for the files of one frame. It sorts numbers as numbers."""
    tokens = re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", name.casefold())
    kept = [token for token in tokens if token not in ROLE_WORDS] or tokens
    return tuple(
        (float(token) if "." in token else int(token), "") if token[0].isdecimal() else (-1, token) for token in kept
    )


def key_of_file(name: str) -> Key:
    return frame_key(str(PurePosixPath(name.replace("\\", "/")).with_suffix("")))


def find_files(root: Path, pattern: str, suffixes: Sequence[str]) -> dict[Key, Path]:
    """In order. `pattern` is a glob, or a list of times and paths as TUM's `rgb.txt` is."""
    if Path(pattern).is_absolute() or not pattern:
        raise BenchError(f"'{pattern}' must be a pattern within {root}, as in rgb/* or ../labels/*.")
    if pattern.lower().endswith(".txt") and ".txt" not in suffixes:
        rows = [
            line.split(None, 1) for line in read_text(root / pattern).splitlines() if re.match(r"\s*\d\S*\s+\S", line)
        ]
        found = [(frame_key(time), root / name.strip()) for time, name in rows]
    else:
        fixed = root / PurePosixPath(re.split(r"[*?\[]", pattern)[0] + "_").parent
        paths = [
            path for path in root.glob(pattern) if path.suffix.lower() in suffixes and not path.name.startswith(".")
        ]
        found = [(key_of_file(path.relative_to(fixed).as_posix()), path) for path in sorted(paths)]
    files: dict[Key, Path] = {}
    for key, path in found:
        if files.setdefault(key, path) != path:
            raise BenchError(f"{files[key]} and {path.name} name the same frame. Remove or rename one.")
    return dict(sorted(files.items()))


def match(frames: Sequence[Key], others: Sequence[Key], max_gap: float) -> list[int | None]:
    """For each frame, the place in `others` of its own key, or else of the nearest time within `max_gap` seconds."""
    places = {key: place for place, key in enumerate(others)}
    times, other_times = _seconds(frames), _seconds(others)
    if times is None or other_times is None:
        return [places.get(key) for key in frames]
    order = np.argsort(other_times)
    ordered = np.array(other_times)[order]
    nearest = np.searchsorted((ordered[1:] + ordered[:-1]) / 2, times)
    return [
        int(order[at]) if abs(ordered[at] - time) <= max_gap else None for at, time in zip(nearest, times, strict=True)
    ]


def match_rows(
    frames: Sequence[Key], stamps: list[str] | None, rows: int, max_gap: float, source: Path
) -> list[int | None]:
    """For each frame, its row of a pose file."""
    if stamps is not None:
        keys = [
            key_of_file(PurePosixPath(stamp).name) if _is_name(stamp) else _key_of_number(stamp) for stamp in stamps
        ]
        if len(set(keys)) < len(keys) and not _seconds(keys):
            raise BenchError(f"{source} has two poses for one frame. Keep one line for each.")
        found = match(frames, keys, max_gap)
        paired = sum(place is not None for place in found)
        # Rows numbered from 0 beside frames numbered from 1 would pair all but one, each with its neighbour's pose.
        if paired == min(len(frames), rows) or (paired and (_seconds(keys) or _is_name(stamps[0]))):
            return found
    if rows == len(frames):
        return list(range(rows))
    numbers = [key[0][0] for key in frames if len(key) == 1 and isinstance(key[0][0], int)]
    if (
        stamps is None
        and len(numbers) == len(frames)
        and numbers[0] == 0
        and numbers[-1] < rows
        and len(frames) <= numbers[-1]
    ):
        return list(map(int, numbers))
    raise BenchError(
        f"{source} holds {rows} poses for {len(frames)} images, and nothing says which belongs to which. Give one "
        "line per image, or start each line with the image's name, number or time."
    )


def _is_name(stamp: str) -> bool:
    return stamp[-1].isalpha()


def _key_of_number(stamp: str) -> Key:
    number = float(stamp)
    return ((int(stamp) if stamp.isdecimal() else int(number) if number.is_integer() else number, ""),)


def _seconds(keys: Sequence[Key]) -> list[float] | None:
    """None unless the keys are times."""
    numbers = [key[0][0] for key in keys if len(key) == 1 and not key[0][1]]
    if not numbers or len(numbers) < len(keys) or not any(number % 1 or number > EARLIEST_TIME for number in numbers):
        return None
    scale = 1000 ** max(0, int(np.log10(max(float(numbers[0]), EARLIEST_TIME) / EARLIEST_TIME) // 3))
    return [number / scale for number in numbers]
