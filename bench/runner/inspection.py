"""`bench data check`: what a dataset holds, and whether its geometry is right."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from bench.core.errors import BenchError
from bench.data.consistency import CheckedViews
from bench.data.splits import Split, split_frames
from bench.data.target import Target
from bench.geometry.overlap import select_pairs
from bench.methods.descriptions.regconsist import RegConsist
from bench.models.devices import choose_device
from bench.runner.contact_sheet import write_contact_sheet

# Large enough to measure millimetres, and smaller for a very long walk.
SIZE, LONG_WALK_SIZE, LONG_WALK = 256, 96, 2000


def inspect(target: Target, sheet: Path, split_name: str | None = None) -> dict[str, Any]:
    """Raises `BenchError` for a file that a run would refuse. Geometry that is wrong throughout is under `error`."""
    size = target.size_up_to(SIZE if len(target) <= LONG_WALK else LONG_WALK_SIZE)
    target.check_images(size)
    found: dict[str, Any] = {"dataset": str(target), "frames": len(target), "labelled_frames": len(target.annotated)}
    found |= _classes(target)
    split, found["split"] = _split(target, split_name)
    checked, pairs, found["geometry"] = None, torch.zeros(0, 2, dtype=torch.long), None
    if target.has_geometry:
        checked = CheckedViews(target.geometry(range(len(target)), size), choose_device(None), target.cache)
        candidates, iou = checked.overlaps()
        pairs = select_pairs(candidates, iou, RegConsist().view_iou_min, RegConsist().view_iou_max)
        found["geometry"] = _geometry(target, checked, pairs, split)
    write_contact_sheet(sheet, target, size, checked, pairs)
    return found | {"contact_sheet": str(sheet)}


def _classes(target: Target) -> dict[str, Any]:
    if not target.annotated:
        return {"void_percent": None, "classes": []}
    pixels = target.class_pixels[target.annotated]
    counts = zip(
        target.card.class_ids,
        target.card.class_names,
        pixels.sum(0).tolist(),
        (pixels > 0).sum(0).tolist(),
        strict=True,
    )
    return {
        "void_percent": target.void_percent(target.annotated),
        "classes": [dict(zip(("id", "name", "pixels", "frames"), row, strict=True)) for row in counts],
    }


def _split(target: Target, name: str | None) -> tuple[Split | None, dict[str, Any]]:
    """That of seed 0 with the default share of labels. A dataset too small for it can still be checked."""
    try:
        split = split_frames(name, target.layout, None, None, 0)
    except BenchError as error:
        if name:
            raise
        return None, {"unusable": str(error)}
    sizes = {role: len(getattr(split, role)) for role in ("labelled", "validation", "test")}
    return split, {"name": split.name, **sizes}


def _geometry(target: Target, checked: CheckedViews, pairs: torch.Tensor, split: Split | None) -> dict[str, Any]:
    error, median = None, checked.median_error()
    try:
        checked.require_consistent()
    except BenchError as refusal:
        error = str(refusal)
    return {
        "error": error,
        "reprojection_error_mm": None if median is None else 1000 * median,
        "contradiction_percent": 100 * checked.contradiction,
        "unknown_depth_percent": 100 * float(np.mean(checked.geometry.depth[:: max(1, len(target) // 256)] == 0)),
        "bad_poses": target.frame_names(checked.bad_frames),
        "missing_poses": target.frame_names(checked.lost_frames),
        "usable_pairs": len(pairs) // 2,
        "frames_in_pairs": len(pairs.unique()),
        "test_seen_by_labelled_percent": split and 100 * checked.share_seen(split.test, split.labelled),
    }
