"""Labelled views for synthetic pretraining: many apartments, through random cameras with random sensors.

Balloch et al. argue that such variety and noise, more than realism, is what makes synthetic features transfer.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from bench.scenes import demo
from bench.scenes.raycast import Floats
from bench.scenes.viewgrid import ViewGrid

# A cache key. Raise the second number with any change here.
VERSION = (demo.VERSION, 1)
# `demo` apartments draw from streams 0 and 1 of their seed, so none of them is ever in the corpus.
FIRST_STREAM = 2
HEADINGS_PER_STOP = 2


def view_files(folder: Path, view: int) -> tuple[Path, Path]:
    return folder / f"{view}.jpg", folder / f"{view}.png"


def scene_streams(scene: int) -> list[np.random.Generator]:
    """The generators of one corpus scene: for its layout, its light and its cameras."""
    return np.random.default_rng(np.random.SeedSequence(scene, spawn_key=(FIRST_STREAM,))).spawn(3)


def write_scene(folder: Path, *, scene: int, size: int, views: int, workers: int) -> None:
    """Write an image and a mask of label ids for each view. The bytes do not depend on `workers`."""
    layout_rng, light_rng, camera_rng = scene_streams(scene)
    renderer = demo.apartment_renderer(layout_rng, light_rng, size=size, workers=workers)
    poses = ViewGrid(headings=HEADINGS_PER_STOP, pitch_degrees=0).poses(renderer.caster, views)

    def write(view: int, rng: np.random.Generator) -> None:
        drawn = replace(renderer, fov_degrees=rng.uniform(55, 100)).render(_shaken(poses[view], rng))
        image, mask = view_files(folder, view)
        Image.fromarray(_photographed(drawn.rgb, rng)).save(image, quality=int(rng.integers(60, 96)))
        Image.fromarray(drawn.labels).save(mask)

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(write, range(views), camera_rng.spawn(views)))


def _shaken(level_pose: Floats, rng: np.random.Generator) -> Floats:
    """Any heading, and a height, pitch and roll that some robot might have."""
    angles = (rng.uniform(0, 360), rng.uniform(-30, 10), rng.normal(0, 4))
    pose = level_pose.copy()
    pose[:3, :3] = level_pose[:3, :3] @ Rotation.from_euler("YXZ", angles, degrees=True).as_matrix()
    pose[2, 3] = rng.uniform(0.5, 1.6)
    return pose


def _photographed(rgb: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    """Defocus, exposure, white balance, shot noise and read noise, applied to linear light."""
    defocus = rng.uniform(0, 1.2) * len(rgb) / 256
    light = gaussian_filter((rgb / 255) ** 2, (defocus, defocus, 0)) * np.exp(
        rng.normal(0, 0.3) + rng.normal(0, 0.08, 3)
    )
    variance = 10 ** rng.uniform(-4.5, -2.7) * light + 10 ** rng.uniform(-6.5, -5)
    light = rng.normal(light, np.sqrt(variance))
    return np.asarray(np.rint(255 * np.sqrt(light.clip(0, 1))), np.uint8)
