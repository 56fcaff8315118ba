"""What RegConsist works out once per scene: view pairs and regions."""

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import BenchError
from bench.data.frames import Geometry
from bench.geometry.overlap import contradiction_share, covisible_counts, overlap_iou, select_pairs
from bench.geometry.regions import label_regions
from bench.geometry.reprojection import Views
from bench.methods.context import MethodContext
from bench.methods.descriptions.regconsist import RegConsist
from bench.methods.regconsist.objective import RegConsistObjective
from bench.methods.regions import find_regions

# Every view is compared with every other.
MAX_FRAMES = 10_000
# Right geometry scores about 0.01, from a real Kinect too. Wrong axes, units or field of view score 0.2 to 0.8, and
# still leave some pairs to train on.
MAX_CONTRADICTION = 0.15
LEAST_CHECK_TOLERANCE = 0.05


def build_objective(method: RegConsist, context: MethodContext) -> RegConsistObjective:
    frames = context.frames
    assert frames is not None and frames.geometry is not None
    pairs = _view_pairs(method, frames.geometry, context)
    if context.true_labels is None:
        regions = find_regions(method, context)
    else:
        regions = np.stack([label_regions(labels) for labels in context.true_labels])
    return RegConsistObjective(method, context.network, context.settings, frames, pairs, regions)


def _view_pairs(method: RegConsist, geometry: Geometry, context: MethodContext) -> Tensor:
    frames = len(geometry.depth)
    if frames > MAX_FRAMES:
        raise BenchError(f"RegConsist pairs at most {MAX_FRAMES} frames, and there are {frames}. Keep every n-th one.")
    arrays = (geometry.depth, geometry.poses, geometry.intrinsics)
    views = Views(*(torch.from_numpy(array).to(context.device) for array in arrays))
    if (share := contradiction_share(views, max(method.depth_tolerance, LEAST_CHECK_TOLERANCE))) > MAX_CONTRADICTION:
        raise BenchError(
            f"Depth and poses contradict each other: {share:.0%} of the points that two views should share hang in "
            "empty space. Check that poses are camera-to-world with OpenCV axes and in the frames' order, and the "
            "card's depth units and field of view. For very noisy depth, raise regconsist.depth_tolerance."
        )
    counts = context.cache.rows(
        "overlap",
        (method.version, geometry.fingerprint, geometry.depth.shape, method.depth_tolerance),
        list(range(frames)),
        lambda frame: covisible_counts(views, frame, method.depth_tolerance).short().numpy(force=True),
        "Measuring view overlap",
        threads=False,
    )
    iou = overlap_iou(torch.from_numpy(counts)).fill_diagonal_(0)
    pairs = select_pairs(iou, method.view_iou_min, method.view_iou_max)
    if not len(pairs):
        raise BenchError(
            f"No two of the {frames} views overlap with an IoU between {method.view_iou_min} and "
            f"{method.view_iou_max} (the largest is {iou.max():.2f}). Check the depth and poses, record views "
            "closer together, or widen regconsist.view_iou_min and regconsist.view_iou_max."
        )
    lost = int(np.isnan(geometry.poses).any(axis=(1, 2)).sum())
    context.cache.reporter.note(
        f"{len(pairs) // 2} view pairs cover {len(pairs.unique())} of {frames} frames."
        + (f" Frames left out for a pose that is not finite: {lost}." if lost else "")
    )
    return pairs
