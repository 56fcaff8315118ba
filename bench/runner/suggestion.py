"""`bench suggest`: the frames to label next, with a first guess at their masks, ready for CVAT."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.data.carrying import Carrier
from bench.data.frames import VOID
from bench.data.images import open_colour, shape_of
from bench.data.recording.cvat_bundle import BUNDLE_FILES, write_bundle
from bench.data.target import Target
from bench.evaluation.scoring import class_indices
from bench.evaluation.segmenter import Segmenter
from bench.models.devices import choose_device
from bench.runner.choosing import Chooser
from bench.runner.prediction import load_model
from bench.store.results import Results


def suggest(target: Target, count: int, out: Path, run: str | None, results: Results) -> dict[str, Any]:
    """Frames that have labels go into the bundle too, so that one export from CVAT holds them all."""
    everything, labelled = range(len(target)), target.annotated
    if len(labelled) == len(target):
        target.cache.reporter.note(f"Every frame of {target} has a mask. These are the ones to label if none had.")
        labelled = []
    if not 0 < count <= len(target) - len(labelled):
        raise BenchError(f"{target} has {len(target) - len(labelled)} frames left to label. Give -n from 1 to that.")
    _check_nothing_is_lost(out, target)
    chooser = Chooser(target, everything)
    chosen = chooser.order(everything, labelled)[:count]
    run = results.find(run) if run else _best_run(target, results)
    model = load_model(run, None, results) if run else None
    carrier = Carrier(target, labelled, chosen, choose_device(None)) if labelled and target.has_geometry else None

    frames, common = sorted([*labelled, *chosen]), os.path.commonpath([image.parent for image in target.files.images])
    guess = _guesser(target, model, carrier)
    shutil.rmtree(out / "images", ignore_errors=True)
    names = [target.files.images[frame].relative_to(common) for frame in frames]
    masks = (target.mask(frame) if frame in labelled else guess(frame) for frame in frames)
    write_bundle(out, target.card.class_names, zip(names, masks, strict=True))
    for name in names:
        (out / "images" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(common / name, out / "images" / name)
    return {
        "frames": target.frame_names(chosen),
        "chosen_by": chooser.basis,
        "already_labelled": len(labelled),
        "masks_from": [source for source, used in (("carried labels", carrier), (f"run {run}", run)) if used],
        "folder": str(out),
    }


def _check_nothing_is_lost(out: Path, target: Target) -> None:
    if out.exists() and not {path.name for path in out.iterdir()} <= {*BUNDLE_FILES, "images"}:
        raise BenchError(f"{out} holds other files than an earlier suggestion. Choose another folder for --out.")
    if (out / "images").exists() and not (out / BUNDLE_FILES[0]).exists():
        raise BenchError(f"{out / 'images'} is not part of an earlier suggestion. Choose another folder for --out.")
    if any(image.resolve().is_relative_to(out.resolve()) for image in target.files.images):
        raise BenchError(
            f"{out} holds images of {target} itself, which would be lost. Choose another folder for --out."
        )


def _guesser(
    target: Target, model: Segmenter | None, carrier: Carrier | None
) -> Callable[[int], NDArray[np.int16] | None]:
    def guess(frame: int) -> NDArray[np.int16] | None:
        """Carried labels are right more often than a model is, so the model only fills their gaps."""
        if model is None and carrier is None:
            return None
        image = open_colour(target.files.images[frame])
        labels = carrier.labels(frame, shape_of(image)) if carrier else np.full(shape_of(image), VOID, np.int16)
        if model is None:
            return labels
        predicted = class_indices(model, target)[model.predict(image)]
        return np.where((labels == VOID) & (predicted < len(target.card.classes)), predicted, labels)

    return guess


def _best_run(target: Target, results: Results) -> str | None:
    """Among those on this target that kept a model: the most labels, and then the best score."""
    candidates = []
    for run in results.ids():
        with suppress(BenchError):
            if results.model_path(run).exists() and (record := results.load(run)).metrics:
                if (record.target, record.dataset.scene) != (target.name, target.files.scene):
                    continue
                candidates.append((record.preset != "smoke", len(record.labelled_frames), record.metrics.miou, run))
    return max(candidates)[-1] if candidates else None
