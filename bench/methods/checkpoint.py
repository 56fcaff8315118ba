"""An encoder from the user's own file, or from the Hugging Face hub."""

import timm

from bench.core.errors import BenchError
from bench.methods.context import MethodContext
from bench.methods.descriptions.transfer import Checkpoint
from bench.models.foreign_weights import match_encoder, read_checkpoint
from bench.models.network import Normalisation
from bench.models.weights import Weights
from bench.store.keys import file_key
from bench.store.record import Provenance


def load_weights(method: Checkpoint, context: MethodContext) -> Weights:
    path = method.weights_file()
    tensors = match_encoder(read_checkpoint(path), context.network, method.path, method.prefix)
    origin = f"{method.model_dump()['path']} (sha256 {file_key(path)})"
    normalisation = Normalisation(method.mean, method.std)
    _check_normalisation(method.hub_repository, normalisation)
    return Weights(
        provenance=Provenance(origin=origin, parts=("encoder",)), tensors=tensors, normalisation=normalisation
    )


def _check_normalisation(repository: str, normalisation: Normalisation) -> None:
    """timm states how each of its models was fed. The wrong statistics would silently weaken the weights."""
    owner, _, name = repository.partition("/")
    if owner != "timm" or name not in timm.list_pretrained() or not (config := timm.get_pretrained_cfg(name)):
        return
    if normalisation != (tuple(config.mean), tuple(config.std)):
        mean, std = (",".join(map(str, values)) for values in (config.mean, config.std))
        raise BenchError(
            f"{repository} expects other inputs. Add --set checkpoint.mean={mean} --set checkpoint.std={std}"
        )
