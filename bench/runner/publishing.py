"""From a workspace's records to its leaderboard and its report."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.progress import Reporter
from bench.core.workspace import Workspace
from bench.reporting.leaderboard import Selection, build_tables
from bench.reporting.tables import Table
from bench.store.cache import Cache
from bench.store.ledger import Ledger
from bench.store.results import Results


@contextmanager
def without_cycle_search() -> Iterator[None]:
    """Records hold no cycles, and searching thousands of them for some takes as long as reading them."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def load_tables(
    selection: Selection, workspace: Workspace, reporter: Reporter, *, for_plots: bool = False
) -> list[Table]:
    results = Results(workspace.results)
    tables = build_tables(results.load_all(reporter, for_plots=for_plots), selection)
    failed = [cell for cell in Ledger(workspace.results).failed_cells() if not results.record_path(cell).exists()]
    if failed:
        reporter.note(f"Cells that failed without a record, and so are in no table: {len(failed)}. See `bench status`.")
    return tables


def publish_report(selection: Selection, out: Path | None, workspace: Workspace, reporter: Reporter) -> Path:
    from bench.reporting.report import write_report
    from bench.runner.gallery import draw_gallery

    if not (tables := load_tables(selection, workspace, reporter, for_plots=True)):
        raise BenchError(f"There are no runs in {workspace.results} to report. Try: bench sweep label-fraction")
    gallery_of = partial(draw_gallery, workspace=workspace, cache=Cache(workspace.cache, reporter))
    return write_report(tables, out or workspace.results / "report.html", gallery_of, reporter)
