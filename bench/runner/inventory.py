"""What `bench list` shows: the names a run accepts, and whether each is ready. No torch."""

from collections.abc import Callable
from typing import Any

from bench.core.catalogue import entries, load_presets
from bench.core.errors import unknown_name
from bench.core.method import Need
from bench.core.strategy import full_model_name, resolve_strategy
from bench.core.workspace import Workspace
from bench.data.readers.base import load_reader

Items = list[dict[str, Any]]

# Any timm encoder that can be dilated works. The tests train these.
ENCODERS = {
    "resnet18": "The default of every preset but `paper`.",
    "resnet34": "Between the other two ResNets.",
    "resnet50": "The RegConsist paper's.",
    "mobilenetv3_large_100": "Small, for a robot's own computer.",
    "efficientnet_b0": "Small, for a robot's own computer.",
    "convnext_tiny": "About the size of ResNet-50.",
}


def list_items(kind: str, workspace: Workspace) -> Items:
    if kind not in KINDS:
        raise unknown_name("list", kind, KINDS)
    return KINDS[kind](workspace)


def _strategies(workspace: Workspace) -> Items:
    strategies = [resolve_strategy(name, "standard", {}, workspace) for name in entries("strategies", workspace)]
    return [
        {
            "name": strategy.name,
            "description": strategy.recipe.description,
            "needs": [need.value for need in Need if need in strategy.method.needs()],
            "method": strategy.recipe.method,
            "settings": strategy.method.model_dump(mode="json"),
            "citation": strategy.recipe.citation,
            "published_miou": strategy.recipe.published_miou,
        }
        for strategy in strategies
    ]


def _datasets(workspace: Workspace) -> Items:
    readers = [load_reader(name, workspace) for name in entries("datasets", workspace)]
    return [
        {
            "name": reader.name,
            "description": reader.card.description,
            **reader.availability()._asdict(),
            "classes": reader.card.classes,
            "void": reader.card.void,
            "licence": reader.card.licence,
            "citation": reader.card.citation,
        }
        for reader in readers
    ]


def _presets(workspace: Workspace) -> Items:
    return [{"name": name, **preset.model_dump(mode="json")} for name, preset in load_presets().items()]


def _models(workspace: Workspace) -> Items:
    return [{"name": full_model_name(encoder), "description": note} for encoder, note in ENCODERS.items()]


KINDS: dict[str, Callable[[Workspace], Items]] = {
    "strategies": _strategies,
    "datasets": _datasets,
    "presets": _presets,
    "models": _models,
}
