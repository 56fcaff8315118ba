"""MoCo v2 (Chen, Fan, Girshick and He 2020), in the form its authors give for one GPU."""

import torch
from lightly.models.modules import MoCoProjectionHead
from torch import Tensor, nn

from bench.core.errors import BenchError
from bench.methods.context import MethodContext
from bench.methods.contrast import KeyQueue
from bench.methods.descriptions.single_image import MoCo
from bench.methods.teacher import Teacher
from bench.methods.two_views import TwoViewObjective
from bench.models.split_batch_norm import split_batch_norms
from bench.training.health import feature_spread

KEY_WIDTH = 128
# Statistics of fewer images differ too much from those used afterwards.
SMALLEST_GROUP = 4
# As a share of the teacher's memory, and as in the one-GPU recipe: 8 steps of keys at momentum 0.99. With older
# keys the network wins by drifting away from the whole queue, without telling images apart.
OLDEST_KEY = 0.08


class MoCoObjective(TwoViewObjective):
    logged: tuple[str, ...] = ("loss", "spread")
    head_names: tuple[str, ...] = ("image",)

    def __init__(self, method: MoCo, context: MethodContext) -> None:
        super().__init__(context)
        self.temperature = method.temperature
        split_batch_norms(self.network.encoder, norm_groups(self.batch, method.norm_groups))
        channels, steps = self.network.encoder_channels, context.settings.total_steps
        self.heads = nn.ModuleDict(
            {name: MoCoProjectionHead(channels, channels, KEY_WIDTH) for name in self.head_names}
        )
        self.teacher = Teacher(self.network, self.heads, momentum=method.momentum, steps=steps, rising=False)
        # A queue longer than the data holds only more copies of the same images.
        fresh_keys = round(self.batch * OLDEST_KEY / (1 - self.teacher.momentum))
        self.queue = KeyQueue(max(self.batch, min(method.queue, len(self.images), fresh_keys)), KEY_WIDTH)

    def forward(self) -> dict[str, Tensor]:
        frames, (first, second) = self.draw_views()
        self.teacher.follow(self.network, self.heads)
        loss, spread = self.image_term(self.network.encode(first.images), self.teacher_maps(second.images), frames)
        return {"loss": loss, "spread": spread}

    def teacher_maps(self, images: Tensor) -> Tensor:
        """Shuffled among the BatchNorm groups, so that shared statistics cannot give a query's key away."""
        order = torch.rand(len(images), device=images.device).argsort()
        return self.teacher.network.encode(images[order])[order.argsort()]

    def image_term(self, maps: Tensor, teacher_maps: Tensor, frames: Tensor) -> tuple[Tensor, Tensor]:
        """MoCo's loss, and the spread of its queries."""
        queries = self.through(self.heads["image"], maps.mean((1, 2)))
        keys = self.through(self.teacher.heads.get_submodule("image"), teacher_maps.mean((1, 2)))
        return self.queue(queries, keys, self.frame_numbers[frames], self.temperature), feature_spread(queries)


def norm_groups(batch: int, most: int) -> int:
    """As many equal groups as leave each a few images, but two at least: with one, the shuffle does nothing."""
    if most == 1:
        return 1
    dividing = [groups for groups in range(2, most + 1) if batch % groups == 0]
    if not dividing:
        raise BenchError(
            f"A batch of {batch} cannot be split into 2 to {most} BatchNorm groups. Make pretrain.batch even."
        )
    return max([dividing[0], *(groups for groups in dividing if batch // groups >= SMALLEST_GROUP)])
