"""Methods that learn from a published teacher on the target's own frames."""

from typing import Self

from pydantic import Field

from bench.core.method import Method, Need


class Dinov2(Method):
    version = 1
    implementation = "bench.methods.dinov2:Dinov2Objective"
    trains = True

    teacher: str = Field(default="vit_small_patch14_dinov2.lvd142m", pattern=r"^\w+(\.\w+)?$")
    # Along a frame's shorter side.
    patches: int = Field(default=24, ge=2, le=74)
    # The teacher's features are kept as this many principal components.
    components: int = Field(default=64, ge=4, le=384)
    # How many other views of each frame its features are averaged with.
    views: int = Field(default=6, ge=0, le=32)

    def needs(self) -> frozenset[Need]:
        always = frozenset({Need.FRAMES, Need.OUTSIDE_WEIGHTS})
        return always | {Need.GEOMETRY} if self.views else always

    def without_geometry(self) -> Self:
        return self.model_copy(update={"views": 0})

    def fetch(self, model: str) -> list[str]:
        from bench.methods.dinov2 import load_teacher

        load_teacher(self)
        return [self.teacher]
