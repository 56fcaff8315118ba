"""`bench data weights`: fetch published weights ahead, for nodes without a network."""

from collections.abc import Sequence
from itertools import product

from bench.core.strategy import resolve_strategy
from bench.core.workspace import Workspace


def fetch_weights(strategies: Sequence[str], models: Sequence[str], workspace: Workspace) -> list[str]:
    """Fill the hub's cache with what these strategies load, and return its names."""
    names = []
    for strategy, model in product(strategies, models):
        for link in resolve_strategy(strategy, "quick", {"model": model}, workspace).for_model().chain:
            names += link.method.fetch(link.settings.model)
    return list(dict.fromkeys(names))
