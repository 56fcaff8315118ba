import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

from bench.geometry.matching import match_regions, region_iou
from bench.geometry.regions import felzenszwalb_regions, label_regions


@pytest.mark.parametrize("threshold", [0.05, 0.2, 0.25, 0.5])
@pytest.mark.parametrize("seed", range(4))
def test_matching_equals_brute_force(seed, threshold):
    rng = np.random.default_rng(seed)
    regions = 9
    first, second = (np.sort(rng.integers(-1, top, (3, 200)), axis=1) for top in (rng.integers(2, 6), regions))
    covisible = rng.random((3, 200)) < np.array([[0.9], [0.4], [0]])

    expected = np.zeros((3, regions, regions))
    for image, one, other in np.ndindex(expected.shape):
        counted = covisible[image] & (first[image] >= 0) & (second[image] >= 0)
        mask, other_mask = (first[image] == one) & counted, (second[image] == other) & counted
        expected[image, one, other] = (mask & other_mask).sum() / max((mask | other_mask).sum(), 1)

    iou = region_iou(*map(torch.tensor, (first, second, covisible)), regions)
    np.testing.assert_allclose(iou, expected, atol=1e-6)
    partner, valid = match_regions(iou, threshold)
    found = sorted((image, one, int(partner[image, one, slot])) for image, one, slot in valid.nonzero().tolist())
    assert found == sorted(map(tuple, np.argwhere(expected > threshold).tolist()))


def test_a_region_split_in_four_keeps_all_four_matches():
    iou = region_iou(torch.zeros(1, 8).long(), torch.arange(8)[None] // 2, torch.ones(1, 8).bool(), 6)
    partner, valid = match_regions(iou, 0.2)
    assert sorted(partner[valid].tolist()) == [0, 1, 2, 3]


@pytest.mark.parametrize("side", [64, 128, 256])
def test_the_region_count_does_not_depend_on_the_resolution(side):
    image = np.array(Image.fromarray(data.astronaut()).resize((side, side)))
    regions = felzenszwalb_regions(image, scale=85, sigma=0.8, min_size=2000)
    assert 20 <= regions.max() + 1 == len(np.unique(regions)) <= 60


def test_true_regions_are_classes_and_void_is_none():
    assert label_regions(np.array([[40, -1], [7, 40]])).tolist() == [[1, -1], [0, 1]]
