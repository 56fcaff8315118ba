import pytest
import torch
import torch.nn.functional as F

from bench.models.bilinear import bilinear_taps, pool_regions, sample_pixels, upsample

SHAPES = [((4, 4), (16, 16)), ((3, 5), (12, 20)), ((5, 2), (13, 9)), ((1, 1), (4, 4))]


def small_maps(shape):
    torch.manual_seed(0)
    return torch.randn(3, *shape, 6, dtype=torch.float64, requires_grad=True)


def full_size(maps, shape, align_corners=False):
    resized = F.interpolate(maps.permute(0, 3, 1, 2), shape, mode="bilinear", align_corners=align_corners)
    return resized.permute(0, 2, 3, 1)


def assert_same_values_and_gradients(sparse, dense, maps):
    torch.testing.assert_close(sparse, dense, rtol=0, atol=1e-12)
    upstream = torch.randn_like(dense)
    gradients = [torch.autograd.grad(values, maps, upstream) for values in (sparse, dense)]
    torch.testing.assert_close(*gradients, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("small", "large"), SHAPES)
def test_sampling_equals_upsampling_then_indexing(small, large):
    maps = small_maps(small)
    everywhere = torch.randperm(3 * large[0] * large[1])
    pixels = torch.cat((everywhere, everywhere[:9]))
    sparse = sample_pixels(maps, bilinear_taps(maps, *large), pixels)
    assert_same_values_and_gradients(sparse, full_size(maps, large).flatten(0, 2)[pixels], maps)


@pytest.mark.parametrize(("small", "large"), SHAPES)
def test_pooling_equals_upsampling_then_masking(small, large):
    maps = small_maps(small)
    ids = torch.randint(-1, 4, (3, large[0] * large[1]))
    ids[:, 0] = 4
    full = full_size(maps, large).flatten(1, 2)
    means = [full[image][ids[image] == region].mean(0).nan_to_num() for image in range(3) for region in range(6)]
    sparse = pool_regions(maps, bilinear_taps(maps, *large), ids, 6)
    assert_same_values_and_gradients(sparse, torch.stack(means).view(3, 6, -1), maps)


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize(("small", "large"), SHAPES)
def test_matrix_upsampling_equals_interpolation(small, large, align_corners):
    maps = small_maps(small)
    resized = upsample(maps, *large, align_corners=align_corners)
    assert_same_values_and_gradients(resized, full_size(maps, large, align_corners), maps)
