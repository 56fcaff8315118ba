"""Score a fine-tuned model on a target's test frames."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bench.data.images import open_colour
from bench.data.target import Target
from bench.evaluation.metrics import count_pixels
from bench.evaluation.segmenter import Segmenter
from bench.store.cache import Cache
from bench.store.keys import bytes_key


def count_test_pixels(segmenter: Segmenter, target: Target, test: Sequence[int], cache: Cache) -> NDArray[np.int64]:
    """The (frames, 3, classes) counts of `count_pixels`, from the original files."""
    class_ids = np.array(target.card.class_ids)

    def count(row: int) -> NDArray[np.int64]:
        predicted_ids = segmenter.predict(open_colour(target.files.images[test[row]]))
        return count_pixels(target.mask(test[row]), np.searchsorted(class_ids, predicted_ids), len(class_ids))

    # A GPU does not retrain bit for bit, so counts kept from an interrupted run must belong to these very weights.
    weights = bytes_key(segmenter.classifier.weight.numpy(force=True).tobytes())
    return cache.rows("counts", weights, test, count, "Scoring", threads=False)
