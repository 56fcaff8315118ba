"""A strategy with every setting decided: the preset, then the recipe, then the user's overrides."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from bench.core.catalogue import Recipe, load_presets, load_recipe
from bench.core.errors import BenchError, unknown_name
from bench.core.method import Method, Need
from bench.core.model_names import ModelName
from bench.core.registry import all_methods, lookup
from bench.core.settings import RunSettings, flatten, nest, validate
from bench.core.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class Strategy:
    """One recipe. In a chain `A+B` it is B, and `start` is A."""

    name: str
    preset: str
    recipe: Recipe
    method: Method
    settings: RunSettings
    # What the settings would be without overrides, as dotted keys.
    defaults: dict[str, Any]
    start: "Strategy | None" = None

    @property
    def chain(self) -> list["Strategy"]:
        return [*(self.start.chain if self.start else []), self]

    def needs(self) -> list[Need]:
        return [need for need in Need if any(need in link.method.needs() for link in self.chain)]

    def all_settings(self) -> dict[str, Any]:
        shared = self.settings.model_dump(mode="json", exclude={"pretrain"})
        return shared | self._pretraining_settings()

    def changes(self) -> dict[str, Any]:
        """The overrides that make a difference, as dotted keys."""
        own = flatten(replace(self, start=None).all_settings())
        earlier = self.start.changes() if self.start else {}
        return earlier | {key: value for key, value in own.items() if value != self.defaults[key]}

    def without_geometry(self) -> "Strategy":
        return replace(self, method=self.method.without_geometry(), start=self.start and self.start.without_geometry())

    def for_model(self) -> "Strategy":
        """Let each method take the form that the model calls for. This may import torch."""
        start = self.start.for_model() if self.start else None
        method = self.method.for_model(self.settings.model)
        if start and not start.method.uses_network:
            raise BenchError(f"In '{self.name}', {start.name} has no network to start from. Use --propagate instead.")
        if start and not method.trains:
            raise BenchError(
                f"In '{self.name}', {self.recipe.method} trains nothing, so it would discard the weights before it. "
                "Put it first."
            )
        return replace(self, method=method, start=start)

    def _pretraining_settings(self) -> dict[str, Any]:
        settings = {"pretrain": self.settings.pretrain.model_dump(mode="json")} if self.method.trains else {}
        settings[self.recipe.method] = self.method.model_dump(mode="json")
        return settings | ({"start": self.start._pretraining_settings()} if self.start else {})


def resolve_strategy(name: str, preset: str, overrides: Mapping[str, Any], workspace: Workspace) -> Strategy:
    """`overrides` holds dotted keys or nested tables, and reaches every link of a chain. Values may be text."""
    overrides = flatten(overrides)
    strategy = None
    for link in name.split("+"):
        strategy = _resolve_link(link.strip(), preset, overrides, workspace, strategy)
    assert strategy is not None
    known = {key for link in strategy.chain for key in link.defaults}
    for key in overrides.keys() - known:
        raise unknown_name(f"setting of {name}", key, known)
    return strategy


def _resolve_link(
    name: str, preset: str, overrides: dict[str, Any], workspace: Workspace, start: Strategy | None
) -> Strategy:
    recipe = load_recipe(name, workspace)
    kind: type[Method] = lookup("method", recipe.method, all_methods())
    presets = load_presets()
    for asked in (preset, *recipe.presets):
        if asked not in presets:
            raise unknown_name("preset", asked, presets)

    from_preset = flatten(presets[preset].settings.model_dump())
    from_recipe = flatten(recipe.settings) | flatten(recipe.presets.get(preset, {}))
    known = [*from_preset, *(f"{recipe.method}.{field}" for field in kind.model_fields)]
    for key in from_recipe:
        if key not in known:
            raise unknown_name(f"setting in the recipe {name}", key, known)
        if not key.startswith(("pretrain.", f"{recipe.method}.")):
            raise BenchError(
                f"The recipe '{name}' sets {key}, which all strategies must share to be comparable. "
                "Remove it from the recipe and pass it with --set."
            )

    def build(values: dict[str, Any], source: str) -> tuple[RunSettings, Method]:
        model = ModelName.parse(str(values["model"]), ModelName.parse(from_preset["model"]).encoder)
        tree = nest({key: value for key, value in values.items() if key in known} | {"model": str(model)})
        method = validate(kind, tree.pop(recipe.method, {}), source=source, prefix=f"{recipe.method}.")
        return validate(RunSettings, tree, source=source), method

    settings, method = build(from_preset | from_recipe, f"Bad setting in the recipe '{name}'")
    defaults = flatten(settings.model_dump(mode="json") | {recipe.method: method.model_dump(mode="json")})
    settings, method = build(from_preset | from_recipe | overrides, "Bad setting")
    name = f"{start.name}+{name}" if start else name
    return Strategy(
        name=name, preset=preset, recipe=recipe, method=method, settings=settings, defaults=defaults, start=start
    )
