"""Render the demo apartment and write the README's picture: views above, their labels and depth beneath."""

import os
from colorsys import hsv_to_rgb
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image, ImageOps

from bench.scenes.classes import CLASS_NAMES, LABEL_IDS
from bench.scenes.demo import write_apartment

PICTURE = Path(__file__).resolve().parents[1] / "docs" / "demo.jpg"
SUBJECTS = ("sofa", "stove", "bed", "shelf", "bathtub")
VIEWS, SIZE, GAP = 320, 256, 4


def read(folder: Path, kind: str, index: int) -> Image.Image:
    with Image.open(folder / kind / f"{kind}_{index}.png") as image:
        return image.copy()


def best_view(shares: np.ndarray, subject: str) -> int:
    """The view that shows the subject well among many other classes. `shares` is (views, label ids)."""
    variety = np.sqrt(shares).sum(axis=1)
    return int((variety * np.minimum(shares[:, LABEL_IDS[subject]], 0.05) ** 0.5).argmax())


def column(folder: Path, index: int) -> list[Image.Image]:
    labels = read(folder, "semantic_class", index)
    colours = [hsv_to_rgb(0.618 * i % 1, 0.4 + 0.15 * (i % 3), 0.92 - 0.22 * (i % 2)) for i in range(256)]
    colours[1:4] = [(0.8, 0.8, 0.78), (0.42, 0.4, 0.4), (0.93, 0.93, 0.92)]  # wall, floor and ceiling recede
    labels.putpalette([round(255 * channel) for colour in colours for channel in colour])
    distance = np.log(np.array(read(folder, "depth", index)))
    distance = (distance - distance.min()) / np.ptp(distance)
    depth = ImageOps.colorize(Image.fromarray((255 * distance).astype(np.uint8)), "#fff2b0", "#14143c", "#b8407a")
    return [read(folder, "rgb", index), labels, depth]


def main() -> None:
    pitch = SIZE + GAP
    picture = Image.new("RGB", (len(SUBJECTS) * pitch - GAP, 3 * pitch - GAP), "white")
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_apartment(folder, 0, size=SIZE, views=VIEWS, workers=os.cpu_count() or 1)
        counts = [read(folder, "semantic_class", index).histogram()[: len(CLASS_NAMES) + 1] for index in range(VIEWS)]
        for x, subject in enumerate(SUBJECTS):
            for y, tile in enumerate(column(folder, best_view(np.array(counts) / SIZE**2, subject))):
                picture.paste(tile, (x * pitch, y * pitch))
    picture.save(PICTURE, quality=84, subsampling=0, optimize=True)
    print(f"Wrote {PICTURE} ({PICTURE.stat().st_size // 1000} KB)")


if __name__ == "__main__":
    main()
