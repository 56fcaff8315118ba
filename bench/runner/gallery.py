"""The report's pictures: test frames, their masks, and what the stored models make of them."""

import numpy as np

from bench.core.errors import BenchError
from bench.core.workspace import Workspace
from bench.data import images
from bench.data.frames import VOID
from bench.data.palette import colour_of, paint
from bench.data.target import open_target
from bench.reporting.report import Gallery
from bench.reporting.sheets import target_name
from bench.reporting.tables import Table
from bench.store.cache import Cache
from bench.store.results import Results

FRAMES = 4
MODELS = 6
SIDE = 192


def draw_gallery(table: Table, workspace: Workspace, cache: Cache) -> Gallery:
    """The best rows and the baseline, all from one seed so that they share their test frames."""
    if table.tested_on:
        raise BenchError("The section of the target that these models trained on has one.")
    results = Results(workspace.results)
    kept = [(row, record) for row in table.rows for record in row.records if results.model_path(record.id).exists()]
    if not kept:
        raise BenchError("These runs kept no model.")
    first = kept[0][1]
    runs = {row.label: record.id for row, record in reversed(kept) if record.seed == first.seed}
    best_first = [row.label for row in table.rows if row.label in runs]
    shown = list(
        dict.fromkeys([*best_first[: MODELS - 1], table.baseline if table.baseline in runs else best_first[-1]])
    )

    try:
        target = open_target(target_name(table), workspace, cache)
    except BenchError as error:
        # The page is shared, and the reason names this machine's folders.
        cache.reporter.note(f"No gallery of {target_name(table)}: {error}")
        raise BenchError("The dataset was not at hand.") from None
    if target.fingerprint != first.dataset.fingerprint:
        raise BenchError("The dataset has changed since these runs.")
    places = np.unique(((np.arange(FRAMES) + 0.5) * len(first.test_frames) / FRAMES).astype(int))
    names = target.frame_names(range(len(target)))
    frames = [names.index(first.test_frames[place]) for place in places]
    photos = [images.open_colour(target.files.images[frame]) for frame in frames]

    from bench.evaluation.scoring import class_indices
    from bench.evaluation.segmenter import Segmenter
    from bench.models.devices import CPU

    maps = [[target.mask(frame) for frame in frames]]
    for label in shown:
        segmenter = Segmenter.load(results.model_path(runs[label]), CPU)
        indices = class_indices(segmenter, target)
        maps.append([indices[ids] for ids in segmenter.predict_all(map(segmenter.prepare, photos))])

    rows = []
    for photo, *labels in zip(photos, *maps, strict=True):
        shape = images.working_shape(images.shape_of(photo), SIDE)
        rows.append(
            [photo.resize(shape[::-1]), *(paint(images.resize_nearest(each, shape)).quantize() for each in labels)]
        )
    present = sorted({int(label) for column in maps for each in column for label in np.unique(each)} - {VOID})
    legend = {target.card.class_names[label]: f"rgb{colour_of(label)}" for label in present}
    return Gallery(headings=["Image", "Truth", *shown], rows=rows, legend=legend)
