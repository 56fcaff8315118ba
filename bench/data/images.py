"""Decode one colour image, depth map or mask. All three are turned upright by their own EXIF tag."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from bench.core.errors import BenchError
from bench.core.settings import STRIDE

# Raise it whenever the same files would decode to other arrays.
DECODING_VERSION = 1
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
MAX_PIXELS = 64_000_000
MAX_ASPECT_RATIO = 16
WIDE_MODES = ("I", "I;16", "I;16B", "I;16L")
# EXIF orientations. The last four swap width and height.
UPRIGHT, FIRST_SIDEWAYS = 1, 5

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


def encode_image(image: Image.Image, file_format: str, **options: Any) -> bytes:
    encoded = io.BytesIO()
    image.save(encoded, file_format, **options)
    return encoded.getvalue()


def resize_colour(image: Image.Image, shape: Shape) -> NDArray[np.uint8]:
    return np.array(image.resize(shape[::-1], Image.Resampling.BILINEAR))


def stored_shape(path: Path) -> Shape:
    """That of the upright image, from its header alone."""
    with _opened(path) as image:
        return (image.width, image.height) if _orientation(image) >= FIRST_SIDEWAYS else shape_of(image)


def orientation(path: Path) -> int:
    """Its EXIF tag, from the header alone."""
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        return UPRIGHT
    with _opened(path) as image:
        return _orientation(image)


def read_depth(path: Path, bits: int = 16) -> NDArray[Any]:
    """The (H, W) values as stored: whole numbers of `bits` bits, or floats."""
    if path.suffix.lower() == ".npy":
        depth = read_array(path).squeeze()
        if depth.ndim != 2:
            raise BenchError(f"{path} has the shape {depth.shape}. Save one depth map, height by width, to a file.")
        return depth
    image = _lossless(path, "depth")
    if bits == 16 and image.mode in (*WIDE_MODES, "F"):
        return np.asarray(image)
    if bits == 8 and (grey := _grey_values(image)) is not None and grey.dtype == np.uint8:
        return grey
    raise BenchError(
        f"{path} is not a {bits}-bit depth map (its mode is {image.mode}). Export depth as 16-bit PNG, without a "
        "colour map. For 8-bit grey, set options.depth_bits in the card."
    )


def depth_bits(path: Path) -> int:
    if path.suffix.lower() == ".npy":
        return 16
    with _opened(path) as image:
        return 16 if image.mode in (*WIDE_MODES, "F") else 8


def read_array(path: Path) -> NDArray[Any]:
    try:
        # Mapping it refuses pickles, and a header that claims more than the file holds.
        array = np.load(path, mmap_mode="r", allow_pickle=False)
        if array.dtype.kind not in "iuf" or array.size > MAX_PIXELS:
            raise ValueError(f"it must hold plain numbers, and {MAX_PIXELS} at most")
        return np.array(array)
    except (OSError, ValueError, EOFError, AttributeError) as error:
        raise BenchError(f"Cannot read {path}: {error}. Save one array of numbers with numpy.save.") from None


def read_mask(path: Path) -> NDArray[Any]:
    """The (H, W) ids as stored: grey values or palette indices."""
    image = _lossless(path, "label ids")
    ids = np.asarray(image) if image.mode == "P" else _grey_values(image)
    if ids is None:
        raise BenchError(
            f"{path} has colours, not one channel of label ids. Save it as a grey PNG of ids, or give each class's "
            "colour in the class list or under [colours] in the card."
        )
    return ids


def read_colour_mask(path: Path) -> NDArray[np.int32]:
    """The (H, W) colours as 0xRRGGBB."""
    red, green, blue = (np.asarray(band, np.int32) for band in _lossless(path, "labels").convert("RGB").split())
    return red << 16 | green << 8 | blue


def resize_nearest(values: NDArray[Any], shape: Shape) -> NDArray[Any]:
    """Take the value under each new pixel's centre."""
    rows, columns = (
        (2 * np.arange(new) + 1) * old // (2 * new) for new, old in zip(shape, values.shape[:2], strict=True)
    )
    return np.asarray(values[np.ix_(rows, columns)])


def _orientation(image: Image.Image) -> int:
    # A PNG may keep its EXIF after the pixels, and asking for that would decode them.
    tagged = image.format != "PNG" or "exif" in image.info
    tag = image.getexif().get(ExifTags.Base.Orientation, UPRIGHT) if tagged else UPRIGHT
    return int(tag) if tag in range(UPRIGHT, 9) else UPRIGHT


def _grey_values(image: Image.Image) -> NDArray[Any] | None:
    """Editors save grey as three equal channels, or add an alpha channel."""
    values = np.asarray(image)
    if image.mode in ("1", "L", *WIDE_MODES):
        return values.astype(np.uint8) if image.mode == "1" else values
    if image.mode == "LA" or (image.mode in ("RGB", "RGBA") and (values[..., 1:3] == values[..., :1]).all()):
        return values[..., 0]
    return None


def _lossless(path: Path, content: str) -> Image.Image:
    image = _decode(path)
    if image.format in ("JPEG", "MPO"):
        raise BenchError(f"{path} is a JPEG, whose compression changes {content}. Export the originals again as PNG.")
    return image


def _decode(path: Path) -> Image.Image:
    with _opened(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        return image


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as image:
            if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_ASPECT_RATIO * min(image.size):
                raise BenchError(
                    f"{path} is {image.width} x {image.height}. The limits are {MAX_PIXELS // 10**6} megapixels "
                    f"and sides of {MAX_ASPECT_RATIO} to 1; resize or crop it."
                )
            yield image
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise BenchError(f"Cannot read the image {path}: {error}. Copy or export the file again.") from None
