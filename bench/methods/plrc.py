"""PLRC (Bai, Chen, Kirillov, Yuille and Berg 2022) as designed, not as its defective released code has it.

Points of one grid region attract across two views, the teacher's point affinities are distilled, and MoCo's
image-level loss is kept.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.data.views import View
from bench.geometry.draws import RegionMembers, draw_in_rows
from bench.geometry.reprojection import pixel_index
from bench.methods.context import MethodContext
from bench.methods.contrast import EXCLUDED, positives_loss
from bench.methods.descriptions.single_image import Plrc
from bench.methods.moco import MoCoObjective
from bench.models.bilinear import bilinear_taps, sample_pixels

GRID = 4
# Points lie on a lattice this many pixels apart: 56 x 56 in a 224 px crop.
POINT_SPACING = 4
TEACHER_TEMPERATURE = 0.07
STUDENT_TEMPERATURE = 0.1
POINT_WEIGHT = 0.7
# Points are contrasted among at most this many images, as on one of several GPUs. Memory grows with its square.
IMAGES_CONTRASTED = 16


class PlrcObjective(MoCoObjective):
    logged = ("loss", "contrast", "affinity", "image", "spread")
    head_names = ("image", "point")

    def __init__(self, method: Plrc, context: MethodContext) -> None:
        super().__init__(method, context)
        self.cells_per_side()
        self.method = method
        self.lattice = self.side // POINT_SPACING
        self.group = max(size for size in range(1, IMAGES_CONTRASTED + 1) if self.batch % size == 0)

    def forward(self) -> dict[str, Tensor]:
        frames, (first, second) = self.draw_views()
        distilling = self.teacher.progress() >= self.method.distil_from
        self.teacher.follow(self.network, self.heads)
        maps = self.network.encode(first.images)
        teacher_first, teacher_second = self.teacher_maps(first.images), self.teacher_maps(second.images)
        image, spread = self.image_term(maps, teacher_second, frames)

        first_points, second_points, regions, shared = self.draw_points(first, second)
        teacher_head = self.teacher.heads.get_submodule("point")
        student = self._read(self.through(self.heads["point"], maps), first_points)
        guide = self._read(self.through(teacher_head, teacher_first), first_points)
        keys = self._read(self.through(teacher_head, teacher_second), second_points)

        # An image whose crops share no region has no points.
        weights = shared / shared.sum().clamp(min=1)
        owners = torch.where(shared[:, None], frames[:, None] * GRID**2 + regions, -1)
        contrast = (point_contrast(student, keys, owners, self.group, self.temperature) * weights).sum()
        affinity = (distillation(student @ keys.mT, guide @ keys.mT).mean(1) * weights).sum()
        loss = POINT_WEIGHT * (contrast + distilling * affinity) / 2 + (1 - POINT_WEIGHT) * image
        return {"loss": loss, "contrast": contrast, "affinity": affinity, "image": image, "spread": spread}

    def draw_points(self, first: View, second: View) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each view's (B, K) lattice points, their (B, K) grid regions, and which images have any region in both."""
        members = [
            RegionMembers.of(pixel_index(view.crops.pixel_positions(self.lattice), GRID, GRID), GRID**2)
            for view in (first, second)
        ]
        in_both = ((members[0].sizes > 0) & (members[1].sizes > 0)).view(self.batch, -1)
        regions = draw_in_rows(in_both, self.method.regions)[:, :, None].expand(-1, -1, self.method.points).flatten(1)
        through_batch = regions + torch.arange(self.batch, device=regions.device)[:, None] * GRID**2
        return members[0].draw(through_batch), members[1].draw(through_batch), regions, in_both.any(1)

    def _read(self, maps: Tensor, points: Tensor) -> Tensor:
        rows = sample_pixels(maps, bilinear_taps(maps, self.lattice, self.lattice), points.flatten())
        return F.normalize(rows, dim=1).view(*points.shape, -1)


def point_contrast(student: Tensor, keys: Tensor, owners: Tensor, group: int, temperature: float) -> Tensor:
    """The (B,) losses of (B, K, D) unit points. Points with equal (B, K) `owners` are positives; -1 is no point."""
    batch, points, width = student.shape
    student, keys = student.view(-1, group * points, width), keys.view(-1, group * points, width)
    owners = owners.view(-1, 1, group * points)
    logits = student @ keys.mT / temperature + (owners < 0) * EXCLUDED
    losses = positives_loss(logits, (owners.mT == owners) & (owners >= 0))
    return losses.view(batch, points).mean(1)


def distillation(
    student: Tensor,
    teacher: Tensor,
    student_temperature: float = STUDENT_TEMPERATURE,
    teacher_temperature: float = TEACHER_TEMPERATURE,
) -> Tensor:
    """Per row, the cross-entropy of the student's softened affinities against the teacher's."""
    return -((teacher / teacher_temperature).softmax(-1) * (student / student_temperature).log_softmax(-1)).sum(-1)
