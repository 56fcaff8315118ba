"""Find what a recording's poses and depth values mean, by trying each reading and measuring reprojection."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any, NamedTuple, get_args

import numpy as np
import torch

from bench.core.errors import BenchError
from bench.data.camera import Camera
from bench.data.images import stored_shape, working_shape
from bench.data.poses import Convention, recentred
from bench.data.readers.folders import RecordingFiles
from bench.geometry.reprojection import Views, grid_on_pixels, reproject

# Millimetres, TUM, L515, NICE-SLAM, KITTI, tenths of a millimetre, centimetres, 10 m in a byte, metres.
USUAL_UNITS = (1000, 5000, 4000, 6553.5, 256, 10000, 100, 25.5, 1)
# The typical depth, in the poses' own unit, is searched from a desk to a street, and on to millimetre poses.
TYPICAL_DEPTHS = np.geomspace(0.2, 10_000, 42)
REFINEMENTS = np.geomspace(0.85, 1.18, 23)
LENS_FACTORS = (0.6, 0.75, 0.88, 1.14, 1.33, 1.67)
ANCHORS, STRIDES, SIDE, GRID_SIDE = 14, (1, 2, 4, 9, 20, 45, 100), 192, 12
RELATIVE_NOISE = 0.02
# Of all the points tried. A scale that is far off leaves only the views from one spot overlapping, and those agree.
LEAST_SUPPORT = 0.15
# Real recordings score 0.75 to 0.95 when read rightly, and under 0.5 with a wrong convention.
LEAST_AGREEMENT = 0.45
CLEAR_LEAD = 0.9


class Reading(NamedTuple):
    agreement: float  # the share of comparable points whose depths agree
    convention: Convention
    units: float

    def options(self, has_quaternions: bool) -> dict[str, Any]:
        pose = self.convention.model_dump(exclude=set() if has_quaternions else {"quaternion"})
        return {"pose": pose, "depth_units_per_metre": self.units}


def plausible_readings(files: RecordingFiles, fixed: Mapping[str, str], units: float | None) -> list[Reading]:
    """The best first, and more than one if the evidence is unclear. `fixed` holds fields of `Convention`."""
    sample = _Sample(files)
    choices: dict[str, Any] = {name: get_args(field.annotation) for name, field in Convention.model_fields.items()}
    if files.poses.named_order or not files.poses.has_quaternions:
        # What a heading names is tried first, and so wins a tie.
        named = files.poses.named_order
        choices["quaternion"] = sorted(choices["quaternion"], key=lambda order: order != named)[: 1 + bool(named)]
    choices |= {name: (value,) for name, value in fixed.items()}
    conventions = [Convention(**dict(zip(choices, values, strict=True))) for values in product(*choices.values())]

    readings = sorted((sample.best_reading(each, units) for each in conventions), key=lambda each: -each.agreement)
    best = readings[0]
    sample.check_lens(best)
    if best.agreement < LEAST_AGREEMENT:
        raise BenchError(
            f"No reading of the poses and depth in {files.root} makes its views agree: the best has "
            f"{best.agreement:.0%} of points agreeing. Check the field of view, that each pose is its own frame's and "
            "the camera's, not the robot's, and that depth is aligned to colour. --poses none imports it without."
        )
    rivals = [each for each in readings if each.agreement > CLEAR_LEAD * best.agreement]
    if named_rivals := [each for each in rivals if each.convention.quaternion == files.poses.named_order]:
        rivals = named_rivals
    if units is None:
        # A camera that only turns says nothing about the scale.
        others = (sample.reading(best.convention, usual) for usual in USUAL_UNITS if not 0.6 < usual / best.units < 1.6)
        rivals += [each for each in others if each.agreement > CLEAR_LEAD * best.agreement]
    return rivals


class _Sample:
    """Pairs of frames from all over the walk, near and far apart."""

    def __init__(self, files: RecordingFiles) -> None:
        self.files = files
        posed = files.poses.known
        usable = [(frame, path) for frame, path in enumerate(files.depths) if path and posed[frame]]
        anchors = np.unique(np.linspace(0, max(0, len(usable) - 2), ANCHORS).astype(int))
        pairs = np.array([(at, at + stride) for at in anchors for stride in STRIDES if at + stride < len(usable)])
        if not len(pairs):
            raise BenchError(f"{files.root} has fewer than two frames with both depth and a pose. Give --poses none.")
        places, inverse = np.unique(pairs, return_inverse=True)
        self.frames, self.pairs = [usable[place][0] for place in places], torch.from_numpy(inverse.reshape(-1, 2))

        camera: Camera = files.options.model_copy(update={"depth_units_per_metre": 1})
        self.native = stored_shape(next(iter(files.images.values())))
        shape = working_shape(self.native, SIDE)
        self.stored = torch.from_numpy(
            np.stack([camera.z_depth(camera.stored_depth(usable[at][1]), shape) for at in places])
        )
        if not self.stored.any():
            raise BenchError(f"Depth maps such as {usable[0][1]} hold no measurement. Export them again.")
        self.intrinsics = torch.from_numpy(camera.normalised(self.native)).expand(len(places), 4)
        self.typical = float(self.stored[self.stored > 0].median())
        self._poses: dict[Convention, torch.Tensor] = {}

    def best_reading(self, convention: Convention, units: float | None) -> Reading:
        def best(candidates: Any) -> Reading:
            return max((self.reading(convention, float(each)) for each in candidates), key=lambda each: each.agreement)

        if units:
            return self.reading(convention, units)
        found = best(best(self.typical / TYPICAL_DEPTHS).units * REFINEMENTS)
        usual = best([each for each in USUAL_UNITS if 0.95 < each / found.units < 1.05] or [found.units])
        return usual if usual.units in USUAL_UNITS else found._replace(units=float(f"{found.units:.3g}"))

    def reading(self, convention: Convention, units: float, lens: float = 1) -> Reading:
        if convention not in self._poses:
            self._poses[convention] = torch.from_numpy(recentred(self.files.poses.matrices(convention)[self.frames]))
        # Scaling the positions up is the same as scaling every depth map down.
        poses = self._poses[convention].clone()
        poses[:, :3, 3] *= units
        views = Views(self.stored, poses, self.intrinsics * torch.tensor([lens, lens, 1, 1]))
        carried = reproject(views, self.pairs[:, 0], self.pairs[:, 1], grid_on_pixels(views, GRID_SIDE))
        comparable = carried.surface_depth > 0
        errors = (carried.depth / carried.surface_depth - 1)[comparable]
        agreeing = float(torch.exp(-((errors / RELATIVE_NOISE) ** 2) / 2).sum())
        # A point behind the surface may be hidden by it, which says little against the reading.
        counted = float(torch.where(errors > 3 * RELATIVE_NOISE, 0.5, 1).sum())
        return Reading(agreeing / max(counted, LEAST_SUPPORT * comparable.numel()), convention, units)

    def check_lens(self, best: Reading) -> None:
        trials = {factor: self.reading(best.convention, best.units, factor).agreement for factor in LENS_FACTORS}
        factor = max(trials, key=lambda factor: trials[factor])
        if trials[factor] > LEAST_AGREEMENT and CLEAR_LEAD * trials[factor] > best.agreement:
            given, better = (math.degrees(2 * math.atan(0.5 / (self.intrinsics[0, 0] * each))) for each in (1, factor))
            raise BenchError(
                f"The views in {self.files.root} agree better with a horizontal field of view near {better:.0f} "
                f"degrees than with {given:.0f}. Check --fov: it is neither the vertical nor the diagonal angle."
            )
