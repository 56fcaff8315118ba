"""What is stored: the leaderboard, the report and the cache."""

from pathlib import Path
from typing import TYPE_CHECKING

from bench.api.common import Fractions, Names, Numbers, PathLike, WarningReporter, frame
from bench.core.lists import listed
from bench.core.progress import Reporter
from bench.core.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd


def leaderboard(
    *,
    baseline: str | None = None,
    target: Names = (),
    model: Names = (),
    preset: Names = (),
    fraction: Fractions = (),
    count: Numbers = (),
) -> "pd.DataFrame":
    """One row per strategy and table. Rows are comparable only when their `comparison_key` is equal."""
    from bench.reporting.leaderboard import COLUMNS, Selection, flat_rows
    from bench.runner.publishing import load_tables, without_cycle_search

    selection = Selection.of(baseline, target=target, model=model, preset=preset, fraction=fraction, count=count)
    with without_cycle_search():
        rows = flat_rows(load_tables(selection, Workspace.current(), WarningReporter()))
    return frame(rows, COLUMNS).astype({"rank": "Int64"})


def report(
    out: PathLike | None = None,
    *,
    baseline: str | None = None,
    target: Names = (),
    model: Names = (),
    preset: Names = (),
    fraction: Fractions = (),
    count: Numbers = (),
) -> Path:
    """Write the HTML report and its plots, and return the page's path."""
    from bench.reporting.leaderboard import Selection
    from bench.runner.publishing import publish_report

    selection = Selection.of(baseline, target=target, model=model, preset=preset, fraction=fraction, count=count)
    return publish_report(selection, Path(out) if out else None, Workspace.current(), WarningReporter())


def cache_list() -> "pd.DataFrame":
    """The entries and bytes of each kind in the cache."""
    from bench.store.cache import Cache
    from bench.store.upkeep import Usage, cache_usage

    return frame(
        [usage._asdict() for usage in cache_usage(Cache(Workspace.current().cache, Reporter()))], Usage._fields
    )


def cache_prune(
    kinds: Names = (), *, everything: bool = False, older_than: float = 0, dry_run: bool = False
) -> "pd.DataFrame":
    """Delete cache entries as `bench cache prune` does, and return what went."""
    from bench.store.cache import Cache
    from bench.store.upkeep import Usage, prune

    cache = Cache(Workspace.current().cache, Reporter())
    removed = prune(cache, listed(kinds), everything=everything, older_than=older_than, dry_run=dry_run)
    return frame([usage._asdict() for usage in removed], Usage._fields)
