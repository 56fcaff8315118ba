"""A sweep's cells, what is left of them, and what that will cost."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from bench.core.errors import BenchError
from bench.core.settings import spell
from bench.core.strategy import resolve_strategy
from bench.core.text import format_bytes
from bench.models.devices import choose_device, describe_hardware
from bench.runner.plan import Plan
from bench.runner.planner import Planner, default_preset, model_prototype
from bench.runner.pretraining import PretrainingPlan
from bench.runner.spec import RunSpec
from bench.runner.sweep.execution import Execution
from bench.runner.sweep.grid import Grid
from bench.store.keys import content_key
from bench.store.ledger import Cell, Manifest
from bench.store.record import Record

# Colour, float depth and region ids.
CACHED_BYTES_PER_PIXEL = 3 + 4 + 2
COUNT_BYTES_PER_CLASS = 3 * 8
RECORD_BYTES = 30_000
# The weights, a teacher's and the optimiser's two moments, twice while one checkpoint replaces the last.
CHECKPOINT_MODELS = 8


@dataclass(frozen=True, kw_only=True)
class SweepPlan:
    name: str
    plans: list[Plan]
    planner: Planner
    execution: Execution

    @cached_property
    def cells(self) -> dict[str, Cell]:
        return {plan.id: _cell(plan) for plan in self.plans}

    @cached_property
    def unfinished(self) -> list[Plan]:
        return [plan for plan in self.plans if not plan.finished]

    @cached_property
    def pending_pretrainings(self) -> list[PretrainingPlan]:
        last_links = dict.fromkeys(plan.pretraining for plan in self.unfinished)
        return list({link.cache_key: link for last in last_links for link in last.pending()}.values())

    def keeps_model(self, plan: Plan) -> bool:
        first = plan.seed == 0 and (not plan.strategy.method.trains or plan.strategy.settings.pretrain.seed == 0)
        return (
            plan.strategy.method.uses_network
            and {"all": True, "first": first, "none": False}[self.execution.keep_models]
        )

    def records(self) -> dict[str, Record]:
        """Those of its cells that are stored and whole, by id. The status of a cell names a damaged one."""
        found = {}
        for run in self.cells:
            with suppress(BenchError):
                found[run] = self.planner.results.load(run)
        return found

    def manifest(self) -> tuple[str, Manifest]:
        """Keyed by what was asked, so that the same command replaces it after the data has changed."""
        key = content_key([repr(replace(plan.spec, device=None)) for plan in self.plans])
        created = datetime.now(UTC).isoformat(timespec="milliseconds")
        return key, Manifest(name=self.name, created=created, cells=tuple(self.cells.values()))

    def describe(self) -> dict[str, Any]:
        device = self.plans[0].device
        seconds = sum(plan.finetuning_seconds() for plan in self.unfinished)
        seconds += sum(link.estimate_seconds(device) for link in self.pending_pretrainings)
        left = {plan.id for plan in self.unfinished}
        return {
            "name": self.name,
            "presets": list(dict.fromkeys(plan.strategy.preset for plan in self.plans)),
            "pretrainings_to_run": sum(bool(link.steps) for link in self.pending_pretrainings),
            "cells_to_run": len(left),
            # More workers on one device share it, so only more devices shorten the estimate.
            "estimated_seconds": round(seconds / max(1, len(self.execution.gpus))),
            "estimated_bytes": dict(zip(("results", "cache"), self._bytes(), strict=True)),
            "hardware": describe_hardware(device),
            "cells": [cell.model_dump() | {"finished": cell.id not in left} for cell in self.cells.values()],
        }

    def check_space(self) -> None:
        """Only what the results need is sure enough to refuse on: part of the cache may be there already."""
        needed, folder = self._bytes()[0], self.planner.results.root
        if needed > (free := shutil.disk_usage(folder).free):
            raise BenchError(
                f"The results need about {format_bytes(needed)}, and {folder} has {format_bytes(free)} free. "
                "Free some space, set BENCH_RESULTS, or use --keep-models none."
            )

    def _bytes(self) -> tuple[int, int]:
        results = sum(
            RECORD_BYTES
            + COUNT_BYTES_PER_CLASS * len(plan.split.test) * len(plan.target.card.classes)
            + self.keeps_model(plan) * _model_bytes(plan.strategy.settings.model)
            for plan in self.unfinished
        )
        weights = sum(_model_bytes(link.strategy.settings.model) for link in self.pending_pretrainings)
        sizes = {(plan.target, plan.strategy.settings.size) for plan in self.unfinished}
        frames = sum(CACHED_BYTES_PER_PIXEL * target.working_pixels(size) for target, size in sizes)
        largest = max(map(_model_bytes, {plan.strategy.settings.model for plan in self.unfinished}), default=0)
        return results, weights + frames + CHECKPOINT_MODELS * largest * len(self.execution.devices())


def plan_grid(grid: Grid, execution: Execution, planner: Planner) -> SweepPlan:
    def leave_out(spec: RunSpec, error: BenchError) -> None:
        # A bad setting, or what even `random` cannot run on, is wrong with the sweep and not with one strategy.
        resolve_strategy(spec.strategy, "quick", spec.settings, planner.workspace)
        planner.plan(replace(spec, strategy="random", settings={}, device="cpu"))
        planner.note_once(f"Left out {spec.strategy} on {spec.target}: {error}")

    specs = grid.specs(planner)
    plans = plan_cells(specs, execution, planner, leave_out if grid.takes_what_is_ready else None)
    return sweep_of(grid.name, plans, execution, planner)


def plan_cells(
    specs: Sequence[RunSpec],
    execution: Execution,
    planner: Planner,
    on_refusal: Callable[[RunSpec, BenchError], None] | None,
) -> list[Plan | None]:
    """One plan per spec. Without `on_refusal`, a cell that cannot run is an error before anything trains."""
    for device in execution.devices():
        on_gpu = choose_device(device).type == "cuda"
    preset = default_preset(on_gpu=on_gpu or bool(execution.slurm))
    plans: list[Plan | None] = []
    for spec in specs:
        try:
            plan = planner.plan(replace(spec, preset=spec.preset or preset, device=execution.devices()[0]))
            plan.id  # noqa: B018 (the key reads every input, and so finds one that is missing)
        except BenchError as error:
            if on_refusal is None:
                raise
            on_refusal(spec, error)
            plans.append(None)
        else:
            plans.append(plan)
    return plans


def sweep_of(name: str, plans: Iterable[Plan | None], execution: Execution, planner: Planner) -> SweepPlan:
    """Two fractions may round to one count, and a swept setting may not reach a strategy. Each run counts once."""
    distinct: dict[str, Plan] = {}
    for plan in filter(None, plans):
        distinct.setdefault(plan.id, plan)
    if not distinct:
        raise BenchError("No cell of this sweep can run. The messages above say why.")
    return SweepPlan(name=name, plans=list(distinct.values()), planner=planner, execution=execution)


def _cell(plan: Plan) -> Cell:
    return Cell(
        id=plan.id,
        strategy=plan.strategy.name,
        variant=spell(plan.strategy.changes()),
        target=str(plan.target),
        labelled=len(plan.split.labelled),
        seed=plan.seed,
        pretraining_key=plan.pretraining.cache_key,
    )


def _model_bytes(model: str) -> int:
    return model_prototype(model).stored_bytes
