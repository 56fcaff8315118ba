import copy
from dataclasses import replace

import pytest
import segmentation_models_pytorch as smp
import timm
import torch
from support import pretraining_objective

from bench import BenchError
from bench.models.fast_layers import MatrixUpsampling, WideDepthwiseConv, use_fast_layers
from bench.models.network import Network, Normalisation
from bench.models.weights import Weights
from bench.runner.inventory import ENCODERS
from bench.store.record import Provenance


@pytest.mark.parametrize("cells", [(4, 4), (13, 26), (38, 12)])
def test_the_fast_decoder_equals_smp_in_values_and_gradients(cells):
    torch.manual_seed(0)
    stock = smp.DeepLabV3Plus("tu-test_resnet", encoder_weights=None, decoder_channels=8)
    stages = stock.encoder(torch.rand(2, 3, 16 * cells[0], 16 * cells[1]))
    stages = [stage.detach().double().requires_grad_() for stage in stages]
    stock = stock.decoder.double().eval()
    fast = copy.deepcopy(stock)
    use_fast_layers(fast)
    kinds = [type(layer) for layer in fast.modules()]
    assert (kinds.count(WideDepthwiseConv), kinds.count(MatrixUpsampling)) == (3, 1)
    assert fast.state_dict().keys() == stock.state_dict().keys()

    outputs = [decoder(stages) for decoder in (fast, stock)]
    torch.testing.assert_close(*outputs)
    gradients = [
        torch.autograd.grad(output.square().sum(), [stages[-1], *decoder.parameters()])
        for output, decoder in zip(outputs, (fast, stock), strict=True)
    ]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("encoder", ENCODERS)
def test_every_listed_encoder_trains(encoder):
    network = Network(encoder, seed=0).place(torch.device("cpu"))
    features = network(torch.rand(2, 3, 32, 48))
    assert features.shape == (2, 8, 12, 256)
    assert features.dtype == torch.float32
    features.square().mean().backward()
    assert all(parameter.grad.isfinite().all() for parameter in network.parameters())


@pytest.mark.parametrize(
    ("encoder", "message"),
    [("resnet81", "Did you mean 'resnet18'"), ("vit_tiny_patch16_224", "cannot use this encoder")],
)
def test_an_unusable_encoder_is_refused(encoder, message):
    with pytest.raises(BenchError, match=message):
        Network(encoder, seed=0)


def test_the_seed_alone_decides_the_start_and_the_callers_random_state_is_kept():
    before = torch.get_rng_state()
    one, same, other = (Network("resnet18", seed).encoder.model.conv1.weight for seed in (1, 1, 2))
    assert torch.equal(one, same)
    assert not torch.equal(one, other)
    assert torch.equal(before, torch.get_rng_state())


def test_weights_survive_a_file_and_cover_only_their_parts(workspace):
    source, receiver = Network("resnet18", seed=1).place(torch.device("cpu")), Network("resnet18", seed=2)
    source.normalise_with(Normalisation((0.5,) * 3, (0.25,) * 3))
    decoder = copy.deepcopy(receiver.decoder.state_dict())
    Weights.of(source, Provenance(origin="a test", parts=("encoder",))).save(workspace / "weights")
    Weights.load(workspace / "weights").apply_to(receiver)
    torch.testing.assert_close(receiver.encoder.state_dict(), source.encoder.state_dict(), rtol=0, atol=0)
    torch.testing.assert_close(receiver.decoder.state_dict(), decoder, rtol=0, atol=0)
    assert receiver.std.flatten().tolist() == [0.25] * 3


def test_weights_that_leave_anything_random_are_refused():
    network = Network("resnet18", seed=0)
    whole = Weights.of(network, Provenance(origin="a test", parts=("encoder",)))
    name = "encoder.model.bn1.running_var"
    missing = {key: tensor for key, tensor in whole.tensors.items() if key != name}
    for tensors in (missing, missing | {name: torch.ones(3)}):
        with pytest.raises(BenchError, match=name):
            replace(whole, tensors=tensors).apply_to(network)


def test_imagenet_gives_the_features_of_torchvisions_first_weights(room):
    weights, _ = pretraining_objective("imagenet", model="resnet18")
    network = Network("resnet18", seed=0).eval()
    weights.apply_to(network)
    reference = timm.create_model("resnet18.tv_in1k", pretrained=True).eval()
    images = torch.rand(1, 3, 64, 64)
    mean, std = (torch.tensor(reference.pretrained_cfg[key]).view(3, 1, 1) for key in ("mean", "std"))
    # Dilation computes the same features at twice the density.
    dense = network.encode(images)[:, ::2, ::2].permute(0, 3, 1, 2)
    torch.testing.assert_close(dense, reference.forward_features((images - mean) / std), rtol=1e-3, atol=1e-4)
    assert "resnet18.tv_in1k" in weights.provenance.origin


def test_imagenet_never_substitutes_other_weights(room):
    with pytest.raises(BenchError, match=r"imagenet\.tag=TAG from: .*ra_in1k") as error:
        pretraining_objective("imagenet", model="mobilenetv3_large_100")
    assert "in21k" not in str(error.value)


@pytest.mark.parametrize(("side", "stride", "rate"), [(3, 1, 1), (3, 1, 2), (3, 2, 1), (1, 2, 1), (7, 2, 1)])
def test_a_small_map_convolution_is_torchs_own(side, stride, rate):
    from bench.models.fast_layers import SmallMapConv, use_small_map_convs

    # Autocast leaves float64 alone, so the two can be compared exactly.
    layer = torch.nn.Conv2d(4, 6, side, stride, rate * (side // 2), rate).double()
    maps = torch.randn(2, 4, 7, 6, dtype=torch.float64)
    expected = layer(maps)
    use_small_map_convs(layer)
    with torch.autocast("cpu", torch.bfloat16):
        found = layer(maps)
    assert isinstance(layer, SmallMapConv) and "Convolution" not in found.grad_fn.name()
    torch.testing.assert_close(found, expected)
