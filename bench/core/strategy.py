"""A strategy with every setting decided: the preset, then the recipe, then the user's overrides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bench.core.catalogue import Recipe, load_presets, load_recipe
from bench.core.errors import BenchError, unknown_name
from bench.core.method import Method
from bench.core.registry import METHODS, lookup
from bench.core.settings import RunSettings, flatten, nest, validate
from bench.core.workspace import Workspace

ARCHITECTURE = "deeplabv3plus"


@dataclass(frozen=True, kw_only=True)
class Strategy:
    name: str
    preset: str
    recipe: Recipe
    method: Method
    settings: RunSettings
    # The overrides that made a difference, as dotted keys.
    changes: dict[str, Any]

    def all_settings(self) -> dict[str, Any]:
        return _settings_in_use(self.settings, self.recipe.method, self.method)


def resolve_strategy(name: str, preset: str, overrides: Mapping[str, Any], workspace: Workspace) -> Strategy:
    """`overrides` holds dotted keys or nested tables. Values may be text, as typed after `--set`."""
    recipe = load_recipe(name, workspace)
    kind: type[Method] = lookup("method", recipe.method, METHODS)
    presets = load_presets()
    for asked in (preset, *recipe.presets):
        if asked not in presets:
            raise unknown_name("preset", asked, presets)

    from_preset = flatten(presets[preset].settings.model_dump())
    from_recipe = flatten(recipe.settings) | flatten(recipe.presets.get(preset, {}))
    overrides = flatten(overrides)
    known = [*from_preset, *(f"{recipe.method}.{field}" for field in kind.model_fields)]
    for key in (*from_recipe, *overrides):
        if key not in known:
            raise unknown_name(f"setting for strategy '{name}':", key, known)
    for key in from_recipe:
        if not key.startswith(("pretrain.", f"{recipe.method}.")):
            raise BenchError(
                f"The recipe '{name}' sets {key}, which all strategies must share to be comparable. "
                "Remove it from the recipe and pass it with --set."
            )

    def build(values: dict[str, Any], source: str) -> tuple[RunSettings, Method]:
        tree = nest(values | {"model": full_model_name(str(values["model"]))})
        method = validate(kind, tree.pop(recipe.method, {}), source=source, prefix=f"{recipe.method}.")
        return validate(RunSettings, tree, source=source), method

    default_settings, default_method = build(from_preset | from_recipe, f"Bad setting in the recipe '{name}'")
    settings, method = build(from_preset | from_recipe | overrides, "Bad setting")
    defaults = flatten(_settings_in_use(default_settings, recipe.method, default_method))
    chosen = flatten(_settings_in_use(settings, recipe.method, method))
    changes = {key: value for key, value in chosen.items() if value != defaults[key]}
    return Strategy(name=name, preset=preset, recipe=recipe, method=method, settings=settings, changes=changes)


def full_model_name(name: str) -> str:
    """A bare timm encoder, such as `resnet50`, means DeepLabV3+ on that encoder."""
    return f"{ARCHITECTURE}-{encoder_name(name)}"


def encoder_name(model: str) -> str:
    return model.lower().removeprefix(f"{ARCHITECTURE}-").removeprefix("tu-")


def _settings_in_use(settings: RunSettings, method_name: str, method: Method) -> dict[str, Any]:
    shared = settings.model_dump(mode="json", exclude=None if method.trains else {"pretrain"})
    return shared | {method_name: method.model_dump(mode="json")}
