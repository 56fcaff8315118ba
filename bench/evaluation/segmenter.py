"""A network with a classifier: the fine-tuned model, its file and its predictions."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor, nn

from bench.core.errors import BenchError, TrainingFailed
from bench.data import images
from bench.data.crops import network_input
from bench.models.network import Network
from bench.models.weights import load_tensors, save_tensors

MODEL_FORMAT = 1
# Full-size logits are made a few classes at a time, so that a large photograph does not need gigabytes.
LOGITS_AT_ONCE = 2**25
# One small image at a time would spend half its time fetching the weights.
BATCH_PIXELS = {"cpu": 2**17, "cuda": 2**20}
LONGEST_BATCH = 8


class Prepared(NamedTuple):
    pixels: NDArray[np.uint8]  # at the working shape
    shape: images.Shape  # the image's own


class Segmenter(nn.Module):
    def __init__(self, network: Network, size: int, classes: Sequence[tuple[int, str]], seed: int = 0) -> None:
        """`classes` holds the dataset's own id and the name of each output."""
        super().__init__()
        self.network = network
        self.size = size
        self.classes = list(classes)
        self.classifier = network.new_classifier(len(classes), seed)

    def forward(self, batch: Tensor) -> Tensor:
        """The (B, h, w, outputs) logits of (B, 3, H, W) images in [0, 1], at the model's own stride."""
        return classify(self.classifier, self.network(batch))

    def predict(self, image: Image.Image) -> NDArray[np.uint16]:
        return next(self.predict_all([self.prepare(image)]))

    def prepare(self, image: Image.Image) -> Prepared:
        """Threads may do this ahead."""
        shape = images.shape_of(image)
        return Prepared(images.resize_colour(image, images.working_shape(shape, self.size)), shape)

    def predict_all(self, frames: Iterable[Prepared]) -> Iterator[NDArray[np.uint16]]:
        """The dataset's own label ids, at each image's own size.

        Scoring and `bench predict` both come here. Every batch is padded to one length, because a kernel's rounding
        depends on it, and an image must get the very same mask whatever comes with it.
        """
        ids, device = np.array([label for label, _ in self.classes], np.uint16), self.network.mean.device
        for shape, alike in groupby(frames, lambda frame: frame.pixels.shape):
            length = max(1, min(LONGEST_BATCH, BATCH_PIXELS[device.type] // (shape[0] * shape[1])))
            while batch := list(islice(alike, length)):
                pixels = np.stack([frame.pixels for frame in batch] + [batch[0].pixels] * (length - len(batch)))
                with torch.inference_mode():
                    logits = self.eval()(network_input(torch.from_numpy(pixels).to(device))).permute(0, 3, 1, 2)
                if not logits.isfinite().all():
                    raise TrainingFailed(
                        "diverged", "The model's output is not finite. Lower finetune.lr and train again."
                    )
                for own, frame in zip(logits.split(1), batch, strict=False):
                    yield ids[_upsampled_argmax(own, frame.shape).numpy(force=True)]

    def save(self, path: Path) -> None:
        details = {"format": MODEL_FORMAT, "model": self.network.model, "size": self.size, "classes": self.classes}
        save_tensors(path, self.state_dict(), details)

    @classmethod
    def load(cls, path: Path, device: torch.device) -> "Segmenter":
        tensors, details = load_tensors(path)
        if details["format"] > MODEL_FORMAT:
            raise BenchError(f"{path} was written by a newer release. Upgrade pretrain-bench to read it.")
        classes = [(label, name) for label, name in details["classes"]]
        segmenter = cls(Network(details["model"], seed=0).place(device), details["size"], classes).to(device)
        segmenter.load_state_dict(tensors)
        return segmenter


def classify(classifier: nn.Module, features: Tensor) -> Tensor:
    """Apply a convolutional classifier to channels-last features."""
    logits: Tensor = classifier(features.permute(0, 3, 1, 2))
    return logits.permute(0, 2, 3, 1)


def _upsampled_argmax(logits: Tensor, shape: images.Shape) -> Tensor:
    """The winning output of each pixel, after resizing (1, outputs, h, w) `logits` to `shape`."""
    best = torch.full(shape, -torch.inf, device=logits.device)
    winner = torch.zeros(shape, dtype=torch.long, device=logits.device)
    at_once = max(1, LOGITS_AT_ONCE // best.numel())
    for first in range(0, logits.shape[1], at_once):
        resized = F.interpolate(logits[:, first : first + at_once], shape, mode="bilinear", align_corners=False)
        score, output = resized[0].max(0)
        winner = torch.where(score > best, output + first, winner)
        best = torch.maximum(best, score)
    return winner
