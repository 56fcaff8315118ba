"""Build the parts of a named model, with random weights."""

from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import segmentation_models_pytorch as smp
import timm
from torch import nn

from bench.core.errors import unknown_name
from bench.core.model_names import DECODERS, DEFAULT_DECODER, ENET, ModelName
from bench.models.enet import ENetDecoder, ENetEncoder, enet_classifier
from bench.models.fast_layers import use_fast_layers, use_small_map_convs


class Architecture(NamedTuple):
    encoder: nn.Module  # images to a list of maps, the deepest last
    decoder: nn.Module  # that list to one map
    classifier: Callable[[int, int], nn.Module]  # builds the last layer, from its channels in and out
    side_multiple: int


def build_architecture(name: ModelName) -> Architecture:
    if name.decoder == ENET:
        return Architecture(ENetEncoder(), ENetDecoder(), enet_classifier, side_multiple=8)
    if "." in name.encoder or not timm.is_model(name.encoder):
        raise unknown_name("model", name.encoder, [*timm.list_models(), *DECODERS, ENET])
    # Only None means random weights: smp takes False as a request for ImageNet's.
    model = smp.create_model(name.decoder, f"tu-{name.encoder}", encoder_weights=None)
    use_small_map_convs(model)
    decoder, head = model.decoder, model.segmentation_head[0]
    if name.decoder == DEFAULT_DECODER:
        use_fast_layers(decoder)
        # The RegConsist paper's extra layer.
        decoder = nn.Sequential(OrderedDict(deeplab=decoder, extra=nn.Conv2d(head.in_channels, head.in_channels, 1)))
    classifier = partial(nn.Conv2d, kernel_size=head.kernel_size, padding=head.padding)
    return Architecture(model.encoder, decoder, classifier, model.encoder.output_stride)
