"""Sources that keep images in one folder and masks of the same stem in another: ADE20K and GTA5."""

from pathlib import Path
from typing import ClassVar

from bench.core.errors import BenchError
from bench.data.images import list_images
from bench.data.labels import LabelTable
from bench.data.readers.base import Availability, Reader
from bench.data.samples import MaskSamples, Samples
from bench.store.cache import Cache


class PairedFoldersReader(Reader):
    image_folder: ClassVar[str]
    mask_folder: ClassVar[str]
    skip_misfits: ClassVar[bool] = False

    def availability(self) -> Availability:
        return self.judge(len(list_images(self._root() / self.image_folder)))

    def samples(self, scene: str, cache: Cache, *, frames: int, size: int) -> Samples:
        root = self._root()
        images = list_images(root / self.image_folder)
        if not images:
            raise self.absent(f"image in {self.image_folder}")
        masks = {mask.stem: mask for mask in list_images(root / self.mask_folder)}
        if lacking := [image for image in images if image.stem not in masks]:
            raise BenchError(
                f"{root / self.mask_folder / lacking[0].stem}.png is missing ({len(lacking)} of {len(images)} masks "
                "are). Unpack the labels beside the images."
            )
        samples = MaskSamples([(image, masks[image.stem]) for image in images], LabelTable(self.name, self.card))
        samples.skip_misfits = self.skip_misfits
        return samples

    def _root(self) -> Path:
        """An archive unpacks into a folder of its own, which people keep or not."""
        candidates = [self.folder, *sorted(self.folder.glob("*"))]
        return next((folder for folder in candidates if (folder / self.image_folder).is_dir()), self.folder)


class Ade20kReader(PairedFoldersReader):
    """The training split of ADEChallengeData2016."""

    image_folder = "images/training"
    mask_folder = "annotations/training"


class Gta5Reader(PairedFoldersReader):
    """Playing for Data. About 60 of its published masks are not the size of their image."""

    image_folder = "images"
    mask_folder = "labels"
    skip_misfits = True
