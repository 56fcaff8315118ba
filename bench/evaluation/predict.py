"""Write a fine-tuned model's masks for image files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from bench.core.errors import BenchError
from bench.core.prefetch import prefetched
from bench.core.progress import Reporter
from bench.core.workspace import DISTRIBUTION
from bench.data.images import IMAGE_SUFFIXES, encode_image, list_images, open_colour
from bench.data.palette import overlay
from bench.evaluation.segmenter import Segmenter
from bench.store.files import write_atomically


def plan_masks(inputs: Sequence[Path], out: Path, *, overlays: bool) -> dict[Path, Path]:
    """Map each mask to write to its image. Refuses to overwrite anything but an earlier prediction."""
    images: dict[str, Path] = {}
    for image in (image for given in inputs for image in images_in(given)):
        # Some file systems ignore case.
        other = images.setdefault(image.stem.casefold(), image)
        if not other.samefile(image):
            raise BenchError(f"{other} and {image} would both become {image.stem}.png. Predict them separately.")
    masks = {out / f"{image.stem}.png": image for image in images.values()}
    for mask in [*masks, *map(_overlay_path, masks if overlays else ())]:
        if mask.exists() and not _is_prediction(mask):
            raise BenchError(f"{mask} exists and is not an earlier prediction. Choose another folder for --out.")
    return masks


def write_masks(segmenter: Segmenter, masks: dict[Path, Path], reporter: Reporter, *, overlays: bool) -> None:
    """Threads decode the next images and write the last masks while the model runs. Only a few are held at once."""
    depth = np.uint8 if max(label for label, _ in segmenter.classes) < 256 else np.uint16
    stamp = PngInfo()
    stamp.add_text("Software", DISTRIBUTION)

    def write(made: tuple[Path, NDArray[np.uint16]]) -> None:
        mask, ids = made
        write_atomically(mask, encode_image(Image.fromarray(ids.astype(depth)), "PNG", pnginfo=stamp))
        if overlays:
            blended = overlay(open_colour(masks[mask]), ids)
            write_atomically(_overlay_path(mask), encode_image(blended, "JPEG", quality=90, comment=DISTRIBUTION))

    prepared = prefetched(lambda path: segmenter.prepare(open_colour(path)), masks.values())
    with reporter.task("Predicting", len(masks)) as advance:
        for _ in prefetched(write, zip(masks, segmenter.predict_all(prepared), strict=True)):
            advance(1)


def _overlay_path(mask: Path) -> Path:
    return mask.parent / "overlays" / f"{mask.stem}.jpg"


def images_in(given: Path) -> list[Path]:
    if given.is_file():
        return [given]
    if not given.is_dir():
        raise BenchError(f"{given} does not exist. Give image files, or folders that hold them.")
    found = list_images(given)
    if not found:
        raise BenchError(
            f"{given} holds no images ({', '.join(IMAGE_SUFFIXES)}). Give the folder they lie in directly."
        )
    return found


def _is_prediction(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return bool(
                image.info.get("Software") == DISTRIBUTION or image.info.get("comment") == DISTRIBUTION.encode()
            )
    except OSError:
        return False
