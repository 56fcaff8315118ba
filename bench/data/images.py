"""Decode one colour image, depth map or mask. All three are turned upright by their own EXIF tag."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from bench.core.errors import BenchError
from bench.core.settings import STRIDE

# Raise it whenever the same files would decode to other arrays.
DECODING_VERSION = 1
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
MAX_PIXELS = 64_000_000
MAX_ASPECT_RATIO = 16
WIDE_MODES = ("I", "I;16", "I;16B", "I;16L")

Shape = tuple[int, int]


def working_shape(shape: Shape, size: int) -> Shape:
    """The (height, width) the network sees: the shorter side is `size`, the other the nearest stride multiple."""
    height, width = (round(side * size / min(shape) / STRIDE) * STRIDE for side in shape)
    return height, width


def list_images(folder: Path) -> list[Path]:
    """The image files directly in `folder`, sorted, without hidden ones; none if there is no such folder."""
    return sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES)


def shape_of(image: Image.Image) -> Shape:
    return image.height, image.width


def open_colour(path: Path) -> Image.Image:
    image = _decode(path)
    if image.mode in (*WIDE_MODES, "F"):
        raise BenchError(f"{path} has one channel of more than 8 bits, like a depth map. Give an 8-bit colour image.")
    return image.convert("RGB")


def resize_colour(image: Image.Image, shape: Shape) -> NDArray[np.uint8]:
    return np.array(image.resize(shape[::-1], Image.Resampling.BILINEAR))


def read_depth(path: Path) -> NDArray[Any]:
    """The (H, W) values as stored."""
    image = _decode(path)
    if image.mode not in WIDE_MODES:
        raise BenchError(f"{path} is not a 16-bit depth map (its mode is {image.mode}). Export depth as 16-bit PNG.")
    return np.asarray(image)


def read_mask(path: Path) -> NDArray[Any]:
    """The (H, W) ids as stored: grey values or palette indices."""
    image = _decode(path)
    if image.format in ("JPEG", "MPO"):
        raise BenchError(f"{path} is a JPEG, whose compression changes label ids. Export the masks again as PNG.")
    if image.mode not in ("L", "P", *WIDE_MODES):
        raise BenchError(f"{path} has mode {image.mode}, not one channel of label ids. Save it as a grey PNG of ids.")
    return np.asarray(image)


def resize_nearest(values: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """Take the value under each new pixel's centre."""
    rows, columns = ((2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip(shape, values.shape, strict=True))
    return np.asarray(values[np.ix_(rows, columns)])


def _decode(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_ASPECT_RATIO * min(image.size):
                raise BenchError(
                    f"{path} is {image.width} x {image.height}. The limits are {MAX_PIXELS // 10**6} megapixels "
                    f"and sides of {MAX_ASPECT_RATIO} to 1; resize or crop it."
                )
            ImageOps.exif_transpose(image, in_place=True)
            return image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise BenchError(f"Cannot read the image {path}: {error}. Copy or export the file again.") from None
