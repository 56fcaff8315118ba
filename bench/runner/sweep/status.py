"""The state of each cell, read from records, claims and Slurm's queue. No torch."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal

from bench.core.errors import BenchError
from bench.core.progress import Reporter
from bench.core.workspace import Workspace
from bench.runner.sweep import cluster
from bench.store.cache import Cache
from bench.store.ledger import Cell, Ledger
from bench.store.record import METRICS
from bench.store.results import Results

State = Literal["done", "running", "failed", "waiting"]
STATES: tuple[State, ...] = ("done", "running", "failed", "waiting")
COLUMNS = [*Cell.model_fields, "state", "detail", *METRICS]


class Status:
    """A snapshot: Slurm is asked once."""

    def __init__(self, workspace: Workspace, reporter: Reporter) -> None:
        self.results = Results(workspace.results)
        self.ledger = Ledger(workspace.results)
        self.cache = Cache(workspace.cache, reporter)
        self.reporter = reporter

    def of_sweeps(self) -> list[dict[str, Any]]:
        return [
            {"name": manifest.name, "created": manifest.created, "cells": self.of_cells(manifest.cells)}
            for manifest in self.ledger.manifests(self.reporter)
        ]

    def of_cells(self, cells: Iterable[Cell]) -> list[dict[str, Any]]:
        """One dictionary of `COLUMNS` per cell."""
        return [cell.model_dump() | dict.fromkeys(METRICS) | self._of_cell(cell) for cell in cells]

    def queued_jobs_of(self, cell: str) -> list[str]:
        """Its own Slurm job and then its pretraining's, as long as its own is pending or running."""
        jobs = self.ledger.slurm_jobs(cell)
        return [job for job in jobs if job in self._queue] if jobs and jobs[0] in self._queue else []

    def _of_cell(self, cell: Cell) -> dict[str, Any]:
        if not self.results.record_path(cell.id).exists():
            state, detail = self._without_record(cell)
            # It may have finished while we looked.
            if not self.results.record_path(cell.id).exists():
                return {"state": state, "detail": detail}
        try:
            record = self.results.load(cell.id)
        except BenchError as error:
            return {"state": "failed", "detail": str(error)}
        if record.metrics is None:
            return {"state": "failed", "detail": f"It {record.status}. {record.failure}"}
        return {"state": "done", "detail": ""} | {score: getattr(record.metrics, score) for score in METRICS}

    def _without_record(self, cell: Cell) -> tuple[State, str]:
        if self.cache.claims.is_held(cell.id):
            return "running", ""
        if failure := self.ledger.failure(cell.id):
            return "failed", failure
        if self.cache.claims.is_held(cell.pretraining_key):
            return "running", "pretraining"
        if not (jobs := self.ledger.slurm_jobs(cell.id)):
            return "waiting", ""
        if not (queued := self.queued_jobs_of(cell.id)):
            return "failed", f"Slurm job {jobs[0]} ended without a result. Logs: {self.ledger.slurm_logs}"
        running = any(self._queue[job] == "RUNNING" for job in queued)
        return "running" if running else "waiting", f"Slurm job {jobs[0]}"

    @cached_property
    def _queue(self) -> dict[str, str]:
        return cluster.queued_jobs()
