"""What RegConsist works out once per scene: view pairs and regions."""

import numpy as np
from torch import Tensor

from bench.core.errors import BenchError
from bench.data.consistency import CheckedViews
from bench.geometry.overlap import select_pairs
from bench.geometry.regions import label_regions
from bench.methods.context import MethodContext
from bench.methods.descriptions.regconsist import RegConsist
from bench.methods.regconsist.objective import RegConsistObjective
from bench.methods.regions import find_regions


def build_objective(method: RegConsist, context: MethodContext) -> RegConsistObjective:
    frames = context.frames
    assert frames is not None and frames.geometry is not None
    pairs = _view_pairs(method, CheckedViews(frames.geometry, context.device, context.cache, method.depth_tolerance))
    if context.true_labels is None:
        regions = find_regions(method, context)
    else:
        regions = np.stack([label_regions(labels) for labels in context.true_labels])
    return RegConsistObjective(method, context.network, context.settings, frames, pairs, regions)


def _view_pairs(method: RegConsist, checked: CheckedViews) -> Tensor:
    checked.require_consistent()
    frames, (candidates, iou) = len(checked.geometry.poses), checked.overlaps()
    pairs = select_pairs(candidates, iou, method.view_iou_min, method.view_iou_max)
    if not len(pairs):
        raise BenchError(
            f"No two of the {frames} views overlap with an IoU between {method.view_iou_min} and "
            f"{method.view_iou_max} (the largest is {iou.numpy().max(initial=0):.2f}). Check the depth and poses, "
            "record views closer together, or widen regconsist.view_iou_min and regconsist.view_iou_max."
        )
    note = f"{len(pairs) // 2} view pairs cover {len(pairs.unique())} of {frames} frames. {checked.left_out()}"
    checked.cache.reporter.note(note.strip())
    return pairs
