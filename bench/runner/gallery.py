"""The report's pictures: test frames, their masks, and what the stored models make of them."""

from collections.abc import Iterator
from contextlib import contextmanager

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
    last = table.baseline if table.baseline in runs else best_first[-1]
    shown = list(dict.fromkeys([*best_first[: MODELS - 1], last]))

    with _told_in_private("The dataset was not at hand.", cache):
        target = open_target(target_name(table), workspace, cache)
        unchanged = target.fingerprint == first.dataset.fingerprint
    if not unchanged:
        raise BenchError("The dataset has changed since these runs.")
    places = np.unique(((np.arange(FRAMES) + 0.5) * len(first.test_frames) / FRAMES).astype(int))
    names = target.frame_names(range(len(target)))
    frames = [names.index(first.test_frames[place]) for place in places]
    photos = [images.open_colour(target.files.images[frame]) for frame in frames]

    from bench.evaluation.scoring import class_indices
    from bench.runner.prediction import load_model

    maps = [[target.mask(frame) for frame in frames]]
    for label in shown:
        with _told_in_private(f"The model of {label} could not be read.", cache):
            segmenter = load_model(runs[label], "cpu", results)
        indices = class_indices(segmenter, target)
        maps.append([indices[ids] for ids in segmenter.predict_all(map(segmenter.prepare, photos))])

    rows = []
    for photo, *labels in zip(photos, *maps, strict=True):
        shape = images.working_shape(images.shape_of(photo), SIDE)
        painted = [paint(images.resize_nearest(each, shape)).quantize() for each in labels]
        rows.append([photo.resize(shape[::-1]), *painted])
    present = sorted({int(label) for column in maps for each in column for label in np.unique(each)} - {VOID})
    legend = {target.card.class_names[label]: f"rgb{colour_of(label)}" for label in present}
    return Gallery(headings=["Image", "Truth", *shown], rows=rows, legend=legend)


@contextmanager
def _told_in_private(on_the_page: str, cache: Cache) -> Iterator[None]:
    """The page is shared, and an error's own message names this machine's folders."""
    try:
        yield
    except BenchError as error:
        cache.reporter.note(f"A gallery is left out: {error}")
        raise BenchError(on_the_page) from None
