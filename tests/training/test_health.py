import numpy as np
import pytest
import torch

from bench import TrainingFailed
from bench.models.network import Network
from bench.training.health import check_features, effective_rank, feature_spread
from bench.training.objective import Objective


@pytest.fixture
def objective():
    images = np.random.default_rng(0).integers(256, size=(4, 64, 64, 3)).astype(np.uint8)
    return Objective(Network("resnet18", seed=0), images)


def test_spread_and_rank_of_known_features():
    torch.manual_seed(0)
    noise = torch.randn(5000, 16, dtype=torch.float64)
    assert float(feature_spread(noise)) == pytest.approx(1, abs=0.01)
    assert float(feature_spread(noise[:1].expand(9, -1))) == pytest.approx(0, abs=1e-9)
    assert effective_rank(noise) == pytest.approx(16, abs=0.1)
    assert effective_rank(torch.nn.functional.pad(noise[:, :3], (0, 13)) + 7) == pytest.approx(3, abs=0.01)


def test_an_untrained_network_is_healthy(objective):
    assert check_features(objective, {"loss": torch.ones(1)}, "pretrain")["decoder_rank"] > 10


@pytest.mark.parametrize(
    ("damage", "status"),
    [
        (lambda network: network.decoder.extra.weight.zero_(), "collapsed"),
        (lambda network: network.decoder.extra.weight.fill_(1), "collapsed"),
        (lambda network: network.encoder.model.conv1.weight.zero_(), "collapsed"),
        (lambda network: network.encoder.model.bn1.running_var.fill_(torch.nan), "diverged"),
    ],
    ids=["constant", "rank one", "dead encoder", "NaN statistics"],
)
def test_broken_features_are_caught_behind_a_finite_loss(objective, damage, status):
    with torch.no_grad():
        damage(objective.network)
    with pytest.raises(TrainingFailed) as failure:
        check_features(objective, {"loss": torch.ones(1)}, "pretrain")
    assert failure.value.status == status


def test_a_loss_that_was_always_empty_is_no_training(objective):
    with pytest.raises(TrainingFailed, match="empty at every step"):
        check_features(objective, {"loss": torch.zeros(5)}, "pretrain")


def test_a_collapsed_head_is_caught_above_a_healthy_encoder(objective):
    with pytest.raises(TrainingFailed, match="own outputs collapsed"):
        check_features(objective, {"loss": -torch.ones(2), "spread": torch.tensor([0.9, 1e-5])}, "pretrain")
