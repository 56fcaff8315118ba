import pytest
import torch
from torch import nn

from bench.core.model_names import ModelName
from bench.evaluation.segmenter import Segmenter
from bench.models.network import Network


def test_enet_has_its_authors_parameter_count_and_full_size_output():
    segmenter = Segmenter(Network("enet", seed=0), 64, [(label, str(label)) for label in range(19)])
    assert sum(parameter.numel() for parameter in segmenter.parameters()) == 364_311
    assert segmenter(torch.rand(2, 3, 32, 48)).shape == (2, 32, 48, 19)
    layers = list(segmenter.modules())
    weights = torch.cat([layer.weight.flatten() for layer in layers if isinstance(layer, nn.Conv2d)])
    assert float(weights.detach().std()) == pytest.approx(0.02, rel=0.02)
    assert all((layer.weight == 1).all() for layer in layers if isinstance(layer, nn.BatchNorm2d))


def test_sides_that_the_encoder_cannot_halve_are_padded_and_cropped_back():
    network = Network("fpn-test_resnet", seed=0).eval()
    images = torch.rand(1, 3, 48, 80)
    padded = network.mean.expand(1, 3, 64, 96).clone()
    padded[..., :48, :80] = images
    torch.testing.assert_close(network(images), network(padded)[:, :12, :20])


@pytest.mark.parametrize(
    ("name", "full"),
    [
        ("resnet34", "deeplabv3plus-resnet34"),
        ("Unet", "unet-resnet50"),
        ("fpn-tu-resnet18", "fpn-resnet18"),
        ("ENet", "enet"),
    ],
)
def test_either_half_of_a_model_name_may_be_left_out(name, full):
    assert str(ModelName.parse(name, default_encoder="resnet50")) == full
