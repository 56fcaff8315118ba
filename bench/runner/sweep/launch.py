"""Carry a sweep's plan out with the executor that was asked for."""

import time
from typing import Any

from bench.models.devices import CPU
from bench.runner.pretrainer import Pretrainer
from bench.runner.sweep.jobs import jobs_of
from bench.runner.sweep.local import run_locally
from bench.runner.sweep.plan import SweepPlan
from bench.runner.sweep.status import Status
from bench.store.ledger import Ledger

POLL_SECONDS = 10


def launch(sweep: SweepPlan) -> list[dict[str, Any]]:
    """Returns the status of each cell. A cell that failed without a record is tried again."""
    planner, execution = sweep.planner, sweep.execution
    ledger = Ledger(planner.results.root)

    def status() -> Status:
        return Status(planner.workspace, planner.cache.reporter)

    ledger.save(*sweep.manifest())
    sweep.check_space()
    if execution.slurm:
        _submit(sweep, ledger, status())
    else:
        for plan in sweep.unfinished:
            ledger.forget(plan.id)
        run_locally(jobs_of(sweep), execution.devices(), planner)

    while True:
        cells = status().of_cells(sweep.cells.values())
        if not (execution.slurm and execution.wait and any(cell["state"] in ("running", "waiting") for cell in cells)):
            return cells
        time.sleep(POLL_SECONDS)


def _submit(sweep: SweepPlan, ledger: Ledger, status: Status) -> None:
    from bench.runner.sweep.slurm import sbatch_options, submit

    options = sbatch_options(sweep.execution)
    # Compute nodes often have no network, so published weights are fetched here.
    for link in sweep.pending_pretrainings:
        if link.steps:
            link.strategy.method.fetch(link.strategy.settings.model)
        else:
            Pretrainer(link, CPU).pretrained_weights()

    queued = {plan.id: ids for plan in sweep.unfinished if (ids := status.queued_jobs_of(plan.id))}
    jobs = [job for job in jobs_of(sweep) if not queued.keys() >= set(job.cells)]
    for job in jobs:
        if not job.is_pretraining:
            ledger.forget(job.cells[0])
    pretrainings = {sweep.cells[cell].pretraining_key: ids[1] for cell, ids in queued.items() if len(ids) > 1}
    submit(jobs, options, sweep.planner.workspace, pretrainings)
