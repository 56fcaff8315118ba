"""Find an encoder's tensors in a checkpoint that other code wrote."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from bench.core.errors import BenchError
from bench.core.settings import flatten
from bench.models.network import Network

# Self-supervised checkpoints hold a second, averaged copy of the encoder. It is the trained one that is transferred.
TEACHER_NAMES = re.compile(r"\b(encoder\.k|momentum|teacher|target|ema)\b")
OPTIONAL = "num_batches_tracked"


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    """Every tensor in a safetensors or torch file, nested dictionaries flattened. No code in the file is run."""
    try:
        if path.suffix.lower() == ".safetensors":
            return safetensors.torch.load_file(path)
        content: Any = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # each layer of either format has its own kind
        raise BenchError(
            f"Cannot read {path} as plain weights ({type(error).__name__}): it is damaged, or holds Python objects, "
            "which are never loaded. Save the model's state_dict() alone, with safetensors or torch.save."
        ) from None
    values = flatten(content) if isinstance(content, Mapping) else {}
    return {name: value for name, value in values.items() if isinstance(value, Tensor)}


def match_encoder(found: Mapping[str, Tensor], network: Network, origin: str, prefix: str = "") -> dict[str, Tensor]:
    """The whole encoder from `found`, under whatever prefix it lies, named as in `Network.state_dict`."""
    own = {f"encoder.{name}": tensor for name, tensor in network.encoder.state_dict().items()}
    bare = {name: re.sub(r"^encoder\.(model\.)?", "", name) for name in own}
    wanted = {_dotted(short): name for name, short in bare.items()}
    stages = tuple({_dotted(short.partition(".")[0]) + "." for short in bare.values()})
    theirs = {_dotted(name): tensor for name, tensor in found.items()}

    def faults(start: str) -> list[str]:
        inside = {name.removeprefix(start): tensor for name, tensor in theirs.items() if name.startswith(start)}
        # A deeper network of the same family contains every tensor of a shallower one.
        return [f"{name} is extra" for name in inside if name not in wanted and name.startswith(stages)] + [
            f"{name} is missing or of another shape"
            for short, name in wanted.items()
            if not name.endswith(OPTIONAL) and (short not in inside or inside[short].shape != own[name].shape)
        ]

    first = next(iter(wanted))
    starts = [name.removesuffix(first) for name in theirs if f".{name}".endswith(f".{first}")]
    starts = [start for start in starts if not prefix or start.strip(".") == _dotted(prefix).strip(".")] or [prefix]
    fitting = [start for start in starts if not faults(start)]
    if not fitting:
        nearest = min(map(faults, starts), key=len)
        raise BenchError(
            f"{origin} does not hold the whole encoder of {network.model}: {len(nearest)} tensors do not fit "
            f"({nearest[0]}). Pass the --model that it was trained with."
        )
    fitting = [start for start in fitting if not TEACHER_NAMES.search(start)] or fitting
    if len(fitting) > 1:
        raise BenchError(f"{origin} holds several encoders ({', '.join(fitting)}). Set checkpoint.prefix to one.")
    tensors = {name: theirs.get(fitting[0] + short, own[name]).to(own[name].dtype) for short, name in wanted.items()}
    if broken := [name for name, tensor in tensors.items() if not tensor.isfinite().all()]:
        raise BenchError(f"{origin} holds values that are not finite, as in {broken[0]}. Use an earlier checkpoint.")
    return tensors


def _dotted(name: str) -> str:
    """timm's feature extractors write `stages_0` where its classifiers write `stages.0`."""
    return name.replace("_", ".")
