"""What the official vectors cannot show: our departures, and that losses meet the right pixels."""

import math

import pytest
import torch
import torch.nn.functional as F
from support import pretraining_objective
from torch import nn

from bench.geometry.draws import draw_in_rows
from bench.geometry.reprojection import pixel_index
from bench.methods.contrast import KeyQueue
from bench.methods.moco import norm_groups
from bench.methods.plrc import point_contrast
from bench.methods.teacher import Teacher
from bench.models.devices import CPU
from bench.models.network import Network
from bench.models.split_batch_norm import split_batch_norms
from bench.training.step import Step

SMALL = {"model": "test_resnet"}


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def test_a_perfect_encoder_is_not_punished_for_an_images_own_keys():
    queue, keys, frames = KeyQueue(12, 4), torch.eye(4), torch.arange(4)
    for _ in range(4):
        loss = queue(keys, keys, frames, temperature=0.2)
    assert float(loss) == pytest.approx(math.log(1 + 9 * math.exp(-5)))


@pytest.mark.parametrize(("steps", "keys"), [(100_000, 20), (1250, 16), (3, 2)])
def test_the_queue_holds_no_more_keys_than_there_are_frames_and_none_that_is_stale(room, steps, keys):
    assert len(pretraining_objective("mocov2", SMALL | {"pretrain.steps": steps})[0].queue.keys) == keys


def test_no_frame_repeats_in_a_batch(room):
    objective, _ = pretraining_objective("simsiam", SMALL | {"pretrain.batch": 20})
    assert sorted(objective.draw_views().frames.tolist()) == list(range(20))


def test_batch_norm_groups():
    assert [norm_groups(batch, 8) for batch in (2, 4, 8, 9, 16, 256)] == [2, 2, 2, 3, 4, 8]


def test_keys_come_back_in_order_from_shuffled_groups(room):
    objective, _ = pretraining_objective("mocov2", SMALL | {"pretrain.batch": 8})
    images = torch.rand(8, 3, 32, 32)
    assert not torch.allclose(objective.teacher_maps(images), objective.teacher.network.encode(images), atol=1e-3)
    objective.eval()
    torch.testing.assert_close(objective.teacher_maps(images), objective.teacher.network.encode(images))


def test_splitting_keeps_the_activation_that_timm_folds_into_its_norms():
    plain, split = (Network("mobilenetv3_small_050", seed=0) for _ in range(2))
    split_batch_norms(split.encoder, 1)
    images = torch.rand(4, 3, 32, 32)
    torch.testing.assert_close(split.encode(images), plain.encode(images))


@pytest.mark.parametrize(("steps", "momentum"), [(1250, 0.99), (10**6, 0.999), (3, 0.5)])
def test_momentum_suits_the_length_of_the_run(steps, momentum):
    teacher = Teacher(nn.Identity(), nn.Identity(), momentum=0.999, steps=steps, rising=False)
    assert teacher.momentum == pytest.approx(momentum)


def test_a_rising_momentum_follows_the_cosine():
    network, head = nn.ModuleDict({"encoder": nn.Identity()}), nn.Linear(1, 1, bias=False)
    teacher = Teacher(network, head, momentum=0.4, steps=4, rising=True)
    for step in range(4):
        teacher.heads.weight.copy_(head.weight.detach() + 1)
        teacher.follow(network, head)
        kept = float(teacher.heads.weight - head.weight.detach())
        assert kept == pytest.approx(1 - 0.6 * (1 + math.cos(math.pi * step / 4)) / 2, abs=1e-6)


def test_simsiams_predictor_keeps_its_rate_and_lars_slows_barlows_biases(room):
    step = Step(*pretraining_objective("simsiam", SMALL), CPU)
    assert [len(rates.unique()) for rates in step.rates] == [3, 1]
    step = Step(*pretraining_objective("barlowtwins", SMALL | {"pretrain.optimiser": "lars"}), CPU)
    torch.testing.assert_close(step.rates[1], step.rates[0] * 0.0048 / 0.2)
    assert {tensor.ndim for tensor in step.optimiser.param_groups[1]["params"]} == {1}


def test_rows_are_drawn_uniformly_from_what_they_allow():
    allowed = torch.tensor([[0, 1, 0, 1], [1, 0, 0, 0], [1, 1, 1, 0]]).bool()
    shares = F.one_hot(draw_in_rows(allowed, 20_000), 4).float().mean(1)
    torch.testing.assert_close(shares, allowed / allowed.sum(1, keepdim=True), rtol=0.05, atol=0)


def test_plrc_points_lie_in_the_same_grid_region_of_the_frame_in_both_views(room):
    objective, _ = pretraining_objective("plrc", SMALL | {"pretrain.batch": 16, "pretrain.augmentation": "strong"})
    _, views = objective.draw_views()
    *points, regions, shared = objective.draw_points(*views)
    assert shared.sum() > 8
    for view, drawn in zip(views, points, strict=True):
        in_frame = view.crops.pixel_positions(objective.lattice).flatten(0, 1)[drawn]
        assert torch.equal(pixel_index(in_frame, 4, 4)[shared], regions[shared])


def test_plrc_point_contrast_equals_a_loop_over_positive_pairs():
    student, keys = F.normalize(torch.randn(2, 4, 3, 5), dim=3)
    owners = torch.tensor([[0, 0, 1], [16, 17, 17], [-1, -1, -1], [48, 48, 49]])
    found = point_contrast(student, keys, owners, group=2, temperature=0.2)
    for image, group in ((0, [0, 1]), (1, [0, 1]), (3, [3])):
        log_p = (student[image] @ keys[group].flatten(0, 1).T / 0.2).log_softmax(1)
        losses = [-log_p[point][owners[group].flatten() == owners[image, point]].mean() for point in range(3)]
        torch.testing.assert_close(found[image], torch.stack(losses).mean())


def test_plrc_starts_distilling_part_way(room):
    objective, _ = pretraining_objective("plrc", SMALL | {"pretrain.steps": 10})
    for step in range(5):
        figures = objective()
        point_terms = figures["contrast"] + (step >= 3) * figures["affinity"]
        torch.testing.assert_close(figures["loss"], 0.35 * point_terms + 0.3 * figures["image"])
