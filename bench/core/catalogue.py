"""The TOML files: where they are found, and those of recipes and presets."""

import tomllib
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Any, Literal

from pydantic import Field

from bench.core.errors import BenchError, unknown_name
from bench.core.registry import installed_methods
from bench.core.settings import RunSettings, Settings, validate
from bench.core.workspace import Workspace


class Recipe(Settings):
    """One leaderboard row: a method and its settings."""

    format: Literal[1] = 1
    method: str
    description: str = ""
    citation: str = ""
    published_miou: dict[str, float] = Field(default_factory=dict)
    settings: dict[str, Any] = Field(default_factory=dict)
    presets: dict[str, dict[str, Any]] = Field(default_factory=dict)


class Preset(Settings):
    description: str
    settings: RunSettings


def entries(folder: Literal["strategies", "datasets", "experiments"], workspace: Workspace) -> dict[str, Traversable]:
    """The TOML files by name. One in the workspace replaces a built-in one of the same name."""
    found = {}
    for directory in (files("bench") / "builtin" / folder, workspace.root / folder):
        for file in directory.iterdir() if directory.is_dir() else ():
            if file.name.lower().endswith(".toml") and not file.name.startswith("."):
                found[file.name[: -len(".toml")]] = file
    return dict(sorted(found.items()))


def strategy_names(workspace: Workspace) -> list[str]:
    return sorted({*entries("strategies", workspace), *installed_methods()})


def load_recipe(name: str, workspace: Workspace) -> Recipe:
    """A method from another package needs no recipe: without one it runs with its defaults."""
    if name not in (known := strategy_names(workspace)):
        raise unknown_name("strategy", name, known)
    file = entries("strategies", workspace).get(name)
    if file is None:
        return Recipe(method=name, description="A method from an installed package.")
    return validate(Recipe, read_toml(file), source=str(file))


def load_presets() -> dict[str, Preset]:
    file = files("bench") / "presets.toml"
    return {name: validate(Preset, values, source=str(file)) for name, values in read_toml(file).items()}


def read_toml(file: Traversable) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise BenchError(f"Cannot read {file}: {error}. It must be TOML, saved as UTF-8.") from None
