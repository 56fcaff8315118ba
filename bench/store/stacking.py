"""Stack rows into one array that need not fit in memory."""

import tempfile
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

# A larger array is mapped from a file, so that the system can take its pages back.
IN_MEMORY_BYTES = 2**30


def stack(chunks: Iterable[NDArray[Any]], rows: int, scratch: Path) -> NDArray[Any]:
    """Join `chunks`, which hold `rows` rows in all. There must be at least one."""
    remaining = iter(chunks)
    first = next(remaining)
    shape = (rows, *first.shape[1:])
    if rows * first[0].nbytes <= IN_MEMORY_BYTES:
        stacked, filled = np.empty(shape, first.dtype), 0
        for chunk in chain([first], remaining):
            stacked[filled : filled + len(chunk)] = chunk
            filled += len(chunk)
        return stacked
    scratch.mkdir(parents=True, exist_ok=True)
    # The file has no name, so it goes when the array or the process does.
    with tempfile.TemporaryFile(dir=scratch) as file:
        for chunk in chain([first], remaining):
            file.write(np.ascontiguousarray(chunk).data)
        file.flush()
        return np.memmap(file, first.dtype, "r+", shape=shape)
