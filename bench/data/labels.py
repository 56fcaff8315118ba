"""From a dataset's own label ids to class indices."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.card import Card
from bench.core.errors import BenchError
from bench.data.files import SceneFiles
from bench.data.frames import VOID
from bench.data.images import read_colour_mask, read_mask
from bench.store.keys import content_key

UNKNOWN_ID = -2


class LabelTable:
    def __init__(self, name: str, card: Card) -> None:
        if not card.classes:
            raise BenchError(f"The card '{name}' lists no classes. Add a [classes] table of ids and names.")
        self.name = name
        self.classes = len(card.classes)
        extras = [sorted(table.items()) for table in (card.stored_as, card.colours) if table]
        self.key = content_key(card.class_ids, sorted(card.void), *extras)
        stored_as = card.stored_as or {label: label for label in card.classes}
        # Ids have 16 bits. The extra last entry catches anything larger.
        self._indices = np.full(2**16 + 1, UNKNOWN_ID, np.int16)
        self._indices[list(card.void)] = VOID
        self._indices[list(stored_as)] = np.searchsorted(card.class_ids, list(stored_as.values()))
        by_colour = sorted((int(colour[1:], 16), label) for label, colour in card.colours.items())
        self._colours, self._colour_ids = np.array(by_colour, np.int64).reshape(-1, 2).T

    def read(self, mask: Path) -> NDArray[np.int16]:
        """The (H, W) class indices of a mask file."""
        return self.indices(self._ids_of_colours(mask) if len(self._colours) else read_mask(mask), mask)

    def of_frame(self, files: SceneFiles, frame: int) -> NDArray[np.int16]:
        mask = files.masks[frame]
        assert mask is not None
        return self.indices(files.decoder.read(frame), mask) if files.decoder else self.read(mask)

    def index_of(self, label: int) -> int:
        return int(self._indices[label])

    def indices(self, ids: NDArray[Any], source: Path) -> NDArray[np.int16]:
        labels = self._indices.take(ids.astype(np.uint32), mode="clip")
        if (unknown := labels == UNKNOWN_ID).any():
            raise BenchError(
                f"{source} holds the id {ids[unknown][0]}, which the card '{self.name}' lists neither as a class nor "
                "as void. Add it to the card, or check that the masks hold class ids rather than instance ids."
            )
        return labels

    def _ids_of_colours(self, mask: Path) -> NDArray[np.int64]:
        colours = read_colour_mask(mask)
        places = np.searchsorted(self._colours, colours).clip(max=len(self._colours) - 1)
        if (unknown := self._colours[places] != colours).any():
            raise BenchError(
                f"{mask} holds the colour #{colours[unknown][0]:06x}, which the card '{self.name}' does not list. "
                "Add it under [colours], or export the masks without smoothing or resizing."
            )
        return np.asarray(self._colour_ids[places])


def count_classes(labels: NDArray[np.int16], classes: int) -> NDArray[np.intp]:
    """The pixels of each class index, void left out."""
    return np.bincount(labels[labels != VOID], minlength=classes)
