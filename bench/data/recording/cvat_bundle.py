"""Masks as CVAT's "Segmentation mask 1.1", with the labels to create its task from."""

import io
import json
import re
import zipfile
from collections.abc import Iterable, Sequence
from itertools import chain, count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.data.images import encode_image
from bench.data.palette import colour_of
from bench.data.recording.labelling import BACKGROUND, VOID_NAMES
from bench.store.files import write_atomically

BUNDLE_FILES = ("masks.zip", "labels.json")


def write_bundle(folder: Path, classes: Sequence[str], masks: Iterable[tuple[Path, NDArray[np.int16] | None]]) -> None:
    """Each mask holds places in `classes`, or void, or is None for a frame to start from nothing."""
    # A colon or a line break would end the name in labelmap.txt. Void comes last, where its index -1 finds it.
    names = [*(re.sub(r"[:\s]+", " ", name).strip("# ") for name in classes), VOID_NAMES[0]]
    colours: dict[str, tuple[int, ...]] = {BACKGROUND: (0, 0, 0)}
    for place, name in enumerate(names):
        # Among thousands of classes, two may round to one colour.
        spare = (tuple(number.to_bytes(3)) for number in count(1))
        colours.setdefault(
            name, next(each for each in chain([colour_of(place)], spare) if each not in colours.values())
        )
    table = np.array([colours[name] for name in names], np.uint8)

    packed, stems = io.BytesIO(), []
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("labelmap.txt", "".join("{}:{},{},{}::\n".format(name, *colours[name]) for name in colours))
        for image, labels in masks:
            stems.append(image.with_suffix("").as_posix())
            if labels is not None:
                encoded = encode_image(Image.fromarray(table[labels]), "PNG")
                for kind in ("SegmentationClass", "SegmentationObject"):
                    archive.writestr(f"{kind}/{stems[-1]}.png", encoded)
        archive.writestr("ImageSets/Segmentation/default.txt", "".join(f"{stem}\n" for stem in stems))
    labels_of_task = [
        {"name": name, "color": f"#{bytes(colour).hex()}", "attributes": []} for name, colour in colours.items()
    ]
    write_atomically(folder / BUNDLE_FILES[0], packed.getvalue())
    write_atomically(folder / BUNDLE_FILES[1], json.dumps(labels_of_task, indent=1).encode())
