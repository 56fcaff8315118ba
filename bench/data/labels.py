"""From a dataset's own label ids to class indices."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.catalogue import Card
from bench.core.errors import BenchError
from bench.data.frames import VOID
from bench.data.images import read_mask
from bench.store.keys import content_key

UNKNOWN_ID = -2


class LabelTable:
    def __init__(self, name: str, card: Card) -> None:
        if not card.classes:
            raise BenchError(f"The card '{name}' lists no classes. Add a [classes] table of ids and names.")
        self.name = name
        self.classes = len(card.classes)
        self.key = content_key(card.class_ids, sorted(card.void))
        # Ids have 16 bits. The extra last entry catches anything larger.
        self._indices = np.full(2**16 + 1, UNKNOWN_ID, np.int16)
        self._indices[list(card.void)] = VOID
        self._indices[card.class_ids] = np.arange(len(card.classes))

    def read(self, mask: Path) -> NDArray[np.int16]:
        """The (H, W) class indices of a mask file."""
        ids = read_mask(mask)
        labels = self._indices.take(ids.astype(np.uint32), mode="clip")
        if (unknown := labels == UNKNOWN_ID).any():
            raise BenchError(
                f"{mask} holds the id {ids[unknown][0]}, which the card '{self.name}' lists neither as a class nor "
                "as void. Add it to the card, or check that the masks hold class ids rather than instance ids."
            )
        return labels


def count_classes(labels: NDArray[np.int16], classes: int) -> NDArray[np.intp]:
    """The pixels of each class index, void left out."""
    return np.bincount(labels[labels != VOID], minlength=classes)
