"""An encoder trained to classify ImageNet-1K, from timm's pages on the Hugging Face hub."""

from typing import Any

import timm
from torch import nn

from bench.core.errors import BenchError
from bench.core.model_names import ModelName
from bench.methods.context import MethodContext
from bench.methods.descriptions.transfer import ImageNet
from bench.models.foreign_weights import match_encoder
from bench.models.network import Normalisation
from bench.models.weights import Weights
from bench.store.keys import bytes_key, content_key
from bench.store.record import Provenance


def published_tags(encoder: str) -> list[str]:
    """Weights fine-tuned from a larger corpus are another strategy, and must not pass for this one."""
    tags = [name.partition(".")[2] for name in timm.list_pretrained(f"{encoder}.*")]
    return [tag for tag in tags if "in1k" in tag and "_ft_" not in tag]


def published_encoder(method: ImageNet, model: str) -> tuple[str, nn.Module]:
    encoder = ModelName.parse(model).encoder
    name = f"{encoder}.{method.tag}"
    if method.tag not in (tags := published_tags(encoder)):
        raise BenchError(
            f"timm has no ImageNet-1K weights named {name}. Choose with --set imagenet.tag=TAG from: {', '.join(tags)}."
        )
    return name, published_model(name, features_only=True)


def published_model(name: str, **options: Any) -> nn.Module:
    try:
        return timm.create_model(name, pretrained=True, **options)
    except Exception as error:  # the hub's client raises many kinds, and they differ between its releases
        raise BenchError(
            f"Cannot fetch timm/{name} from the Hugging Face hub: {error} "
            "Run `bench data weights` on a machine with a network, and point HF_HOME at the same folder here."
        ) from None


def fetch_weights(method: ImageNet, context: MethodContext) -> Weights:
    name, source = published_encoder(method, context.network.model)
    tensors = match_encoder(source.state_dict(), context.network, f"timm/{name}")
    digest = content_key({key: bytes_key(tensor.numpy().tobytes()) for key, tensor in tensors.items()})
    config = timm.get_pretrained_cfg(name)
    assert config is not None
    return Weights(
        provenance=Provenance(origin=f"timm/{name} (tensors {digest})", parts=("encoder",)),
        tensors=tensors,
        normalisation=Normalisation(config.mean, config.std),
    )
