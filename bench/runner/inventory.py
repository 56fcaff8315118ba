"""What `bench list` shows: the names a run accepts, and whether each is ready. No torch."""

from collections.abc import Callable
from typing import Any

from bench.core.card import Card
from bench.core.catalogue import entries, load_presets, strategy_names
from bench.core.errors import BenchError, unknown_name
from bench.core.experiment import load_experiment
from bench.core.method import Method
from bench.core.model_names import DECODERS, DEFAULT_DECODER, DEFAULT_ENCODER, ENET
from bench.core.strategy import resolve_strategy
from bench.core.workspace import Workspace
from bench.data.readers.base import Availability, load_reader

Items = list[dict[str, Any]]

# Any timm encoder that can be dilated works. The tests train these.
ENCODERS = {
    "resnet18": "The default of `smoke`, `quick` and `standard`.",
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
    strategies = [resolve_strategy(name, "standard", {}, workspace) for name in strategy_names(workspace)]
    return [
        {
            "name": strategy.name,
            "description": strategy.recipe.description,
            "needs": [need.value for need in strategy.needs()],
            **_readiness(strategy.method, workspace)._asdict(),
            "uses_network": strategy.method.uses_network,
            "method": strategy.recipe.method,
            "settings": strategy.method.model_dump(mode="json"),
            "citation": strategy.recipe.citation,
            "published_miou": strategy.recipe.published_miou,
        }
        for strategy in strategies
    ]


def _readiness(method: Method, workspace: Workspace) -> Availability:
    if missing := method.missing():
        return Availability(False, missing)
    if request := method.labelled_source():
        name = request.dataset.partition(":")[0]
        ready, detail = load_reader(name, workspace).source_availability()
        return Availability(ready, f"{name}: {detail}")
    return Availability(True, "")


def _datasets(workspace: Workspace) -> Items:
    return [{"name": name, **_dataset(name, workspace)} for name in entries("datasets", workspace)]


def _dataset(name: str, workspace: Workspace) -> dict[str, Any]:
    """One broken card must not hide the others."""
    try:
        reader = load_reader(name, workspace)
        card, availability = reader.card, reader.availability()
    except BenchError as error:
        card, availability = Card(reader=""), Availability(False, str(error))
    shown = card.model_dump(include={"classes", "void", "how_to_get", "licence", "citation"})
    return {"description": card.description, **availability._asdict(), **shown, "splits": list(card.splits)}


def _presets(workspace: Workspace) -> Items:
    return [{"name": name, **preset.model_dump(mode="json")} for name, preset in load_presets().items()]


def _models(workspace: Workspace) -> Items:
    notes = {f"{DEFAULT_DECODER}-{encoder}": note for encoder, note in ENCODERS.items()}
    for decoder in DECODERS:
        notes.setdefault(f"{decoder}-{DEFAULT_ENCODER}", f"smp's {decoder} decoder. It takes other encoders too.")
    notes[ENET] = "ENet as its authors define it, with 0.36 M parameters. The default of `realtime`."
    return [{"name": name, "description": note} for name, note in notes.items()]


def _experiments(workspace: Workspace) -> Items:
    experiments = {name: load_experiment(name, workspace) for name in entries("experiments", workspace)}
    return [{"name": name, **experiment.model_dump(mode="json")} for name, experiment in experiments.items()]


KINDS: dict[str, Callable[[Workspace], Items]] = {
    "strategies": _strategies,
    "datasets": _datasets,
    "presets": _presets,
    "models": _models,
    "experiments": _experiments,
}
