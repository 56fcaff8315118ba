"""Find the images, depth maps, masks, poses and camera in a folder that somebody recorded."""

import glob
import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError
from bench.data.images import IMAGE_SUFFIXES
from bench.data.number_tables import read_numbers

MAX_FILES = 2_000_000
DEEPEST = 4
OPENING_BYTES = 4096
# How each annotation tool's export opens.
TOOLS = {
    "Label Studio": rb'(?s)^[^\w{]*\[\s*\{.*?"(annotations|annotation_id|original_width)"',
    "LabelMe": rb'"shapes"',
    "CVAT": rb"<annotations>",
}
# By a word in the name of a file's folder, or else in its own.
ROLES = {
    "skip": r"instance|object|^vis$|preview|overlay|confidence|normal|thumb",
    "depth": r"depth",
    "masks": r"mask|label|semantic|^seg$|segment|annot|^gt$",
    "poses": r"pose|traj|groundtruth|odom|extrinsic",
    "images": r"rgb|colou?r|image|^img|photo",
}
SUFFIXES = {
    "images": IMAGE_SUFFIXES,
    "depth": (*IMAGE_SUFFIXES, ".npy"),
    "masks": (*IMAGE_SUFFIXES, ".json", ".xml"),
    "poses": (".txt", ".csv", ".tsv", ".npy"),
}
# The makers' calibrations: fx, fy, cx and cy.
TUM_CAMERAS = {
    "freiburg1": (517.3, 516.5, 318.6, 255.3),
    "freiburg2": (520.9, 521.0, 325.1, 249.7),
    "freiburg3": (535.4, 539.2, 320.1, 247.6),
}
SEVEN_SCENES = {"intrinsics": (525, 525, 320, 240), "depth_intrinsics": (585, 585, 320, 240)}


def discover(root: Path, given: dict[str, str]) -> dict[str, str]:
    """The pattern of each role that `root` has files for. What is `given` is not looked for."""
    patterns: dict[str, set[str]] = defaultdict(set)
    for folder, names in _walk(root).items():
        by_role = defaultdict(list)
        for name in names:
            if found := _role(root / folder, name, folder.name):
                by_role[found].append(name)
        for (role, word), named in by_role.items():
            if own := [name for name in named if Path(name).suffix.lower() in SUFFIXES.get(role, ())]:
                endings = _endings(role, word, own, has_previews=("skip", "vis") in by_role)
                patterns[role].update((Path(glob.escape(str(folder))) / end).as_posix() for end in endings)
    if (root / "rgb.txt").is_file() and (root / "depth.txt").is_file():
        patterns |= {"images": {"rgb.txt"}, "depth": {"depth.txt"}}

    found_patterns = {role: _one_pattern(role, found, root) for role, found in patterns.items() if role not in given}
    chosen = found_patterns | {role: _as_pattern(root, value) for role, value in given.items() if value != "none"}
    if "images" not in chosen:
        raise BenchError(
            f"{root} holds no colour images ({', '.join(IMAGE_SUFFIXES)}). Name their folder with --images."
        )
    return chosen


def exporting_tool(path: Path) -> str | None:
    with path.open("rb") as file:
        opening = file.read(OPENING_BYTES)
    return next((tool for tool, pattern in TOOLS.items() if re.search(pattern, opening)), None)


def known_camera(root: Path, patterns: dict[str, str]) -> dict[str, Any]:
    """Card options from a file of intrinsics, or for a public dataset's own layout."""
    seven_scenes = re.search(r"frame-\d{6}\.color", next(root.glob(patterns["images"]), root).name)
    named = [path for pattern in ("*", "*/*") for path in root.glob(pattern) if "intrinsic" in path.name.lower()]
    for path in sorted(named):
        if path.suffix.lower() in (".txt", ".csv") and "depth" not in path.name.lower():
            lens = _intrinsics(path)
            # Copies of 7-Scenes come with those of its depth camera.
            if seven_scenes and lens == SEVEN_SCENES["depth_intrinsics"]:
                return dict(SEVEN_SCENES)
            return {"intrinsics": lens}
    if seven_scenes and "seq-" in root.name + patterns["images"]:
        return dict(SEVEN_SCENES)
    return next(({"intrinsics": lens} for name, lens in TUM_CAMERAS.items() if name in root.name), {})


def _intrinsics(path: Path) -> tuple[float, ...]:
    table = read_numbers(path)
    numbers = table.array().ravel().tolist() if table.rows else []
    places = {4: (0, 1, 2, 3), 9: (0, 4, 2, 5), 16: (0, 5, 2, 6)}.get(len(numbers))
    if places is None or not all(numbers[place] > 0 for place in places):
        raise BenchError(f"{path} is neither a camera matrix nor fx fy cx cy. Mend it, or give --fov or --intrinsics.")
    return tuple(numbers[place] for place in places)


def _walk(root: Path) -> dict[Path, list[str]]:
    found, count = {}, 0
    for folder, subfolders, names in os.walk(root, followlinks=True):
        relative = Path(folder).relative_to(root)
        subfolders[:] = [
            name for name in subfolders if name[0] != "." and name != "__MACOSX" and len(relative.parts) < DEEPEST
        ]
        found[relative] = sorted(name for name in names if name[0] != ".")
        if (count := count + len(names)) > MAX_FILES:
            raise BenchError(f"{root} holds more than {MAX_FILES} files. Give the folder of one recording.")
    return found


def _role(folder: Path, name: str, folder_name: str) -> tuple[str, str] | None:
    """The role, and the tool or the word in the file's own name that told it."""
    suffix = Path(name).suffix.lower()
    if suffix in (".json", ".xml"):
        return ("masks", tool) if (tool := exporting_tool(folder / name)) else None
    if suffix in SUFFIXES["poses"] and (word := re.search(f"{ROLES['poses']}|^gt$", Path(name).stem, re.IGNORECASE)):
        return "poses", word[0]
    from_folder, from_name = _role_in(folder_name), _role_in(Path(name).stem)
    if from_name and (not from_folder or from_name[1].lower() == "vis"):
        return from_name
    return (from_folder or ("images", ""))[0], ""


def _role_in(name: str) -> tuple[str, str] | None:
    words = re.findall(r"[A-Za-z]+", name)
    return next(
        ((role, word) for role, pattern in ROLES.items() for word in words if re.search(pattern, word.lower())), None
    )


def _endings(role: str, word: str, names: list[str], has_previews: bool) -> list[str]:
    if word == "LabelMe":
        return ["*.json"]
    one_per_frame = len(names) > 2 and all(re.search(r"\d", name) for name in names)
    if word in TOOLS or (role == "poses" and not one_per_frame):
        return list(map(glob.escape, names))
    if word:
        return [f"*{word}*"]
    return ["[!v]*" if has_previews else "*"]


def _one_pattern(role: str, patterns: set[str], root: Path) -> str:
    """Numbered sequences, as in seq-01 and seq-02, make one recording."""
    merged = {re.sub(r"\d+(?=[^/]*/)", "*", pattern) for pattern in patterns} if len(patterns) > 1 else patterns
    if len(merged) > 1:
        raise BenchError(
            f"{root} has several candidates for {role}: {', '.join(sorted(patterns)[:6])}. Choose with --{role}."
        )
    return next(iter(merged))


def _as_pattern(root: Path, value: str) -> str:
    """From a pattern, or a path within `root` or from the working directory."""
    path = root / value if (root / value).exists() else Path(value).expanduser().absolute()
    if not path.exists():
        return value
    relative = glob.escape(Path(os.path.relpath(path.resolve(), root)).as_posix())
    return f"{relative}/*" if path.is_dir() else relative
