from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter
from torchvision.transforms.v2 import functional as tv

from bench.data.augment import RECIPES, augment_colour, blur, jitter
from bench.data.crops import crop_images, draw_crops
from bench.geometry.reprojection import read_nearest


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def test_jitter_equals_torchvision_sample_by_sample():
    images = torch.rand(6, 3, 9, 9)
    images[:, :, 0] = 0.5
    factors = torch.cat((0.6 + 0.8 * torch.rand(3, 6), torch.rand(1, 6) - 0.5))
    expected = []
    for image, own in zip(images, factors.T.tolist(), strict=True):
        steps = (tv.adjust_brightness, tv.adjust_contrast, tv.adjust_saturation, tv.adjust_hue)
        for adjust, factor in zip(steps, own, strict=True):
            image = adjust(image, factor)
        expected.append(image)
    torch.testing.assert_close(jitter(images, *factors.view(4, 6, 1, 1, 1)), torch.stack(expected), atol=1e-3, rtol=0)


def test_blur_equals_scipy_away_from_the_border():
    images, sigmas = torch.rand(2, 3, 30, 40), torch.tensor([0.6, 2.0])
    for image, sigma, blurred in zip(images, sigmas, blur(images, sigmas.view(2, 1, 1, 1)), strict=True):
        expected = gaussian_filter(image.numpy(), (0, float(sigma), float(sigma)))
        np.testing.assert_allclose(blurred[:, 9:-9, 9:-9], expected[:, 9:-9, 9:-9], atol=1e-3)


def test_every_sample_gets_its_own_draw_at_the_stated_rates():
    copies = (0.3 + 0.4 * torch.rand(1, 3, 4, 4)).expand(4000, -1, -1, -1)
    plain = replace(RECIPES["strong"].second, grey=0, blur=0, solarise=0)

    def share(condition):
        return float(condition.flatten(1).all(1).float().mean())

    jittered = augment_colour(copies, plain)
    assert share((jittered - copies).abs() < 1e-5) == pytest.approx(0.2, abs=0.03)
    assert len(jittered.unique(dim=0)) > 3000
    assert share(augment_colour(copies, replace(plain, grey=0.2)).std(1) < 1e-6) == pytest.approx(0.2, abs=0.03)
    white = torch.ones_like(copies)
    assert share(augment_colour(white, replace(plain, solarise=0.2)) < 0.5) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize(("height", "width"), [(64, 64), (48, 96), (80, 32)])
def test_crops_stay_in_the_frame_with_the_stated_area_aspect_and_flips(height, width):
    crops = draw_crops(4000, torch.empty(1, height, width, 3), min_area=0.4)
    positions = crops.pixel_positions(8)
    assert 0 < positions.min() < 0.05 and 0.95 < positions.max() < 1
    across, down = (crops.extent[:, 0].abs() * torch.tensor([width, height])).T
    area = across * down / min(height, width) ** 2
    assert 0.399 < area.min() < 0.41 and 0.95 < area.max() < 1.001
    assert 0.749 < (across / down).min() < 0.76 and 1.32 < (across / down).max() < 1.334
    assert float((crops.extent[..., 0] < 0).float().mean()) == pytest.approx(0.5, abs=0.03)
    torch.testing.assert_close(crops.to_frame(crops.from_frame(positions)), positions)


def test_images_and_label_maps_are_cut_alike():
    rows, columns = torch.meshgrid(torch.arange(48), torch.arange(64), indexing="ij")
    pool = torch.stack([torch.stack((columns, rows, rows * 0 + frame), -1) for frame in range(3)]).byte()
    frames = torch.randint(3, (16,))
    positions = draw_crops(16, pool, min_area=0.1).pixel_positions(32)
    images = crop_images(pool, frames, positions).flatten(2) * 255
    for channel in range(3):
        assert (images[:, channel] - read_nearest(pool[..., channel], frames, positions)).abs().max() <= 0.501
    assert torch.equal(images[:, 2, 0].round().long(), frames)
