"""Work out a recording's classes, void ids and colours from its masks and the user's class list."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import BenchError, unknown_name
from bench.core.workspace import allocated_cores
from bench.data.images import read_colour_mask, read_mask
from bench.data.readers.folders import RecordingFiles
from bench.data.recording.class_lists import Entry
from bench.data.recording.drawings import UNCOVERED, class_name

VOID_NAMES = ("void", "unlabeled", "unlabelled", "ignore", "__ignore__", "undefined")
BACKGROUND = "background"
# What masks commonly hold for "no class".
USUAL_VOID = (0, 255)
NO_VOID = "none"


def describe_labels(
    files: RecordingFiles, entries: list[Entry], void: Sequence[str], first_id: int | None
) -> dict[str, Any]:
    """The card's `classes`, `void` and `colours`, and the reader's `options`. `void` has ids or names."""
    masks = list(filter(None, files.masks))
    options: dict[str, Any] = {}
    present: set[int] = set()
    if files.drawings is not None or not masks:
        entries = _of_shapes(files, entries)
    elif entries and all(entry.colour for entry in entries) and _hold_colours(masks, entries):
        entries = [entry._replace(label=place) if entry.label is None else entry for place, entry in enumerate(entries)]
        options = next(({"blank_id": entry.label} for entry in entries if entry.name == BACKGROUND), {})
    else:
        with ThreadPoolExecutor(allocated_cores()) as pool:
            present = set().union(*pool.map(lambda mask: np.unique(read_mask(mask)).tolist(), masks))
        entries = [entry._replace(colour=None) for entry in _of_ids(entries, present, void, first_id, masks[0])]

    names = {entry.label: entry.name for entry in entries if entry.label is not None and entry.label >= 0}
    by_name = {class_name(name): label for label, name in names.items()}
    for word in void:
        if not word.isdecimal() and word != NO_VOID and class_name(word) not in by_name:
            raise unknown_name("class for --void", word, by_name)
    void_ids = {int(word) if word.isdecimal() else by_name[class_name(word)] for word in void if word != NO_VOID}
    if NO_VOID not in void:
        void_ids |= {label for name, label in by_name.items() if name in VOID_NAMES}
        void_ids |= present.intersection(USUAL_VOID) - names.keys()
    if files.drawings is not None:
        options = {"void_labels": [names[label] for label in sorted(void_ids & names.keys())]}
    classes = {label: name for label, name in sorted(names.items()) if label not in void_ids}
    # In a black and white mask 255 is the object, and the usual rule would take it for void.
    binary = present == set(USUAL_VOID) and not present <= classes.keys()
    if binary or (present and not present & classes.keys()):
        raise BenchError(
            f"Masks such as {masks[0]} hold only {', '.join(map(str, sorted(present)[:6]))}, which leaves no two "
            "classes to tell apart. Name the ids that they hold, as in --classes 0=floor,255=obstacle."
        )
    return {
        "void": sorted(void_ids),
        "classes": _distinct(classes),
        "colours": {entry.label: entry.colour for entry in entries if entry.colour and entry.label in names},
        "options": options,
    }


def _of_shapes(files: RecordingFiles, entries: list[Entry]) -> list[Entry]:
    """One table for all files. Pixels that no shape covers are the background."""
    if files.drawings is None:
        return [entry._replace(label=place) if entry.label is None else entry for place, entry in enumerate(entries, 1)]
    drawn = sorted({figure.label for drawing in filter(None, files.drawings) for figure in drawing.figures})
    names = dict.fromkeys(class_name(entry.name) for entry in entries) or dict.fromkeys(drawn)
    others = [name for name in names if name.strip("_") != BACKGROUND]
    return [Entry(BACKGROUND, UNCOVERED), *(Entry(name, label) for label, name in enumerate(others, UNCOVERED + 1))]


def _hold_colours(masks: list[Path], entries: list[Entry]) -> bool:
    """A list may give colours for display only, beside masks of ids."""
    listed = {int(entry.colour[1:], 16) for entry in entries if entry.colour}
    sampled = masks[:: max(1, len(masks) // 8)]
    try:
        for mask in sampled:
            read_mask(mask)
    except BenchError:
        return True
    return all(listed.issuperset(np.unique(read_colour_mask(mask)).tolist()) for mask in sampled)


def _of_ids(
    entries: list[Entry], present: set[int], void: Sequence[str], first_id: int | None, mask: Path
) -> list[Entry]:
    if not entries:
        if (unclear := sorted(present.intersection(USUAL_VOID))) and not void:
            raise BenchError(
                f"Masks such as {mask} hold {unclear[0]}, which may be a class or mean unlabelled. "
                f"Give --classes, or --void {unclear[0]}, or --void {NO_VOID}."
            )
        return [Entry(f"class {label}", label) for label in sorted(present)]
    if entries[0].label is not None:
        return entries
    if first_id is None:
        last = max(present - {255} - {int(word) for word in void if word.isdecimal()}, default=0)
        if class_name(entries[0].name).strip("_") in (*VOID_NAMES, BACKGROUND):
            first_id = 0
        elif "0" in void or last == len(entries):
            first_id = 1
        else:
            raise BenchError(
                f"The class list has no ids, and the masks leave open whether '{entries[0].name}' is 0 or 1. "
                "Give --first-id 0, or --first-id 1 if 0 means unlabelled."
            )
    # LabelMe's lists start with __ignore__, which is -1.
    skipped = int(entries[0].name == "__ignore__")
    return [entry._replace(label=label) for label, entry in enumerate(entries, first_id - skipped)]


def _distinct(classes: dict[int, str]) -> dict[int, str]:
    names = list(classes.values())
    return {label: name if names.count(name) == 1 else f"{name} {label}" for label, name in classes.items()}
