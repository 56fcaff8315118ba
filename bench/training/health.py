"""Catch training that went wrong without raising. Collapsed features give a finite loss, so NaN is not enough."""

import torch
import torch.nn.functional as F
from torch import Tensor

from bench.core.errors import TrainingFailed
from bench.data.crops import network_input
from bench.training.objective import Objective

PROBE_FRAMES = 8
# Healthy networks score hundreds of times more.
MIN_SPREAD = 1e-3


def check_losses(losses: Tensor, checked: int, stage: str) -> None:
    """Fail on a loss that is not finite. The first `checked` are known to be."""
    finite = losses[checked:].isfinite()
    if not finite.all():
        step = checked + int(finite.logical_not().nonzero()[0]) + 1
        raise TrainingFailed("diverged", f"The loss became {losses[step - 1]} at step {step}. Lower {stage}.lr.")


def check_features(objective: Objective, curves: dict[str, Tensor], stage: str) -> dict[str, float]:
    """Measure what each trained part makes of a few whole frames, and fail if it no longer tells pixels apart."""
    if "spread" in curves and (spread := float(curves["spread"][-1])) < MIN_SPREAD:
        raise TrainingFailed(
            "collapsed", f"The method's own outputs collapsed (spread {spread:.1e}). Lower {stage}.lr."
        )
    if not curves[objective.logged[0]].any():
        raise TrainingFailed(
            "collapsed", "The loss was empty at every step, so nothing was learnt. Relax its settings."
        )
    network = objective.network.eval()
    frames = objective.images[:: max(1, len(objective.images) // PROBE_FRAMES)][:PROBE_FRAMES]
    images = network_input(frames)
    health: dict[str, float] = {}
    for part in objective.trained_parts:
        with torch.no_grad():
            features = (network.encode(images) if part == "encoder" else network(images)).flatten(0, 2).double()
        if not features.isfinite().all():
            raise TrainingFailed("diverged", f"The {part}'s features are not finite. Lower {stage}.lr.")
        spread, rank = float(feature_spread(features)), effective_rank(features)
        if spread < MIN_SPREAD or rank < objective.min_rank:
            raise TrainingFailed(
                "collapsed",
                f"The {part}'s features collapsed (spread {spread:.1e}, rank {rank:.1f}). "
                f"Lower {stage}.lr or {stage}.weight_decay, and check that the images are not blank.",
            )
        health |= {f"{part}_spread": spread, f"{part}_rank": rank}
    return health


def feature_spread(features: Tensor) -> Tensor:
    """The total standard deviation of the (N, C) rows' directions: 1 if they point everywhere, 0 if one way."""
    return F.normalize(features.detach(), dim=1).var(0, correction=0).sum().sqrt()


def effective_rank(features: Tensor) -> float:
    """The exponential of the entropy of the centred rows' singular values (Roy and Vetterli 2007)."""
    centred = features - features.mean(0)
    singular = torch.linalg.eigvalsh(centred.T @ centred).clamp(min=0).sqrt()
    return float(torch.special.entr(singular / singular.sum().clamp(min=1e-30)).sum().exp())
