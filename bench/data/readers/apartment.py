"""The generated apartment. Its scene name is the generator's seed; it is rendered once, into the cache."""

from pathlib import Path

from pydantic import Field

from bench.core.errors import BenchError
from bench.core.settings import Settings
from bench.core.workspace import allocated_cores
from bench.data.camera import Camera
from bench.data.files import SceneFiles
from bench.data.readers.base import Availability, Reader
from bench.data.readers.semantic_nerf import list_sequence
from bench.store.cache import Cache
from bench.store.keys import content_key


class Rendering(Settings):
    size: int = Field(default=256, ge=32, le=1024)
    views: int = Field(default=320, ge=8, le=4096)


class ApartmentReader(Reader):
    def availability(self) -> Availability:
        return Availability(True, "generated on first use")

    def open(self, scene: str, cache: Cache) -> SceneFiles:
        # Listing datasets should not pay for the renderer's imports.
        from bench.scenes.demo import VERSION, write_apartment

        rendering = self.options(Rendering)
        scene = scene or self.card.default_scene
        if not scene.isdecimal():
            raise BenchError(f"A scene of '{self.name}' is a seed, as in {self.name}:3. '{scene}' is not a number.")
        seed = int(scene)

        def render(folder: Path) -> None:
            with cache.reporter.task("Rendering the apartment", rendering.views) as advance:
                write_apartment(
                    folder, seed, size=rendering.size, views=rendering.views, workers=allocated_cores(), advance=advance
                )

        folder = cache.folder("apartments", content_key(VERSION, seed, rendering.model_dump()), render)
        return list_sequence(folder, scene=str(seed), root=folder, camera=Camera())
