"""The unit of work that every executor hands out: one pretraining, or one cell."""

import errno
import traceback
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from bench.core.errors import BenchError, TrainingFailed
from bench.runner.spec import RunSpec
from bench.store.files import WriteFailed
from bench.store.ledger import Ledger

if TYPE_CHECKING:
    from bench.runner.planner import Planner
    from bench.runner.sweep.plan import SweepPlan


@dataclass(frozen=True, kw_only=True)
class Job:
    title: str
    spec: RunSpec
    # Those that fail if this does. The first is the one that `spec` describes.
    cells: tuple[str, ...]
    pretraining_key: str
    is_pretraining: bool = False
    keep_model: bool = False

    @property
    def claim(self) -> str:
        return self.pretraining_key if self.is_pretraining else self.cells[0]

    def fail(self, message: str, ledger: Ledger) -> None:
        for cell in self.cells:
            ledger.fail(cell, f"Its pretraining failed. {message}" if self.is_pretraining else message)


def jobs_of(sweep: "SweepPlan") -> list[Job]:
    """Each pretraining that must train, followed by the cells that start from it."""
    trains = {link.cache_key for link in sweep.pending_pretrainings if any(each.steps for each in link.pending())}
    groups: dict[str, list[Job]] = {}
    for plan in sweep.unfinished:
        cell = sweep.cells[plan.id]
        job = Job(
            title=str(cell),
            spec=plan.spec,
            cells=(cell.id,),
            pretraining_key=cell.pretraining_key,
            keep_model=sweep.keeps_model(plan),
        )
        groups.setdefault(job.pretraining_key, []).append(job)

    jobs = []
    for key, group in groups.items():
        if key in trains:
            cell, cells = sweep.cells[group[0].cells[0]], tuple(job.cells[0] for job in group)
            title = " ".join(filter(None, ("Pretraining", cell.strategy, cell.variant, "for", cell.target)))
            jobs.append(replace(group[0], title=title, cells=cells, is_pretraining=True))
        jobs += group
    return jobs


def carry_out(job: Job, device: str | None, planner: "Planner") -> str | None:
    """Do the job, or record and return why it failed. Only a disk that takes no more writes is raised."""
    try:
        _work(job, device, planner)
    except WriteFailed:
        raise
    except Exception as error:  # whatever one cell raises, the others go on
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise WriteFailed(f"{error}. Free some space and run the same command again.") from None
        message = str(error) if isinstance(error, BenchError) else _unexpected(error)
        job.fail(message, Ledger(planner.results.root))
        return message
    return None


def _work(job: Job, device: str | None, planner: "Planner") -> None:
    from bench.runner.execute import execute
    from bench.runner.stages import Stages

    plan = planner.plan(replace(job.spec, device=device))
    if plan.id != job.cells[0]:
        raise BenchError("Its data, recipe or code changed after the sweep was planned. Run the sweep again.")
    if not job.is_pretraining:
        execute(plan, keep_model=job.keep_model)
        return
    try:
        Stages(plan).pretrained_weights()
    except TrainingFailed:
        # That is a result. It is cached, and each cell stores it as its record.
        return


def _unexpected(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} (in {place.name}, line {place.lineno})"
