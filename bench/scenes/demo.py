"""The `demo` target: a generated apartment, rendered to files."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from bench.scenes.apartment.generate import generate_apartment
from bench.scenes.raycast import RayCaster
from bench.scenes.render import Renderer, face_labels, write_views
from bench.scenes.shading import Shader
from bench.scenes.viewgrid import ViewGrid

VERSION: int = 1  # a cache key: raise it with any change to what a seed renders


def write_apartment(
    folder: Path,
    seed: int,
    *,
    size: int = 256,
    views: int = 320,
    workers: int,
    advance: Callable[[int], None] = lambda count: None,
) -> None:
    """Write `views` frames of `size` x `size` pixels, in walk order, into the existing empty `folder`.

    The layout is Semantic-NeRF's; see `write_views`. The bytes do not depend on `workers`. `advance(n)` is called on
    the calling thread as n more views finish.
    """
    scene_rng, light_rng = np.random.default_rng(seed).spawn(2)
    renderer = apartment_renderer(scene_rng, light_rng, size=size, workers=workers)
    write_views(folder, renderer, ViewGrid().poses(renderer.caster, views), workers=workers, advance=advance)


def apartment_renderer(
    scene_rng: np.random.Generator, light_rng: np.random.Generator, *, size: int, workers: int
) -> Renderer:
    """Generate an apartment and bake its light."""
    apartment = generate_apartment(scene_rng)
    mesh = apartment.mesh()
    # Small frames cannot show the difference that more light samples make.
    samples = min(max(size // 5, 6), 50)
    shader = Shader(mesh, apartment.lighting, light_rng, samples=samples, workers=workers)
    return Renderer(RayCaster(mesh.vertices, mesh.faces), face_labels(mesh.labels), shader.colours, size)
