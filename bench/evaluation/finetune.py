"""Supervised training on the labelled frames."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.core.settings import FinetuneSettings
from bench.data.augment import RECIPES, augment_colour
from bench.data.crops import crop_images, draw_crops
from bench.data.frames import VOID
from bench.evaluation.segmenter import Segmenter
from bench.geometry.reprojection import read_nearest
from bench.models.bilinear import upsample
from bench.training.objective import Objective


class Finetuning(Objective):
    labels: Tensor
    class_weights: Tensor

    def __init__(
        self, segmenter: Segmenter, images: NDArray[np.uint8], labels: NDArray[np.int16], settings: FinetuneSettings
    ) -> None:
        """`labels` is (N, H, W), in indices of the segmenter's outputs."""
        super().__init__(segmenter.network, images)
        self.classifier = segmenter.classifier
        self.size = segmenter.size
        self.batch = settings.batch
        self.focal_gamma = settings.focal_gamma
        self.recipe = RECIPES[settings.augmentation].first
        pixels = np.bincount(labels[labels != VOID], minlength=len(segmenter.classes))
        self.hold(labels=labels, class_weights=(pixels.clip(min=1) ** -settings.class_weight_power).astype(np.float32))

    def forward(self) -> dict[str, Tensor]:
        frames = torch.randint(len(self.images), (self.batch,), device=self.images.device)
        positions = draw_crops(self.batch, self.images, self.recipe.min_area).pixel_positions(self.size)
        images = augment_colour(crop_images(self.images, frames, positions), self.recipe)
        labels = read_nearest(self.labels, frames, positions).long()
        logits = upsample(self.classifier(self.network(images)), self.size, self.size)
        return {"loss": focal_loss(logits.flatten(0, 2), labels.flatten(), self.class_weights, self.focal_gamma)}


def focal_loss(logits: Tensor, labels: Tensor, class_weights: Tensor, gamma: float) -> Tensor:
    """The softmax focal loss (Lin et al. 2017) of (N, K) `logits`: a weighted mean of -(1 - p)^gamma log p.

    With gamma 0 it is cross-entropy. A batch that is all void gives 0.
    """
    classes = labels.clamp(min=0)
    weights = class_weights[classes] * (labels != VOID)
    log_p = logits.log_softmax(1).gather(1, classes[:, None]).squeeze(1)
    # The floor keeps the gradient finite at p = 1 when gamma is below 1.
    losses = -log_p * (1 - log_p.exp()).clamp(min=1e-12) ** gamma if gamma else -log_p
    return (weights * losses).sum() / weights.sum().clamp(min=1e-30)
