"""The methods that train nothing, described without importing torch."""

from pydantic import Field

from bench.core.method import Method, Need


class Random(Method):
    version = 1
    implementation = "bench.methods.random:no_weights"


class ImageNet(Method):
    version = 1
    implementation = "bench.methods.imagenet:fetch_weights"

    # Pinned, because timm's default for a ResNet is another training recipe and may change.
    tag: str = Field(default="tv_in1k", pattern=r"^\w+$")

    def needs(self) -> frozenset[Need]:
        return frozenset({Need.OUTSIDE_WEIGHTS})
