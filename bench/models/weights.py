"""What a strategy yields, and loading it without silently leaving anything random."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from bench.core.errors import BenchError
from bench.models.network import Network, Normalisation
from bench.store.files import load_arrays, save_arrays
from bench.store.record import Provenance


@dataclass(frozen=True, kw_only=True)
class Weights:
    """`tensors` are named as in `Network.state_dict`, and cover exactly `provenance.parts`."""

    provenance: Provenance
    tensors: dict[str, Tensor] = field(default_factory=dict)
    normalisation: Normalisation = field(default_factory=Normalisation)

    @classmethod
    def of(cls, network: Network, provenance: Provenance) -> "Weights":
        tensors = {name: tensor.cpu() for name, tensor in _state_of(network, provenance.parts).items()}
        normalisation = Normalisation(tuple(network.mean.flatten().tolist()), tuple(network.std.flatten().tolist()))
        return cls(provenance=provenance, tensors=tensors, normalisation=normalisation)

    def only(self, part: str) -> "Weights":
        tensors = {name: tensor for name, tensor in self.tensors.items() if name.startswith(f"{part}.")}
        return replace(self, tensors=tensors, provenance=self.provenance.model_copy(update={"parts": (part,)}))

    def apply_to(self, network: Network) -> None:
        wanted = _state_of(network, self.provenance.parts)
        misfits = sorted(wanted.keys() ^ self.tensors.keys()) or [
            name for name, tensor in wanted.items() if tensor.shape != self.tensors[name].shape
        ]
        if misfits:
            raise BenchError(
                f"The weights from {self.provenance.origin} do not fit {network.model}: {len(misfits)} tensors are "
                f"missing, extra or of another shape, such as {misfits[0]}. Use the model they were trained for."
            )
        network.load_state_dict(self.tensors, strict=False)
        network.normalise_with(self.normalisation)

    def save(self, path: Path) -> None:
        details = {"provenance": self.provenance.model_dump(mode="json"), "normalisation": self.normalisation}
        save_tensors(path, self.tensors, details)

    @classmethod
    def load(cls, path: Path) -> "Weights":
        tensors, details = load_tensors(path)
        normalisation = Normalisation(*map(tuple, details["normalisation"]))
        return cls(provenance=Provenance(**details["provenance"]), tensors=tensors, normalisation=normalisation)


def save_tensors(path: Path, tensors: Mapping[str, Tensor], details: Mapping[str, Any]) -> None:
    save_arrays(path, {name: tensor.numpy(force=True) for name, tensor in tensors.items()}, details)


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    arrays, details = load_arrays(path)
    return {name: torch.from_numpy(array) for name, array in arrays.items()}, details


def overwrite(live: Mapping[str, Tensor], values: Mapping[str, Tensor]) -> None:
    """Copy `values` into every tensor of `live` in place, because a captured graph holds on to their addresses."""
    for name, tensor in live.items():
        tensor.copy_(values[name])


def _state_of(network: Network, parts: tuple[str, ...]) -> dict[str, Tensor]:
    return {name: tensor for name, tensor in network.state_dict().items() if name.partition(".")[0] in parts}
