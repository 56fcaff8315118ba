"""Supervised pretraining on a labelled source, which streams through the pool if it is too large to fit."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bench.core.errors import BenchError
from bench.data.augment import RECIPES
from bench.data.source import Source
from bench.data.views import draw_view
from bench.evaluation.finetune import SegmentationObjective, SegmentationRecipe
from bench.methods.context import MethodContext
from bench.methods.descriptions.transfer import ImageNetClassifier, Supervised
from bench.training.objective import Objective
from bench.training.pools import Pool, PoolFeed


def _feed_of(source: Source) -> PoolFeed | None:
    def load(number: int) -> Pool:
        return dict(zip(("images", "labels"), map(torch.from_numpy, source.pool(number)), strict=True))

    return PoolFeed(load, source.steps_per_pool, held=0) if len(source.usable) > source.capacity else None


class SourceSegmentation(SegmentationObjective):
    """The whole network learns the source's own classes. Its classifier is then dropped."""

    def __init__(self, method: Supervised, context: MethodContext) -> None:
        source, settings = context.source, context.settings
        assert source is not None
        images, labels = source.pool(0)
        if labels.ndim == 1:
            raise BenchError(f"'{source.name}' has no masks, only one class per image. Use it as imagenet.source.")
        recipe = SegmentationRecipe(
            side=settings.crop,
            crops=settings.crops_per_step,
            augmentation=settings.augmentation,
            focal_gamma=method.focal_gamma,
            class_weight_power=method.class_weight_power,
        )
        classifier = context.network.new_classifier(source.samples.classes, settings.seed)
        super().__init__(context.network, classifier, images, labels, source.class_pixels.sum(0, dtype="int64"), recipe)
        self.feed = _feed_of(source)


class ClassificationObjective(Objective):
    """The encoder, an average over its map and one linear layer learn to classify whole images."""

    logged = ("loss", "accuracy")
    min_rank = 0

    labels: Tensor

    def __init__(self, method: ImageNetClassifier, context: MethodContext) -> None:
        source = context.source
        assert source is not None
        images, labels = source.pool(0)
        if labels.ndim > 1:
            raise BenchError(f"'{source.name}' has masks, not one class per image. Use it as supervised.source.")
        super().__init__(context.network, images, trained_parts=("encoder",))
        self.hold_per_frame(labels=labels)
        self.feed = _feed_of(source)
        self.settings = context.settings
        self.classifier = nn.Linear(context.network.encoder_channels, source.samples.classes)

    def forward(self) -> dict[str, Tensor]:
        frames = torch.randint(len(self.images), (self.settings.crops_per_step,), device=self.images.device)
        view = draw_view(self.images, frames, RECIPES[self.settings.augmentation].first, self.settings.crop)
        logits, labels = self.classifier(self.network.encode(view.images).mean((1, 2))), self.labels[frames].long()
        return {"loss": F.cross_entropy(logits, labels), "accuracy": (logits.argmax(1) == labels).float().mean()}
