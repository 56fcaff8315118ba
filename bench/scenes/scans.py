"""Views of a scanned building, from a robot that tours each of its storeys."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench.core.errors import BenchError
from bench.scenes.raycast import Floats, Indices, RayCaster
from bench.scenes.render import Label, Renderer, Shade, write_views
from bench.scenes.viewgrid import ViewGrid

VERSION: int = 1  # a cache key: raise it with any change to what a scan renders
HEIGHT_STEP = 0.1
# Floor within this height of a storey's is a step or a landing of that storey.
STOREY_REACH = 1.2
LEAST_STOREY_SHARE = 0.1
# A scanned floor is neither flat nor quite level, and closed doors cut it into islands.
SCAN_GRID = ViewGrid(floor_tolerance=0.12, least_island=1.5)
# A cramped scene gets views from nearer its walls.
CAMERA_CLEARANCES = (0.85, 0.6, 0.4)


@dataclass(frozen=True, kw_only=True)
class Scan:
    """Lengths are metres and z is up."""

    source: Path
    caster: RayCaster
    shade: Shade
    label: Label
    floor: Floats  # (F, 3, 3) the corners of the triangles that are labelled as floor


def write_scan(
    folder: Path, scan: Scan, *, size: int, views: int, workers: int, advance: Callable[[int], None]
) -> None:
    renderer = Renderer(scan.caster, scan.label, scan.shade, size)
    write_views(folder, renderer, tour(scan, views), workers=workers, advance=advance)


def tour(scan: Scan, views: int) -> Floats:
    """Each storey gets its share of the stops, from the lowest up."""
    stops = -(-views // SCAN_GRID.headings)
    for clearance in CAMERA_CLEARANCES:
        grids = [replace(SCAN_GRID, floor=height, camera_clearance=clearance) for height in storey_heights(scan.floor)]
        room = np.array([grid.standing_room(scan.caster) for grid in grids], int)
        if room.sum() >= stops:
            shares = np.diff(np.rint(np.cumsum(room) * stops / room.sum()).astype(int), prepend=0)
            poses = [
                grid.poses(scan.caster, share * grid.headings)
                for grid, share in zip(grids, shares, strict=True)
                if share
            ]
            return np.concatenate(poses)[:views]
    raise BenchError(
        f"{scan.source} has free floor for {room.sum() * SCAN_GRID.headings} views, not {views}. It must be in metres "
        "with z up, and have faces labelled as floor. For a small room, lower options.views in the card."
    )


def storey_heights(floor: Floats) -> list[float]:
    normals = np.cross(floor[:, 1] - floor[:, 0], floor[:, 2] - floor[:, 0])
    heights, areas = floor[:, :, 2].mean(1), np.abs(normals[:, 2]) / 2
    storeys: dict[float, float] = {}
    while areas.sum() > LEAST_STOREY_SHARE * max(storeys.values(), default=0):
        steps: Indices = np.floor((heights - heights.min()) / HEIGHT_STEP).astype(int)
        commonest = steps == np.bincount(steps, areas).argmax()
        height = float(np.average(heights[commonest], weights=areas[commonest]))
        near = np.abs(heights - height) < STOREY_REACH
        storeys[height], areas = areas[near].sum(), np.where(near, 0, areas)
    return sorted(height for height, area in storeys.items() if area >= LEAST_STOREY_SHARE * max(storeys.values()))
