"""Check that depth and poses agree, and find the frames whose poses do not. Nothing trains on geometry before this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bench.core.errors import BenchError
from bench.data.frames import Geometry
from bench.data.memory import room_for_frames
from bench.geometry.overlap import COARSE_GRID_SIDE, GRID_SIDE, agreement_counts, candidate_pairs, overlap_iou
from bench.geometry.reprojection import Views, grid_on_pixels, read_nearest, reproject
from bench.store.cache import Cache
from bench.store.files import Arrays
from bench.store.keys import content_key

# Raise it with any change to which frames or pairs come out, and with it the versions of all that train on them.
VERSION = 1
TOLERANCE = 0.05
# Right geometry scores about 0.01, from a real Kinect too. Wrong axes, units or field of view score 0.2 to 0.8, and
# still leave some pairs to train on.
MAX_CONTRADICTION = 0.15
# A frame is left out if it contradicts its neighbours this much, and this many times more than is usual in its scene.
BAD_FRAME_CONTRADICTION, BAD_FRAME_FACTOR = 0.1, 5
LEAST_POINTS = 30
PAIRS_PER_TASK_STEP = 8192
SAMPLED_FRAMES = 512


@dataclass(frozen=True)
class CheckedViews:
    geometry: Geometry
    preferred_device: torch.device
    cache: Cache
    tolerance: float = TOLERANCE

    @property
    def device(self) -> torch.device:
        fits = self.geometry.depth.nbytes <= room_for_frames(self.preferred_device)
        return self.preferred_device if fits else torch.device("cpu")

    @cached_property
    def views(self) -> Views:
        """A bad frame's pose is not finite here, so nothing is seen from it or in it."""
        poses = self._all_views.poses.clone()
        poses[self.bad_frames] = torch.nan
        return self._all_views._replace(poses=poses)

    @property
    def lost_frames(self) -> list[int]:
        """Those that came without a pose."""
        return np.flatnonzero(np.isnan(self.geometry.poses).any(axis=(1, 2))).tolist()

    @cached_property
    def bad_frames(self) -> list[int]:
        pairs, counts = self._agreement["pairs"], self._agreement["counts"]
        bad: list[int] = []
        # A bad frame makes its neighbours look bad too, so the worst go first and the rest are judged again.
        while True:
            kept = ~np.isin(pairs, bad).any(1)
            agreeing, contradicting = (
                np.bincount(pairs[kept].ravel(), column.repeat(2), len(self.geometry.poses))
                for column in counts[kept].T
            )
            shares = contradicting / np.maximum(agreeing + contradicting, LEAST_POINTS)
            usual = np.median(shares[agreeing > 0]) if agreeing.any() else 0
            if shares.max() <= (limit := max(BAD_FRAME_CONTRADICTION, BAD_FRAME_FACTOR * usual)):
                return sorted(bad)
            bad += np.flatnonzero(shares > max(limit, 0.8 * shares.max())).tolist()

    @cached_property
    def contradiction(self) -> float:
        """Of the points that two good views should share, the share that hang in empty space."""
        kept = ~np.isin(self._agreement["pairs"], self.bad_frames).any(1)
        agreeing, contradicting = self._agreement["counts"][kept].sum(0)
        return float(contradicting / max(agreeing + contradicting, 1))

    def require_consistent(self) -> None:
        if self.contradiction > MAX_CONTRADICTION or 3 * len(self.bad_frames) > len(self.geometry.poses):
            raise BenchError(
                f"Depth and poses contradict each other: {self.contradiction:.0%} of the points that two views should "
                f"share hang in empty space, and {len(self.bad_frames)} more frames fit no other. Check the poses' "
                "direction, axes and order, and the card's depth units and field of view; `bench data add` finds them. "
                "For very noisy depth, raise regconsist.depth_tolerance."
            )

    def left_out(self) -> str:
        reasons = {"no pose": self.lost_frames, "a pose that contradicts the other views": self.bad_frames}
        return " ".join(f"Frames left out for {reason}: {len(frames)}." for reason, frames in reasons.items() if frames)

    def overlaps(self) -> tuple[Tensor, Tensor]:
        """(P, 2) pairs of good frames, and their IoU."""
        pairs = torch.from_numpy(self._agreement["pairs"])

        def measure() -> Arrays:
            iou = partial(overlap_iou, self.views, tolerance=self.tolerance)
            return {"iou": self._over(pairs, "Measuring view overlap", iou)}

        return pairs, torch.from_numpy(self.cache.arrays("overlap", self._key("iou"), measure)["iou"])

    def share_seen(self, frames: Sequence[int], by: Sequence[int]) -> float:
        """The share of the surface in `frames` that any of the frames `by` sees."""
        grid = grid_on_pixels(self.views, COARSE_GRID_SIDE)
        others, seen, known = torch.tensor(by, device=self.device), 0, 0
        for frame in torch.tensor(frames[:: max(1, len(frames) // SAMPLED_FRAMES)], device=self.device)[:, None]:
            seen += int(reproject(self.views, frame, others, grid).visible(self.tolerance).any(0).sum())
            known += int((read_nearest(self.views.depth, frame, grid) > 0).sum())
        return seen / max(known, 1)

    def median_error(self) -> float | None:
        """In metres, between the depths of consecutive frames."""
        frames = len(self.geometry.poses)
        sources = torch.arange(0, frames - 1, max(1, frames // SAMPLED_FRAMES), device=self.device)
        carried = reproject(self.views, sources, sources + 1, grid_on_pixels(self.views, GRID_SIDE))
        errors = torch.where(carried.surface_depth > 0, (carried.depth - carried.surface_depth).abs(), torch.nan)
        median = errors.nanmedian(1).values.nanmedian()
        return float(median) if median.isfinite() else None

    @cached_property
    def _all_views(self) -> Views:
        arrays = (self.geometry.depth, self.geometry.poses, self.geometry.intrinsics)
        return Views(*(torch.from_numpy(array).to(self.device) for array in arrays))

    @cached_property
    def _agreement(self) -> Arrays:
        def measure() -> Arrays:
            pairs, tolerance = candidate_pairs(self._all_views).cpu(), max(self.tolerance, TOLERANCE)
            counts = self._over(
                pairs, "Checking depth and poses", lambda batch: agreement_counts(self._all_views, batch, tolerance)
            )
            return {"pairs": pairs.numpy()[counts.any(1)], "counts": counts[counts.any(1)]}

        return self.cache.arrays("overlap", self._key("agreement"), measure)

    def _over(self, pairs: Tensor, description: str, measure: Callable[[Tensor], Tensor]) -> NDArray[Any]:
        found = []
        with self.cache.reporter.task(description, len(pairs)) as advance:
            for batch in pairs.split(PAIRS_PER_TASK_STEP):
                found.append(measure(batch.to(self.device)).numpy(force=True))
                advance(len(batch))
        return np.concatenate(found)

    def _key(self, kind: str) -> str:
        return content_key(VERSION, kind, self.geometry.fingerprint, self.geometry.depth.shape, self.tolerance)
