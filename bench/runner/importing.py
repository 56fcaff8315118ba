"""`bench data add`: look at a recording and write its card."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tomli_w

from bench.core.card import Card, load_card
from bench.core.catalogue import entries
from bench.core.errors import BenchError
from bench.core.lists import listed
from bench.core.settings import validate
from bench.core.workspace import Workspace
from bench.data.camera import Camera
from bench.data.images import depth_bits
from bench.data.poses import Convention
from bench.data.readers.folders import FoldersReader, Recording, RecordingFiles
from bench.data.recording.class_lists import Entry, parse_classes, read_class_list
from bench.data.recording.discovery import discover, known_camera
from bench.data.recording.labelling import describe_labels
from bench.data.splits import FEW_MASKS
from bench.data.target import Target
from bench.store.cache import Cache
from bench.store.files import write_atomically

CLASS_FILES = ("labelmap.txt", "classes.*", "class_names.txt", "labels.txt")
HEADING = "# Written by `bench data add`. Edit it freely, and then run `bench data check`.\n"

# Given the readings that the data cannot tell apart, it returns the place of the right one.
Choose = Callable[[list[str]], int]


@dataclass(frozen=True, kw_only=True)
class Hints:
    """What the user says of the recording. Whatever is None or empty is worked out."""

    fov: float | None = None
    intrinsics: str | Sequence[float] = ()
    classes: str | Path | Sequence[str] = ()
    void: str | int | Sequence[str | int] = ()
    first_id: int | None = None
    patterns: dict[str, str] = field(default_factory=dict)  # images, masks, depth, poses
    convention: dict[str, str] = field(default_factory=dict)
    depth_scale: float | None = None


def add_dataset(
    name: str, folder: Path, hints: Hints, workspace: Workspace, cache: Cache, *, replace: bool, choose: Choose | None
) -> Path:
    path, root = workspace.root / "datasets" / f"{name}.toml", folder.expanduser().resolve()
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise BenchError(f"'{name}' cannot name a dataset. Use up to 64 letters, digits, dots, dashes and underscores.")
    if name in entries("datasets", workspace) and not replace:
        raise BenchError(f"There is a card named '{name}' already. Choose another name, or give --replace.")
    if not root.is_dir():
        raise BenchError(f"{folder} is not a folder. Give the one that holds the recording, unpacked.")

    def files_with(options: dict[str, Any]) -> RecordingFiles:
        return RecordingFiles(root, validate(Recording, options, source="Bad option"))

    patterns = discover(root, hints.patterns)
    where = root.relative_to(workspace.root) if root.is_relative_to(workspace.root) else root
    options: dict[str, Any] = {"folder": where.as_posix(), **patterns}
    files = files_with(options)
    labels = describe_labels(
        files, _classes(hints.classes, root, patterns, workspace), list(map(str, listed(hints.void))), hints.first_id
    )
    options |= labels.pop("options")
    if "depth" in patterns and "poses" in patterns:
        options |= _camera(hints, root, patterns) | {"depth_bits": depth_bits(next(filter(None, files.depths)))}
        options |= _geometry(files_with(options), hints, choose, cache)
    elif lone := patterns.keys() & {"depth", "poses"}:
        missing = ({"depth", "poses"} - lone).pop()
        cache.reporter.note(f"Found {lone.pop()} but no {missing}, so it has no geometry. If it has, give --{missing}.")

    fully_but_barely = all(files.masks) and len(files.masks) <= FEW_MASKS
    values = {"reader": "folders", "default_split": "rotate" if fully_but_barely else "", "options": options, **labels}
    card = validate(Card, values, source=f"The classes of {folder}")
    _check_masks(name, card, workspace, cache)
    tables = {key: {str(label): text for label, text in labels[key].items()} for key in ("classes", "colours")}
    written = {key: value for key, value in (values | tables).items() if value}
    write_atomically(path, (HEADING + tomli_w.dumps(written, indent=2)).encode())
    return path


def _classes(
    given: str | Path | Sequence[str], root: Path, patterns: dict[str, str], workspace: Workspace
) -> list[Entry]:
    """From a file, another card, or names with commas."""
    if not given:
        beside_masks = (root / patterns.get("masks", "*")).parent.parent
        found = [
            path
            for folder in (root, beside_masks)
            if "masks" in patterns or folder == root
            for pattern in CLASS_FILES
            for path in sorted(folder.glob(pattern))
            if path.is_relative_to(root)
        ]
        return read_class_list(found[0]) if found else []
    if isinstance(given, str | Path):
        if str(given) in entries("datasets", workspace):
            card = load_card(str(given), workspace)
            named = card.classes | dict.fromkeys(card.void, "void")
            return [Entry(name, label, card.colours.get(label)) for label, name in named.items()]
        if isinstance(given, Path) or not re.search("[,=]", given) or (len(given) < 256 and Path(given).exists()):
            return read_class_list(Path(given).expanduser())
    return parse_classes(listed(given))


def _camera(hints: Hints, root: Path, patterns: dict[str, str]) -> dict[str, Any]:
    if hints.fov and hints.intrinsics:
        raise BenchError("Give either --fov or --intrinsics, not both.")
    if hints.intrinsics:
        lens = validate(Camera, {"intrinsics": listed(hints.intrinsics)}, source="Bad --intrinsics")
        return lens.model_dump(mode="json", include={"intrinsics"})
    if camera := known_camera(root, patterns) if hints.fov is None else {"horizontal_fov": hints.fov}:
        return camera
    raise BenchError(
        f"{root} has depth and poses, but no file of intrinsics. Give the horizontal field of view with --fov DEGREES, "
        "or --intrinsics FX,FY,CX,CY."
    )


def _geometry(files: RecordingFiles, hints: Hints, choose: Choose | None, cache: Cache) -> dict[str, Any]:
    from bench.data.recording.conventions import plausible_readings

    validate(Convention, hints.convention, source="Bad option")
    if hints.depth_scale is not None and not hints.depth_scale > 0:
        raise BenchError("--depth-scale is the stored value of one metre, such as 1000.")
    readings = plausible_readings(files, hints.convention, hints.depth_scale)
    options = [reading.options(files.poses.has_quaternions) for reading in readings]
    described = [
        " ".join(f"--{key} {value}" for key, value in each["pose"].items())
        + f" --depth-scale {reading.units:g} ({reading.agreement:.0%} of points agree)"
        for reading, each in zip(readings, options, strict=True)
    ]
    if len(readings) > 1 and choose is None:
        raise BenchError(
            f"The motion in {files.root} does not show what its poses and depth mean. Give the options that are "
            f"right: {'; or '.join(described[:6])}."
        )
    chosen = choose(described) if choose and len(readings) > 1 else 0
    cache.reporter.note(f"Geometry: {described[chosen]}.")
    return options[chosen]


def _check_masks(name: str, card: Card, workspace: Workspace, cache: Cache) -> None:
    """So that no card is written for masks that a run would refuse."""
    target = Target(FoldersReader(name, card, workspace), "", cache)
    labelled = len(target.annotated) if any(target.files.masks) and target.class_pixels.size else 0
    void = ", ".join(map(str, card.void)) or "none"
    cache.reporter.note(f"{len(target)} images, {labelled} with labels; {len(card.classes)} classes; void ids: {void}.")
