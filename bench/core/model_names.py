"""Model names: `enet`, or DECODER-ENCODER with one of smp's decoders and one of timm's encoders."""

from typing import NamedTuple

from bench.core.errors import unknown_name

ENET = "enet"
DEFAULT_DECODER = "deeplabv3plus"
DEFAULT_ENCODER = "resnet18"
DECODERS = (
    "deeplabv3plus", "deeplabv3", "fpn", "linknet", "manet", "pan", "pspnet", "segformer", "unet", "unetplusplus",
    "upernet",
)  # fmt: skip


class ModelName(NamedTuple):
    decoder: str
    encoder: str

    @staticmethod
    def parse(name: str, default_encoder: str = DEFAULT_ENCODER) -> "ModelName":
        """Either half may be left out. Only building the network can tell whether timm knows the encoder."""
        name = name.lower().replace("tu-", "")
        if name == ENET:
            return ModelName(ENET, ENET)
        decoder, _, encoder = name.rpartition("-")
        if encoder in DECODERS and not decoder:
            return ModelName(encoder, DEFAULT_ENCODER if default_encoder == ENET else default_encoder)
        if decoder and decoder not in DECODERS:
            raise unknown_name("decoder", decoder, DECODERS)
        return ModelName(decoder or DEFAULT_DECODER, encoder)

    def __str__(self) -> str:
        return ENET if self.decoder == ENET else f"{self.decoder}-{self.encoder}"
