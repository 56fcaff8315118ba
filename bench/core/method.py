"""What a pretraining method declares about itself. It loads without torch."""

from enum import StrEnum
from typing import ClassVar

from bench.core.settings import Settings


class Need(StrEnum):
    """An input of a method. The runner hands over, and fingerprints, only what the method declares."""

    FRAMES = "frames"
    GEOMETRY = "geometry"
    TRUE_LABELS = "true labels"
    OUTSIDE_WEIGHTS = "outside weights"


class Method(Settings):
    """Subclasses add the method's own settings as fields."""

    # Raise it whenever the same settings would yield other weights, so that cached ones are not reused.
    version: ClassVar[int]
    # "module:function". The function takes the method and a `MethodContext`; see `bench.methods.context`.
    implementation: ClassVar[str]
    # Whether it runs on the training loop, and so reads the `pretrain.*` settings.
    trains: ClassVar[bool] = False

    def needs(self) -> frozenset[Need]:
        return frozenset()
