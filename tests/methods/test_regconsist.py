import numpy as np
import pytest
import torch
import torch.nn.functional as F
from support import look, pretraining_objective, walk

from bench.geometry.matching import RegionMatches
from bench.methods.regconsist import objective as module
from bench.methods.regconsist.sampling import PixelPairs, draw_exact_pairs, draw_region_pairs
from bench.models.bilinear import bilinear_taps

DRAWS = 100_000
# Two images of ten pixels. Sizes: 6, 2 and 1, then 3 and 7.
IDS = torch.tensor([[0, 1, 0, 0, -1, 2, 0, 0, 1, 0], [2, 2, 0, 2, 2, 0, 2, 2, 0, 2]])


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def shares(pixels):
    return torch.bincount(pixels, minlength=20).view(2, 10) / len(pixels)


def assert_distribution(pixels, expected):
    torch.testing.assert_close(shares(pixels), expected / expected.sum(), rtol=0.08, atol=0)


@pytest.mark.parametrize("balanced", [False, True])
def test_exact_pairs_are_covisible_and_drawn_as_stated(balanced):
    partner = torch.stack((torch.randperm(10), torch.randperm(10)))
    covisible = torch.arange(20).view(2, 10) % 7 != 0
    pairs = draw_exact_pairs(partner, covisible, IDS, 3, DRAWS, balanced=balanced)
    assert pairs.valid.all()
    assert torch.equal(pairs.second, pairs.first // 10 * 10 + partner[pairs.first // 10, pairs.first % 10])
    peers = ((IDS[:, :, None] == IDS[:, None]) & covisible[:, None]).sum(2).clamp(min=1)
    assert_distribution(pairs.first, covisible * (IDS >= 0) / peers if balanced else covisible.float())


@pytest.mark.parametrize("balanced", [False, True])
def test_region_pairs_lie_in_matched_regions_and_are_drawn_as_stated(balanced):
    matched = [(0, 0, 2), (0, 2, 0), (0, 0, 0), (1, 2, 1)]
    partner, valid = torch.zeros(2, 3, 2).long(), torch.zeros(2, 3, 2).bool()
    second_ids, expected_first, expected_second = IDS.flip(0), torch.zeros(2, 10), torch.zeros(2, 10)
    for image, region, other in matched:
        slot = int(valid[image, region].sum())
        partner[image, region, slot], valid[image, region, slot] = other, True
        mask, other_mask = IDS[image] == region, second_ids[image] == other
        weight = 1 if balanced else mask.sum()
        expected_first[image] += weight * mask / mask.sum()
        expected_second[image] += weight * other_mask / other_mask.sum()

    pairs = draw_region_pairs(IDS, second_ids, RegionMatches(partner, valid), DRAWS, balanced=balanced)
    assert torch.equal(pairs.first // 10, pairs.second // 10)
    drawn = torch.stack((pairs.first // 10, IDS.flatten()[pairs.first], second_ids.flatten()[pairs.second]), 1)
    assert set(map(tuple, drawn.tolist())) == set(matched)
    assert_distribution(pairs.first, expected_first)
    assert_distribution(pairs.second, expected_second)


def test_cosine_sampling_keeps_the_most_distant_pairs():
    first = torch.randn(1, 4, 4, 8)
    second = first.clone()
    second[0, 2] *= -1
    features = module.PairFeatures(first, second, bilinear_taps(first, 4, 4))
    everything = PixelPairs(torch.arange(16), torch.arange(16), torch.ones(16).bool())
    assert sorted(module.farthest_pairs(everything, features, 4).first.tolist()) == [8, 9, 10, 11]


@pytest.mark.parametrize("augmentation", ["mild", "strong"])
def test_correspondences_survive_crops_and_flips(room, monkeypatch, augmentation):
    """Each pixel's colour is its world position, so the two crops must agree wherever they are said to."""
    settings = {"size": 96, "pretrain.batch": 32, "pretrain.augmentation": augmentation}
    objective, _ = pretraining_objective(settings=settings)
    points = np.array([look(pose, 96, 128)[2] for pose in walk(20)])
    objective.images = torch.tensor(np.rint(40 * points + 128).astype(np.uint8))
    monkeypatch.setattr("bench.data.views.augment_colour", lambda images, recipe: images)

    batch = objective.draw_batch()
    first, second = (batch.images.flatten(2) * 255 / 40).chunk(2)
    apart = (first - second.gather(2, batch.partner[:, None].expand_as(first))).norm(dim=1)
    assert batch.covisible.sum() > 3000
    assert apart[batch.covisible].median() < 0.08
    assert apart[batch.covisible].quantile(0.95) < 0.25


def test_true_label_regions_match_only_their_own_class(room):
    objective, _ = pretraining_objective(settings={"regconsist.regions": "labels", "pretrain.batch": 16, "size": 48})
    batch = objective.draw_batch()
    arrived = batch.second_ids.gather(1, batch.partner)
    counted = batch.covisible & (batch.first_ids >= 0) & (arrived >= 0)
    best = batch.matches.partner[..., 0].gather(1, batch.first_ids.clamp(min=0))
    assert (best == arrived)[counted].float().mean() > 0.95
    assert objective.region_count <= 7


def plain_barlow(first, second):
    first, second = (F.batch_norm(rows.double(), None, None, training=True) for rows in (first, second))
    error = (first.T @ second / len(first) - torch.eye(first.shape[1])).square()
    return error.trace() + 0.005 * (error.sum() - error.trace())


def test_the_three_losses_equal_the_papers_full_size_form(room, monkeypatch):
    objective, _ = pretraining_objective(settings={"pretrain.batch": 4})
    seen = {}

    def spy(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, **named: seen.setdefault(name, original(*given, **named)))

    for owner, name in ((objective, "draw_batch"), (module, "draw_exact_pairs"), (module, "draw_region_pairs")):
        spy(owner, name)
    spy(objective.network, "forward")
    found = objective()

    batch = seen["draw_batch"]
    full = F.interpolate(seen["forward"].permute(0, 3, 1, 2), (32, 32), mode="bilinear")
    first, second = full.flatten(2).mT.chunk(2)
    expected = {
        name: plain_barlow(first.flatten(0, 1)[seen[draw].first], second.flatten(0, 1)[seen[draw].second])
        for name, draw in (("pixel", "draw_exact_pairs"), ("region", "draw_region_pairs"))
    }
    means = [
        (
            first[image][batch.first_ids[image] == region].mean(0),
            second[image][batch.second_ids[image] == batch.matches.partner[image, region, slot]].mean(0),
        )
        for image, region, slot in batch.matches.valid.nonzero()
    ]
    expected["pool"] = plain_barlow(*map(torch.stack, zip(*means, strict=True)))
    expected["loss"] = sum(expected.values())
    torch.testing.assert_close({name: found[name].double() for name in expected}, expected, rtol=1e-4, atol=0)


@pytest.mark.parametrize("losses", ["pixel", "region", "pool", "pool,pixel"])
def test_each_loss_can_be_switched_off(room, losses):
    found = pretraining_objective(settings={"regconsist.losses": losses})[0]()
    assert {name for name in ("pixel", "region", "pool") if found[name] > 0} == set(losses.split(","))


@pytest.mark.parametrize("sampling", ["random", "balanced", "cosine"])
def test_a_batch_without_overlap_adds_nothing(room, sampling):
    objective, _ = pretraining_objective(settings={"regconsist.pixel_sampling": sampling})
    objective.depth.zero_()
    loss = objective()["loss"]
    loss.backward()
    assert loss == 0
    assert not any(parameter.grad.any() for parameter in objective.parameters())


def test_a_frame_with_a_lost_pose_is_left_out_of_pairing_only(room):
    poses = walk(20)
    poses[0], poses[5, 0, 3] = np.nan, np.inf
    np.savetxt(room / "traj_w_c.txt", poses.reshape(-1, 16))
    objective, _ = pretraining_objective()
    assert len(objective.images) == 20
    assert set(range(20)) - set(objective.pairs.flatten().tolist()) == {0, 5}
