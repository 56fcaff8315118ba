"""Camera poses for a robot that tours one storey of a mesh. Free floor is found with rays alone.

Lengths are metres and z is up.
"""

from dataclasses import dataclass
from math import ceil, inf

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from bench.core.errors import BenchError
from bench.scenes.raycast import Floats, Indices, RayCaster

# Longer than any walk, so that a tour finishes one island before it goes to the next.
ISLAND_DISTANCE = 10_000


@dataclass(frozen=True, kw_only=True)
class ViewGrid:
    """Where the robot may stand and how it looks around."""

    floor: float = 0  # its height
    floor_tolerance: float = 0.04  # a rug is floor
    # The square metres from which floor that is cut off from the largest stretch is visited too.
    least_island: float = inf
    headings: int = 10  # at eight, adjacent 90 degree views would share only about 0.3 of their union
    camera_height: float = 1.2
    pitch_degrees: float = 12.0  # below the horizon
    cell: float = 0.2
    body_clearance: float = 0.3  # from anything at or below the camera
    camera_clearance: float = 0.85  # from anything level with the camera, so that no view is all wall

    def poses(self, caster: RayCaster, views: int) -> Floats:
        """(views, 4, 4) camera-to-world matrices with OpenCV axes: a full turn at each stop of a short walk."""
        cells, steps = self._reachable_floor(caster)
        if not len(cells):
            raise BenchError(
                f"Cannot place views: the mesh has no floor at z = {self.floor:g}. It must be in metres, z up."
            )
        candidates, count = self._roomy(caster, cells), ceil(views / self.headings)
        if not 0 < count <= len(candidates):
            limit = len(candidates) * self.headings
            raise BenchError(f"Cannot place {views} views: this scene's free floor has room for 1 to {limit}.")
        stops = candidates[_spread(cells[candidates], count)]
        distances = csgraph.dijkstra(steps, directed=False, indices=stops)[:, stops]
        walk = stops[_short_tour(np.minimum(distances, ISLAND_DISTANCE + cdist(cells[stops], cells[stops])))]
        angles = 2 * np.pi * np.arange(self.headings) / self.headings
        return np.stack([self._pose(cells[stop], angle) for stop in walk for angle in angles][:views])

    def standing_room(self, caster: RayCaster) -> int:
        """How many stops there is room for."""
        cells, _ = self._reachable_floor(caster)
        return len(self._roomy(caster, cells)) if len(cells) else 0

    def _roomy(self, caster: RayCaster, cells: Floats) -> Indices:
        roomy = self._clearance(caster, cells, self.camera_height) >= self.camera_clearance
        for fraction in (0.1, 0.35, 0.6):
            roomy &= self._clearance(caster, cells, fraction * self.camera_height) >= self.body_clearance
        return np.flatnonzero(roomy)

    def _reachable_floor(self, caster: RayCaster) -> tuple[Floats, sparse.csr_array]:
        """(N, 3) cell centres, and the (N, N) lengths of the steps between them."""
        low, high = caster.bounds
        x, y = np.meshgrid(*(np.arange(low[axis] + self.cell / 2, high[axis], self.cell) for axis in (0, 1)))
        cells = np.stack([x.ravel(), y.ravel(), np.full(x.size, self.floor)], axis=1)
        eye = np.array([0, 0, self.camera_height])
        drop = caster.first_hits(cells + eye, (0, 0, -1)).distance
        cells = cells[np.abs(drop - self.camera_height) < self.floor_tolerance]
        if not len(cells):
            return cells, sparse.csr_array((0, 0))
        start, end = KDTree(cells).query_pairs(1.5 * self.cell, output_type="ndarray").T
        offsets = cells[end] - cells[start]
        free = ~caster.blocked(cells[start] + eye, offsets) & ~caster.blocked(cells[start] + eye / 4, offsets)
        lengths = np.linalg.norm(offsets[free], axis=1)
        steps = sparse.csr_array((lengths, (start[free], end[free])), shape=(len(cells), len(cells)))
        # The inside of a cupboard has floor too, but no way in.
        _, component = csgraph.connected_components(steps, directed=False)
        sizes = np.bincount(component)
        kept = np.flatnonzero((component == sizes.argmax()) | (sizes[component] * self.cell**2 >= self.least_island))
        return cells[kept], steps[kept][:, kept]

    @staticmethod
    def _clearance(caster: RayCaster, cells: Floats, height: float) -> Floats:
        angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
        fan = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
        distance = caster.first_hits(cells[:, None] + np.array([0, 0, height]), fan).distance
        return np.asarray(distance.reshape(len(cells), -1).min(axis=1))

    def _pose(self, cell: Floats, heading: float) -> Floats:
        pitch = np.radians(self.pitch_degrees)
        forward = np.array([np.cos(heading) * np.cos(pitch), np.sin(heading) * np.cos(pitch), -np.sin(pitch)])
        right = np.array([np.sin(heading), -np.cos(heading), 0])
        pose = np.eye(4)
        pose[:3] = np.column_stack(
            [right, np.cross(forward, right), forward, [*cell[:2], self.floor + self.camera_height]]
        )
        return pose


def _spread(points: Floats, count: int) -> Indices:
    """Choose `count` distinct points that cover the rest evenly."""
    squared = cdist(points, points, "sqeuclidean")
    chosen = [0]
    while len(chosen) < count:
        chosen.append(int(squared[chosen].min(axis=0).argmax()))
    # Farthest-first reaches every room but hugs the walls. Moving each choice to the middle of its share mends that.
    for _ in range(8):
        owner = squared[chosen].argmin(axis=0)
        shares = [np.flatnonzero(owner == index) for index in range(count)]
        chosen = [int(share[squared[np.ix_(share, share)].sum(axis=0).argmin()]) for share in shares]
    return np.array(chosen)


def _short_tour(distances: Floats) -> Indices:
    """The shortest of the nearest-neighbour walks from each start, given (N, N) distances."""
    count = len(distances)
    starts = np.arange(count)
    tours, lengths = [starts], np.zeros(count)
    visited = np.eye(count, dtype=bool)
    for _ in range(count - 1):
        remaining = np.where(visited, np.inf, distances[tours[-1]])
        tours.append(remaining.argmin(axis=1))
        lengths += remaining.min(axis=1)
        visited[starts, tours[-1]] = True
    return np.asarray(np.array(tours)[:, lengths.argmin()])
