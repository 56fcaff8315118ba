"""What the user asks of a sweep, and the runs that this comes to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import TYPE_CHECKING, Any

from bench.core.errors import BenchError, unknown_name
from bench.core.lists import listed, whole_numbers
from bench.core.settings import flatten
from bench.core.strategy import resolve_strategy
from bench.core.workspace import Workspace
from bench.data.splits import default_fraction
from bench.runner.inventory import list_items
from bench.runner.spec import RunSpec

if TYPE_CHECKING:
    from bench.runner.planner import Planner

DEFAULT_STRATEGIES = ("random", "imagenet", "regconsist")
DEFAULT_FRACTIONS = ("5%", "10%", "20%", "30%")
# For a split that by default trains on all its few masks.
FRACTIONS_OF_FEW = ("25%", "50%", "100%")
DEFAULT_SEEDS = 3
EVERY_STRATEGY = "all"
MAX_CELLS = 100_000


@dataclass(kw_only=True)
class Grid:
    """Each list may also be one value, or text with commas."""

    strategies: Any = ()
    targets: Any = "demo"
    fractions: Any = ()
    counts: Any = ()
    seeds: int = DEFAULT_SEEDS
    pretrain_seeds: int = 1
    # Each key takes each of its values in turn.
    vary: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    # The fields of `RunSpec` that every cell shares.
    shared: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.strategies, self.targets, self.fractions = map(listed, (self.strategies, self.targets, self.fractions))
        self.counts = whole_numbers(self.counts, "--counts")
        self.vary = {key: listed(values) for key, values in self.vary.items()}

    @property
    def name(self) -> str:
        return " ".join(["setting", *self.vary]) if self.vary else "label-fraction"

    @property
    def takes_what_is_ready(self) -> bool:
        return list(self.strategies) == [EVERY_STRATEGY]

    def specs(self, planner: "Planner") -> list[RunSpec]:
        workspace, fixed = planner.workspace, flatten(self.settings)
        for key in fixed.keys() & self.vary.keys():
            raise BenchError(f"{key} is both swept and set. Give it once.")
        if self.pretrain_seeds > 1 and "pretrain.seed" in {*fixed, *self.vary}:
            raise BenchError("Give either --pretrain-seeds or pretrain.seed, not both.")
        known = {name: settings_of(name, workspace) for name in self._strategies(workspace)}
        refuse_unused([*fixed, *self.vary], list(known.values()))
        seeds = seed_pairs(self.seeds, self.pretrain_seeds)
        labels = [{"target": target, **amount} for target in self.targets for amount in self._labels(planner, target)]
        axes: tuple[Any, ...] = (known, labels, seeds, *self.vary.values())
        if not 0 < (cells := math.prod(map(len, axes))) <= MAX_CELLS:
            raise BenchError(f"The sweep has {cells} cells. Give lists that make from 1 to {MAX_CELLS}.")

        specs = []
        for strategy, amount, (seed, seeding), *values in product(*axes):
            settings = fixed | dict(zip(self.vary, values, strict=True)) | seeding
            own = {key: value for key, value in settings.items() if key in known[strategy]}
            specs.append(RunSpec(strategy=strategy, seed=seed, settings=own, **amount, **self.shared))
        return specs

    def _labels(self, planner: "Planner", target: str) -> list[dict[str, Any]]:
        if self.fractions and self.counts:
            raise BenchError("Give either label fractions or label counts, not both.")
        if self.counts:
            return [{"label_count": count} for count in self.counts]
        layout = planner.target(target).layout
        usual = default_fraction(self.shared.get("split") or layout.default_split, layout)
        default = (usual,) if self.vary else DEFAULT_FRACTIONS if usual == DEFAULT_FRACTIONS[0] else FRACTIONS_OF_FEW
        return [{"label_fraction": fraction} for fraction in self.fractions or default]

    def _strategies(self, workspace: Workspace) -> Sequence[str]:
        recipes = list_items("strategies", workspace)
        # A method's own setting is swept on that method.
        methods = {key.partition(".")[0] for key in self.vary}
        names = (
            self.strategies or [recipe["name"] for recipe in recipes if recipe["name"] in methods] or DEFAULT_STRATEGIES
        )
        if self.takes_what_is_ready:
            names = [recipe["name"] for recipe in recipes if recipe["ready"] and recipe["uses_network"]]
        # Carried labels alone are strong on their own walk, and a table that hid that would flatter the networks.
        return [
            *names,
            *(recipe["name"] for recipe in recipes if self.shared.get("propagate") and not recipe["uses_network"]),
        ]


def settings_of(strategy: str, workspace: Workspace) -> set[str]:
    return {key for link in resolve_strategy(strategy, "quick", {}, workspace).chain for key in link.defaults}


def refuse_unused(keys: Sequence[str], known: Sequence[set[str]]) -> None:
    """A setting reaches the strategies that have it. One that reaches none is a mistake."""
    everything = set().union(*known)
    for key in keys:
        if key not in everything:
            raise unknown_name("setting of these strategies", key, everything)


def seed_pairs(seeds: int, pretrain_seeds: int) -> list[tuple[int, dict[str, int]]]:
    """Every seed with every pretraining seed, the latter as a setting."""
    if min(seeds, pretrain_seeds) < 1 or seeds * pretrain_seeds > MAX_CELLS:
        raise BenchError(f"--seeds and --pretrain-seeds count seeds: give at least 1, and {MAX_CELLS} at most in all.")
    return [(seed, {"pretrain.seed": own} if own else {}) for own in range(pretrain_seeds) for seed in range(seeds)]
