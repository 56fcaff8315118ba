"""Scores from pixel counts, summed in int64 over the whole test set at the masks' own size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.data.frames import VOID
from bench.store.record import Metrics

COUNT_NAMES = ("correct", "true", "predicted")


def count_pixels(truth: NDArray[Any], predicted: NDArray[Any], classes: int) -> NDArray[np.int64]:
    """The (3, classes) diagonal, row sums and column sums of one frame's confusion matrix, void left out.

    The prediction `classes` stands for any that is no class of these.
    """
    scored = truth != VOID
    truth, predicted = truth[scored], predicted[scored]
    groups = (truth[truth == predicted], truth, predicted)
    return np.stack([np.bincount(labels, minlength=classes)[:classes] for labels in groups], dtype=np.int64)


def summarise(counts: NDArray[np.int64], class_names: Sequence[str]) -> Metrics:
    """Score (frames, 3, classes) `counts`. Means run over the classes that the test masks contain."""
    totals = counts.sum(0)
    correct, true, _ = totals
    present, iou = true > 0, _iou(totals)
    return Metrics(
        miou=iou[present].mean(),
        pixel_accuracy=100 * correct.sum() / true.sum(),
        mean_accuracy=100 * (correct[present] / true[present]).mean(),
        per_class_iou={name: iou[index] if present[index] else None for index, name in enumerate(class_names)},
    )


def miou_as_frames_leave(counts: NDArray[np.int64]) -> tuple[float, ...]:
    """Entry k is the mIoU without the first k frames. It ends where only void is left."""
    totals = counts[::-1].cumsum(0)[::-1]
    present = (totals[:, 1] > 0).sum(1)
    return tuple((_iou(totals).sum(1)[present > 0] / present[present > 0]).round(3).tolist())


def _iou(totals: NDArray[np.int64]) -> NDArray[np.float64]:
    """Percent, from (..., 3, classes) counts. An absent class gets 0."""
    correct, true, predicted = np.moveaxis(totals, -2, 0)
    return np.asarray(100 * correct / np.maximum(true + predicted - correct, 1))
