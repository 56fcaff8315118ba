"""Score a model on a target's test or validation frames."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from bench.core.prefetch import prefetched
from bench.data.crops import network_input
from bench.data.images import open_colour
from bench.data.target import Target
from bench.evaluation.metrics import count_pixels, summarise
from bench.evaluation.segmenter import Prepared, Segmenter
from bench.models.bilinear import upsample
from bench.store.cache import SHARD_ROWS, Cache
from bench.store.files import Arrays
from bench.store.keys import bytes_key, content_key

VALIDATION_BATCH = 8


def count_test_pixels(segmenter: Segmenter, target: Target, test: Sequence[int], cache: Cache) -> NDArray[np.int64]:
    """The (frames, 3, classes) counts of `count_pixels`, from the original files."""
    classes, indices = len(target.card.classes), class_indices(segmenter, target)

    def read(frame: int) -> Prepared:
        return segmenter.prepare(open_colour(target.files.images[frame]))

    def count(frames: Sequence[int]) -> Arrays:
        both = zip(prefetched(target.mask, frames), segmenter.predict_all(prefetched(read, frames)), strict=True)
        return {"counts": np.stack([count_pixels(truth, indices[ids], classes) for truth, ids in both])}

    # A GPU does not retrain bit for bit, so counts kept from an interrupted run must belong to these very weights.
    weights = bytes_key(next(segmenter.classifier.parameters()).numpy(force=True).tobytes())
    counts = []
    with cache.reporter.task("Scoring", len(test)) as advance:
        for start in range(0, len(test), SHARD_ROWS):
            frames = test[start : start + SHARD_ROWS]
            key = content_key(weights, target.fingerprint, frames)
            counts.append(cache.arrays("counts", key, partial(count, frames))["counts"])
            advance(len(frames))
    return np.concatenate(counts)


def class_indices(segmenter: Segmenter, target: Target) -> NDArray[np.int16]:
    """By the model's label id, the target's class of that name. One past its last class if it has none."""
    names = target.card.class_names
    places = {name.casefold(): place for place, name in enumerate(names)}
    places |= {name: place for place, name in enumerate(names)}
    indices = np.zeros(max(label for label, _ in segmenter.classes) + 1, np.int16)
    for label, name in segmenter.classes:
        indices[label] = places.get(name, places.get(name.casefold(), len(names)))
    return indices


def validation_score(segmenter: Segmenter, target: Target, frames: Sequence[int]) -> Callable[[], float]:
    """A function that gives the mIoU on `frames` now. It runs often, so it works in batches at the working size."""
    labels, names = target.labels(frames, segmenter.size), target.card.class_names
    images = target.images(segmenter.size, frames)
    class_index = class_indices(segmenter, target)[[label for label, _ in segmenter.classes]]

    @torch.no_grad()
    def score() -> float:
        outputs = []
        for batch in torch.from_numpy(images).split(VALIDATION_BATCH):
            logits = segmenter(network_input(batch.to(segmenter.network.mean.device)))
            outputs.append(upsample(logits, *labels.shape[1:]).argmax(3).short().numpy(force=True))
        return summarise(count_pixels(labels, class_index[np.concatenate(outputs)], len(names))[None], names).miou

    return score
