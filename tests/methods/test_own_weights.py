"""Checkpoints, chains and methods from other packages."""

import argparse
import re
import sys
from pathlib import Path

import pytest
import segmentation_models_pytorch as smp
import timm
import torch
import torchvision
from replay import STEPS, assert_capturable
from safetensors.torch import save_file
from support import plan_tiny, pretraining_objective, run_tiny

import bench
from bench.core.registry import installed_methods
from bench.models.network import Network
from bench.models.weights import Weights


def resnet(seed=0, name="resnet18"):
    torch.manual_seed(seed)
    return getattr(torchvision.models, name)().state_dict()


def under(prefix, tensors):
    return {prefix + name: tensor for name, tensor in tensors.items()}


def load(content, name="weights.pth", model="resnet18", **settings):
    if content is not None:
        (save_file if name.endswith("safetensors") else torch.save)(content, name)
    own = {"path": Path(name).resolve()} | settings
    return pretraining_objective("checkpoint", {"checkpoint": own}, model=model)[0]


LAYOUTS = {
    "plain": lambda own, other: own,
    "moco": lambda own, other: {
        "epoch": 200,
        "state_dict": under("module.encoder_k.", other) | under("module.encoder_q.", own),
        "optimizer": {"state": {0: {"momentum_buffer": torch.ones(3)}}},
    },
    "lightning": lambda own, other: {"state_dict": under("backbone_momentum.", other) | under("backbone.", own)},
    "compiled": lambda own, other: {"model": under("_orig_mod.", own)},
    "smp tu": lambda own, other: under("encoder.model.", own) | {"decoder.conv1.weight": torch.ones(1)},
    "no counters": lambda own, other: {name: value for name, value in own.items() if "tracked" not in name},
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_trained_encoder_is_found_under_any_prefix(room, layout):
    own = resnet()
    weights = load(layout(own, resnet(seed=1)))
    expected = under("encoder.model.", {name: value for name, value in own.items() if not name.startswith("fc.")})
    torch.testing.assert_close(weights.tensors, expected, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("model", "build"),
    [
        ("resnet18", lambda: smp.Unet("resnet18", encoder_weights=None)),
        ("pspnet-resnet18", lambda: timm.create_model("resnet18")),
        ("convnext_atto", lambda: timm.create_model("convnext_atto")),
        ("efficientnet_b0", lambda: timm.create_model("efficientnet_b0")),
        ("enet", lambda: Network("enet", seed=3)),
    ],
)
def test_other_families_load_from_half_precision_safetensors(room, model, build):
    source = build().half()
    network = Network(model, seed=0)
    load(source.state_dict(), "weights.safetensors", model).apply_to(network)
    assert torch.equal(next(network.encoder.parameters()), next(source.parameters()).float())


class RunsCode:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: {name: value for name, value in resnet().items() if name != "layer4.1.bn2.bias"}, "layer4.1.bn2.bias"),
        (lambda: resnet(name="resnet34"), "is extra"),
        (lambda: [1, 2], "does not hold the whole encoder"),
        (lambda: resnet() | {"bn1.bias": torch.full((64,), torch.nan)}, "not finite"),
        (lambda: under("left.", resnet()) | under("right.", resnet()), "checkpoint.prefix"),
        (lambda: {"model": resnet(), "args": argparse.Namespace()}, "Python objects"),
        (lambda: {"model": RunsCode()}, "Python objects"),
    ],
)
def test_a_checkpoint_that_is_not_exactly_the_encoder_is_refused(room, content, message):
    with pytest.raises(bench.BenchError, match=message):
        load(content())
    assert not Path("ran").exists()


def test_a_prefix_picks_one_of_several_encoders(room):
    right = resnet(seed=1)
    weights = load(under("left.", resnet()) | under("right.", right), prefix="right")
    assert torch.equal(weights.tensors["encoder.model.conv1.weight"], right["conv1.weight"])


def test_the_key_follows_the_files_content_and_the_record_hides_its_folder(room, workspace):
    settings = {"checkpoint.path": str(workspace / "mine.pt"), "model": "resnet18"}
    torch.save(resnet(), "mine.pt")
    record = run_tiny("checkpoint", settings)
    assert str(workspace) not in record.model_dump_json()
    assert record.changes["checkpoint.path"] == "mine.pt"
    torch.save(resnet(seed=1), "mine.pt")
    assert plan_tiny("checkpoint", settings).pretraining.key != record.pretraining.key


def test_a_hub_name_gives_that_models_weights(room):
    settings = {"checkpoint.path": "timm/resnet18.a1_in1k", "model": "resnet18"}
    weights, _ = pretraining_objective("checkpoint", settings)
    reference = timm.create_model("resnet18.a1_in1k", pretrained=True)
    assert torch.equal(weights.tensors["encoder.model.layer4.1.conv2.weight"], reference.layer4[1].conv2.weight)
    with pytest.raises(bench.BenchError, match="expects other inputs"):
        pretraining_objective("checkpoint", settings | {"checkpoint.std": "0.5,0.5,0.5"})


def test_a_chain_starts_from_the_weights_before_it_and_shares_their_cache(room, workspace):
    first = run_tiny("regconsist")
    assert plan_tiny("regconsist+simsiam").describe()["pretraining_steps"] == 3
    chained = run_tiny("regconsist+simsiam")
    assert chained.pretraining.weights.crops == 2 * first.pretraining.weights.crops
    assert chained.pretraining.weights.parts == ("encoder", "decoder")
    assert chained.pretraining.consumed == ("frames", "geometry")

    settings = {"pretrain.lr": 1e-30, "regconsist.losses": "pixel", "model": "resnet18"}
    record = run_tiny("imagenet+regconsist", settings)
    start, _ = pretraining_objective("imagenet", model="resnet18")
    weights = Weights.load(workspace / "cache/weights" / f"{record.pretraining.key}.safetensors")
    name = "encoder.model.layer3.0.conv1.weight"
    torch.testing.assert_close(weights.tensors[name], start.tensors[name], rtol=0, atol=1e-20)
    assert record.pretraining.key != plan_tiny("regconsist", settings).pretraining.key
    assert (record.strategy, record.settings["start"]["imagenet"]["tag"]) == ("imagenet+regconsist", "tv_in1k")


@pytest.fixture
def documented_package(workspace, monkeypatch):
    """The example of docs/adding-a-strategy.md, installed as pip would leave it."""
    page = (Path(__file__).parents[2] / "docs/adding-a-strategy.md").read_text()
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    group, name, value = re.search(r'entry-points\."(.*)"\]\n(\w+) = "(.*)"', page).groups()
    metadata = workspace / "site/example-1.0.dist-info"
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: example\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(f"[{group}]\n{name} = {value}\nrandom = {value}\n")
    module = value.partition(":")[0]
    (workspace / f"site/{module}.py").write_text(code)
    monkeypatch.syspath_prepend(workspace / "site")
    installed_methods.cache_clear()
    yield name
    installed_methods.cache_clear()
    sys.modules.pop(module, None)


def test_the_documented_method_runs_from_its_own_package(room, documented_package):
    settings = {"model": "test_resnet", "pretrain.batch": 8, f"{documented_package}.temperature": "0.2"}
    record = run_tiny(documented_package, settings | {"pretrain.steps": 100})
    losses = record.pretraining.weights.training.curves["loss"]
    assert sum(losses[-10:]) < 0.8 * sum(losses[:10])
    assert documented_package in [item["name"] for item in bench.available("strategies")]
    assert not plan_tiny("random").strategy.method.trains
    assert_capturable(*pretraining_objective(documented_package, settings | {"pretrain.steps": STEPS}))
