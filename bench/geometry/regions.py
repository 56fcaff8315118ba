"""Class-agnostic regions of one image. A region map holds ids from 0, and NO_REGION elsewhere."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.segmentation import felzenszwalb

NO_REGION = -1
# The smallest region is given in pixels of an image this large, and scaled to the image at hand. Unscaled,
# it would silently turn a small image into one region.
REFERENCE_AREA = 640 * 480


def felzenszwalb_regions(image: NDArray[np.uint8], *, scale: float, sigma: float, min_size: int) -> NDArray[np.int16]:
    """Segment an (H, W, 3) image (Felzenszwalb and Huttenlocher 2004)."""
    height, width, _ = image.shape
    smallest = max(1, round(min_size * height * width / REFERENCE_AREA))
    return np.asarray(felzenszwalb(image, scale=scale, sigma=sigma, min_size=smallest), dtype=np.int16)


def label_regions(labels: NDArray[Any]) -> NDArray[np.int16]:
    """One region per class in an (H, W) map of class indices, where negative means void."""
    present = np.unique(labels[labels >= 0])
    return np.where(labels >= 0, np.searchsorted(present, labels), NO_REGION).astype(np.int16)
