"""What a pretraining method declares about itself. It loads without torch."""

from enum import StrEnum
from pathlib import Path
from typing import ClassVar, NamedTuple

from bench.core.settings import Settings


class Need(StrEnum):
    """An input of a method. The runner hands over, and fingerprints, only what the method declares."""

    FRAMES = "frames"
    GEOMETRY = "geometry"
    TRUE_LABELS = "true labels"
    SOURCE = "labelled source"
    OUTSIDE_WEIGHTS = "outside weights"


class SourceRequest(NamedTuple):
    dataset: str  # NAME or NAME:SCENE
    frames: int  # 0 for all


class Method(Settings):
    """Subclasses add the method's own settings as fields."""

    # Raise it whenever the same settings would yield other weights, so that cached ones are not reused.
    version: ClassVar[int]
    # "module:callable". It takes the method and a `MethodContext`; see `bench.methods.context`.
    implementation: ClassVar[str]
    # Whether it runs on the training loop, and so reads the `pretrain.*` settings.
    trains: ClassVar[bool] = False
    # Without one, nothing is fine-tuned: the carried labels themselves are scored.
    uses_network: ClassVar[bool] = True

    def needs(self) -> frozenset[Need]:
        return frozenset()

    def labelled_source(self) -> SourceRequest | None:
        """The dataset to train on, for a method that needs `SOURCE`."""
        return None

    def weights_file(self) -> Path | None:
        """A file whose content decides the result, and so belongs in its key."""
        return None

    def fetch(self, model: str) -> list[str]:
        """Download the published weights that it loads for `model`, and return their names."""
        return []

    def missing(self) -> str:
        """What the user must still set before it can run, if anything."""
        return ""

    def without_geometry(self) -> "Method":
        """The form that it takes on a target that has no depth and poses."""
        return self

    def for_model(self, model: str) -> "Method":
        """The form that it takes for `model`."""
        return self


class SelfSupervised(Method):
    """Trains on the target's own images."""

    trains = True

    def needs(self) -> frozenset[Need]:
        return frozenset({Need.FRAMES})
