import shutil

import numpy as np
import torch
from support import look, pretraining_objective, run_tiny, walk

from bench.methods import dinov2


def test_averaging_over_views_removes_what_depends_on_the_view(room, monkeypatch):
    points = np.array([look(pose, 8, 12, rays_of_working_shape())[2] for pose in walk(20)])
    noisy = points + np.random.default_rng(0).normal(0, 1, points.shape)
    monkeypatch.setattr(dinov2, "_teacher_features", lambda *arguments: noisy.astype(np.float16))

    def error(views):
        """Of the best linear map from the targets back to the points, since the targets are principal components."""
        targets = pretraining_objective("dinov2", {"dinov2.views": views})[0].targets
        rows = torch.nn.functional.pad(targets.permute(0, 2, 3, 1).flatten(0, 2).double(), (0, 1), value=1).numpy()
        return np.linalg.lstsq(rows, points.reshape(-1, 3), rcond=None)[1].sum()

    assert error(6) < 0.5 * error(0)


def rays_of_working_shape():
    rows, columns = np.mgrid[:8, :12] + 0.5
    return np.stack([columns / 6 - 1, (rows / 4 - 1) * 48 / 64, np.ones_like(rows)], -1)


def test_without_geometry_it_says_so_and_its_loss_falls(room):
    shutil.rmtree(room / "depth")
    (room / "traj_w_c.txt").unlink()
    record = run_tiny("dinov2", {"pretrain.steps": 60, "pretrain.batch": 4, "pretrain.lr": 0.003})
    losses = record.pretraining.weights.training.curves["loss"]
    assert record.changes["dinov2.views"] == 0 and "geometry" not in record.pretraining.consumed
    assert np.mean(losses[-5:]) < np.mean(losses[:5]) - 0.1
