"""Datasets that keep each part's images in one folder and its masks in another: ADE20K, CamVid, Cityscapes and GTA5."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from bench.core.errors import BenchError
from bench.data.files import SceneFiles
from bench.data.images import IMAGE_SUFFIXES, stored_shape
from bench.data.labels import LabelTable
from bench.data.matlab import read_mat
from bench.data.readers.base import Availability, Reader
from bench.data.samples import MaskSamples, Samples
from bench.store.cache import Cache


class PairedFoldersReader(Reader):
    # Each part's patterns for images and for masks. The first part is the one that a source trains on.
    parts: ClassVar[dict[str, tuple[str, str]]]
    # What ends a stem without being part of the frame's name.
    endings: ClassVar[tuple[str, str]] = ("", "")
    mixed_sizes: ClassVar[bool] = False
    skip_misfits: ClassVar[bool] = False

    def availability(self) -> Availability:
        return self.judge(len(self._list(next(iter(self.parts.values()))[0])))

    def samples(self, scene: str, cache: Cache, *, frames: int, size: int) -> Samples:
        samples = MaskSamples(self._pairs_by_part(first_only=True)[0], LabelTable(self.name, self.card))
        samples.skip_misfits = self.skip_misfits
        return samples

    def open(self, scene: str, cache: Cache) -> SceneFiles:
        self.refuse_scene(scene)
        pairs: list[tuple[Path, Path]] = []
        parts = {}
        for part, found in zip(self.parts, self._pairs_by_part(first_only=False), strict=True):
            parts[part] = range(len(pairs), len(pairs) + len(found))
            pairs += found
        images, masks = map(list, zip(*pairs, strict=True))
        return SceneFiles(
            scene="", root=self.folder, images=images, masks=masks, parts=parts, mixed_sizes=self.mixed_sizes
        )

    def _pairs_by_part(self, *, first_only: bool) -> list[list[tuple[Path, Path]]]:
        patterns = list(self.parts.values())[: 1 if first_only else None]
        found = [self._pairs(*each) for each in patterns]
        if not found[0]:
            raise self.absent(f"image in {patterns[0][0].partition('/*')[0]}")
        return found

    def _pairs(self, image_pattern: str, mask_pattern: str) -> list[tuple[Path, Path]]:
        images = self._list(image_pattern)
        masks = {mask.stem.removesuffix(self.endings[1]): mask for mask in self._list(mask_pattern)}
        names = [image.stem.removesuffix(self.endings[0]) for image in images]
        if lacking := [name for name in names if name not in masks]:
            root = self.find(mask_pattern) or self.find(image_pattern) or self.folder
            folder = root / mask_pattern.partition("/*")[0]
            raise BenchError(
                f"{folder / lacking[0]}{self.endings[1]}.png is missing ({len(lacking)} of {len(images)} masks are). "
                "Unpack the labels beside the images."
            )
        return [(image, masks[name]) for image, name in zip(images, names, strict=True)]

    def _list(self, pattern: str) -> list[Path]:
        paths = root.glob(pattern) if (root := self.find(pattern)) else ()
        return sorted(path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith("."))


class Ade20kReader(PairedFoldersReader):
    """ADEChallengeData2016."""

    parts: ClassVar = {part: (f"images/{part}/*", f"annotations/{part}/*") for part in ("training", "validation")}
    mixed_sizes = True


class CamVidReader(PairedFoldersReader):
    """The copy in 11 classes that was published with SegNet."""

    parts: ClassVar = {part: (f"{part}/*", f"{part}annot/*") for part in ("train", "val", "test")}


class CityscapesReader(PairedFoldersReader):
    """The masks of its test part mark only the car and the border, so that part is not read."""

    parts: ClassVar = {
        part: (f"leftImg8bit/{part}/*/*", f"gtFine/{part}/*/*_gtFine_labelIds.*") for part in ("train", "val")
    }
    endings = ("_leftImg8bit", "_gtFine_labelIds")


class Gta5Reader(PairedFoldersReader):
    """Playing for Data. About 60 of its published masks are not the size of their image."""

    parts: ClassVar = {"all": ("images/*", "labels/*")}
    mixed_sizes = True
    skip_misfits = True

    def open(self, scene: str, cache: Cache) -> SceneFiles:
        files = super().open(scene, cache)
        masks = [
            mask if mask and stored_shape(mask) == stored_shape(image) else None
            for image, mask in zip(files.images, files.masks, strict=True)
        ]
        if misfits := masks.count(None):
            cache.reporter.note(f"Masks of {self.name} left out for not being the size of their image: {misfits}.")
        parts = {}
        if root := self.find("split.mat"):
            frames = {int(image.stem): frame for frame, image in enumerate(files.images) if image.stem.isdecimal()}
            for part in ("train", "val", "test"):
                numbers = read_mat(root / "split.mat", f"{part}Ids").ravel().tolist()
                parts[part] = [frames[number] for number in numbers if number in frames]
        return replace(files, masks=masks, parts=parts)
