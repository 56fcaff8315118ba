"""The Felzenszwalb regions of a target's frames, found once and shared by the methods that use them."""

import numpy as np
from numpy.typing import NDArray

from bench.geometry.regions import felzenszwalb_regions
from bench.methods.context import MethodContext
from bench.methods.descriptions.regions import UsesRegions
from bench.store.keys import bytes_key

# Raise it whenever the same image would give other regions, and with it the version of every method that uses them.
VERSION = 1


def find_regions(method: UsesRegions, context: MethodContext) -> NDArray[np.int16]:
    """(N, H, W) region ids. Whole frames are segmented, so that two crops of one frame share their ids."""
    assert context.frames is not None
    images = context.frames.images
    return context.cache.rows(
        "regions",
        (VERSION, images.shape[1:], *method.felzenszwalb.values()),
        [bytes_key(image.tobytes()) for image in images],
        lambda frame: felzenszwalb_regions(images[frame], **method.felzenszwalb),
        "Finding regions",
    )
