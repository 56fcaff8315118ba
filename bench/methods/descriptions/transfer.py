"""Methods whose weights do not depend on the target."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, field_serializer

from bench.core.errors import BenchError
from bench.core.method import Method, Need, SourceRequest
from bench.core.model_names import ModelName

WEIGHT_SUFFIXES = (".safetensors", ".pt", ".pth", ".ckpt", ".bin", ".tar")
HUB_FILES = ("model.safetensors", "pytorch_model.bin")


def _numbers(value: object) -> object:
    return re.findall(r"[^\s,()\[\]]+", value) if isinstance(value, str) else value


Positive = Annotated[float, Field(gt=0)]


class Random(Method):
    version = 1
    implementation = "bench.methods.random:no_weights"


class Warp(Random):
    uses_network = False

    def needs(self) -> frozenset[Need]:
        return frozenset({Need.GEOMETRY})


class ImageNet(Method):
    version = 1
    implementation = "bench.methods.imagenet:fetch_weights"

    # Pinned, because timm's default for a ResNet is another training recipe and may change.
    tag: str = Field(default="tv_in1k", pattern=r"^\w+$")
    # The dataset to classify, for an encoder with no published weights.
    source: str = "imagenet"

    def needs(self) -> frozenset[Need]:
        return frozenset({Need.OUTSIDE_WEIGHTS})

    def fetch(self, model: str) -> list[str]:
        from bench.methods.imagenet import published_encoder

        return [] if self.trains else [published_encoder(self, model)[0]]

    def for_model(self, model: str) -> Method:
        from bench.methods.imagenet import published_tags

        return self if published_tags(ModelName.parse(model).encoder) else ImageNetClassifier(**self.model_dump())


class ImageNetClassifier(ImageNet):
    implementation = "bench.methods.supervised:ClassificationObjective"
    trains = True

    def needs(self) -> frozenset[Need]:
        return frozenset({Need.SOURCE})

    def labelled_source(self) -> SourceRequest:
        return SourceRequest(self.source, frames=0)


class Supervised(Method):
    version = 1
    implementation = "bench.methods.supervised:SourceSegmentation"
    trains = True

    source: str = ""
    frames: int = Field(default=0, ge=0)
    focal_gamma: float = Field(default=0, ge=0)
    class_weight_power: float = Field(default=0.5, ge=0, le=1)

    def needs(self) -> frozenset[Need]:
        return frozenset({Need.SOURCE})

    def missing(self) -> str:
        return "" if self.source else "Name a labelled dataset with --set supervised.source=NAME."

    def labelled_source(self) -> SourceRequest:
        return SourceRequest(self.source, self.frames)


class Checkpoint(Method):
    version = 1
    implementation = "bench.methods.checkpoint:load_weights"

    path: Annotated[str, BeforeValidator(str)] = ""
    prefix: str = ""
    # ImageNet's, which nearly all checkpoints were trained with.
    mean: Annotated[tuple[float, float, float], BeforeValidator(_numbers)] = (0.485, 0.456, 0.406)
    std: Annotated[tuple[Positive, Positive, Positive], BeforeValidator(_numbers)] = (0.229, 0.224, 0.225)

    @field_serializer("path")
    def _without_folders(self, path: str) -> str:
        """Records are shared, so they name no folder of this machine."""
        return path if self.hub_repository else Path(path).name

    @property
    def hub_repository(self) -> str:
        """The path, if it reads like OWNER/NAME on the Hugging Face hub and not like a file."""
        named_like_one = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", self.path) and not self.path.endswith(WEIGHT_SUFFIXES)
        return self.path if named_like_one and not Path(self.path).exists() else ""

    def needs(self) -> frozenset[Need]:
        return frozenset({Need.OUTSIDE_WEIGHTS})

    def missing(self) -> str:
        if not self.path:
            return "Name a file or a hub model with --set checkpoint.path=PATH."
        if not self.hub_repository and not Path(self.path).expanduser().is_file():
            return f"There is no file {self.path}. Set checkpoint.path to one, or to a hub model as OWNER/NAME."
        return ""

    def fetch(self, model: str) -> list[str]:
        return [self.hub_repository] if self.hub_repository and self.weights_file() else []

    def weights_file(self) -> Path:
        return _download(self.hub_repository) if self.hub_repository else Path(self.path).expanduser()


def _download(repository: str) -> Path:
    from huggingface_hub import hf_hub_download

    faults = []
    for name in HUB_FILES:
        try:
            return Path(hf_hub_download(repository, name))
        except Exception as error:  # the hub's client raises many kinds, and they differ between its releases
            faults.append(type(error).__name__)
    raise BenchError(
        f"'{repository}' is no file here, and the Hugging Face hub gave no {' or '.join(HUB_FILES)} for it "
        f"({faults[0]}). Check the name and the network, or download the file and give its path."
    )
