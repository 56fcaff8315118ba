"""A synthetic pretraining corpus from our own generator. It is rendered into the cache, one apartment at a time."""

import math
from functools import partial

from bench.core.errors import BenchError
from bench.core.workspace import allocated_cores
from bench.data.labels import LabelTable
from bench.data.readers.base import Availability, Reader
from bench.data.samples import MaskSamples, Samples
from bench.store.cache import Cache
from bench.store.keys import content_key

VIEWS_PER_APARTMENT = 50
DEFAULT_FRAMES = 5000
MAX_FRAMES = 1_000_000


class ProceduralReader(Reader):
    def availability(self) -> Availability:
        return Availability(True, "generated on first use")

    def samples(self, scene: str, cache: Cache, *, frames: int, size: int) -> Samples:
        if frames > MAX_FRAMES:
            raise BenchError(f"The generated corpus is limited to {MAX_FRAMES} frames. Lower supervised.frames.")
        return _Corpus(LabelTable(self.name, self.card), cache, frames or DEFAULT_FRAMES, size)


class _Corpus(MaskSamples):
    def __init__(self, table: LabelTable, cache: Cache, frames: int, size: int) -> None:
        # Listing datasets should not pay for the renderer's imports.
        from bench.scenes import corpus

        self.cache = cache
        self.recipe = [corpus.VERSION, VIEWS_PER_APARTMENT, size, table.key]
        self.write = partial(corpus.write_scene, size=size, views=VIEWS_PER_APARTMENT, workers=allocated_cores())
        self.keys = [content_key(self.recipe, scene) for scene in range(math.ceil(frames / VIEWS_PER_APARTMENT))]
        pairs = [
            corpus.view_files(cache.root / "corpus" / key, view)
            for key in self.keys
            for view in range(VIEWS_PER_APARTMENT)
        ]
        super().__init__(pairs[:frames], table)

    def generate(self) -> None:
        with self.cache.reporter.task("Rendering apartments", len(self.keys)) as advance:
            for scene, key in enumerate(self.keys):
                self.cache.folder("corpus", key, partial(self.write, scene=scene))
                advance(1)
