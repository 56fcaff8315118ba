"""Supervised training on labelled frames."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from bench.core.settings import Augmentation, FinetuneSettings
from bench.data.augment import RECIPES
from bench.data.frames import VOID
from bench.data.labels import count_classes
from bench.data.views import draw_view
from bench.evaluation.segmenter import Segmenter, classify
from bench.geometry.reprojection import read_nearest
from bench.models.bilinear import upsample
from bench.models.network import Network
from bench.training.objective import PARTS, Compile, Objective


@dataclass(frozen=True, kw_only=True)
class SegmentationRecipe:
    side: int
    crops: int
    augmentation: Augmentation
    focal_gamma: float
    class_weight_power: float
    trained_parts: tuple[str, ...] = PARTS


class SegmentationObjective(Objective):
    """Fine-tuning, and pretraining on a labelled source."""

    min_rank = 0

    labels: Tensor
    class_weights: Tensor

    def __init__(
        self,
        network: Network,
        classifier: nn.Module,
        images: NDArray[np.uint8],
        labels: NDArray[np.int16],
        class_pixels: NDArray[np.int64],
        recipe: SegmentationRecipe,
    ) -> None:
        """`labels` is (N, H, W), in indices of the classifier's outputs, and `class_pixels` counts each output."""
        super().__init__(network, images, recipe.trained_parts)
        self.classifier = classifier
        self.recipe = recipe
        self.view = RECIPES[recipe.augmentation].first
        weights = class_pixels.clip(min=1).astype(np.float32) ** -recipe.class_weight_power
        self.hold_per_frame(labels=labels)
        self.hold(class_weights=weights)

    def forward(self) -> dict[str, Tensor]:
        return self.compiled(lambda part: part)()

    def compiled(self, compile: Compile) -> Callable[[], dict[str, Tensor]]:
        """In three parts. A sweep's cells differ in their frames and classes, but share the network's compilation."""
        draw, network, loss = compile(self._draw), compile(self.network), compile(self._loss)

        def forward() -> dict[str, Tensor]:
            images, labels = draw()
            return {"loss": loss(network(images), labels)}

        return forward

    def _draw(self) -> tuple[Tensor, Tensor]:
        frames = torch.randint(len(self.images), (self.recipe.crops,), device=self.images.device)
        view = draw_view(self.images, frames, self.view, self.recipe.side)
        return view.images, read_nearest(self.labels, frames, view.positions).long()

    def _loss(self, features: Tensor, labels: Tensor) -> Tensor:
        logits, side = classify(self.classifier, features), self.recipe.side
        if logits.shape[1] < side:
            logits = upsample(logits, side, side)
        return focal_loss(logits.flatten(0, 2), labels.flatten(), self.class_weights, self.recipe.focal_gamma)


def finetuning_objective(
    segmenter: Segmenter, images: NDArray[np.uint8], labels: NDArray[np.int16], settings: FinetuneSettings
) -> SegmentationObjective:
    recipe = SegmentationRecipe(
        side=segmenter.size,
        crops=settings.batch,
        augmentation=settings.augmentation,
        focal_gamma=settings.focal_gamma,
        class_weight_power=settings.class_weight_power,
        trained_parts=PARTS if settings.train == "all" else ("decoder",),
    )
    pixels = np.sum([count_classes(frame, len(segmenter.classes)) for frame in labels], axis=0)
    return SegmentationObjective(segmenter.network, segmenter.classifier, images, labels, pixels, recipe)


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
