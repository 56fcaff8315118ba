"""Self-supervised methods that compare two augmentations of one image. Defaults are those of the official code."""

from typing import Annotated

from pydantic import Field

from bench.core.method import SelfSupervised
from bench.methods.descriptions.regions import UsesRegions

Width = Annotated[int, Field(ge=2, le=16384)]
# The most that a teacher keeps of itself per step. A short run lowers it; see `bench.methods.teacher`.
Momentum = Annotated[float, Field(ge=0, lt=1)]
Temperature = Annotated[float, Field(gt=0)]


class MoCo(SelfSupervised):
    version = 1
    implementation = "bench.methods.moco:MoCoObjective"

    temperature: Temperature = 0.2
    momentum: Momentum = 0.999
    queue: int = Field(default=65536, ge=1)
    norm_groups: int = Field(default=8, ge=1)


class Plrc(MoCo):
    version = 1
    implementation = "bench.methods.plrc:PlrcObjective"

    regions: int = Field(default=16, ge=1, le=64)
    points: int = Field(default=16, ge=1, le=64)
    distil_from: float = Field(default=0.3, ge=0, le=1)


class SimSiam(SelfSupervised):
    version = 1
    implementation = "bench.methods.simsiam:SimSiamObjective"

    width: Width = 2048
    bottleneck: Width = 512


class BarlowTwins(SelfSupervised):
    version = 1
    implementation = "bench.methods.barlow_twins:BarlowTwinsObjective"

    hidden: Width = 8192
    width: Width = 8192
    redundancy_weight: float = Field(default=0.0051, ge=0)
    # Under LARS, biases and gains are not adapted and need a far lower rate.
    lars_bias_rate: float = Field(default=0.024, gt=0)


class PixPro(SelfSupervised):
    version = 1
    implementation = "bench.methods.pixpro:PixProObjective"

    momentum: Momentum = 0.99
    sharpness: float = Field(default=2, ge=1)
    distance_ratio: float = Field(default=0.7, gt=0)


class DetCon(UsesRegions):
    version = 1
    implementation = "bench.methods.detcon:DetConObjective"

    temperature: Temperature = 0.1
    momentum: Momentum = 0.996
    regions: int = Field(default=16, ge=1, le=64)


class DetConBarlow(UsesRegions):
    version = 1
    implementation = "bench.methods.detcon_barlow:DetConBarlowObjective"

    redundancy_weight: float = Field(default=0.005, ge=0)
