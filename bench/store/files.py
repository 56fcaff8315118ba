"""Files that are whole or absent, whenever the process dies."""

import json
import os
import uuid
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from bench.core.errors import BenchError

Arrays = dict[str, NDArray[Any]]

# What a killed writer leaves behind.
PARTIAL_FILES = ".*.partial"


class DamagedFile(BenchError):
    """A stored file is missing or is not what was written."""


class WriteFailed(BenchError):
    """The disk is full or read-only. Other work would fail in the same way."""


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise WriteFailed(f"Cannot write {path}: {error.strerror}. Free some space or choose another folder.") from None


def save_arrays(path: Path, arrays: Mapping[str, NDArray[Any]], details: Mapping[str, Any] | None = None) -> None:
    """Write a safetensors file that also holds `details`, as JSON, and a checksum."""
    # safetensors writes memory as it lies, which would scramble a channels-last weight.
    ordered = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    text = json.dumps(details or {})
    write_atomically(path, safetensors.numpy.save(ordered, {"details": text, "crc32": _checksum(ordered, text)}))


def load_arrays(path: Path) -> tuple[Arrays, dict[str, Any]]:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
            metadata = file.metadata() or {}
    except (OSError, safetensors.SafetensorError) as error:
        raise DamagedFile(f"Cannot read {path}: {error}.") from None
    text = metadata.get("details", "")
    if metadata.get("crc32") != _checksum(arrays, text):
        raise DamagedFile(f"{path} is damaged: its checksum does not match.")
    return arrays, json.loads(text)


def _checksum(arrays: Arrays, text: str) -> str:
    crc = zlib.crc32(text.encode())
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].data, crc)
    return str(crc)
