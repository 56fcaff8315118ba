"""Run jobs on this machine: in this process, or in one worker process per device."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import partial

from bench.core.workspace import allocated_cores
from bench.runner.planner import Planner
from bench.runner.sweep.jobs import Job, carry_out
from bench.runner.sweep.worker import Worker
from bench.store.cache import Cache

# Returns why the job failed, if it did.
Runner = Callable[[Job], str | None]


def run_locally(jobs: list[Job], devices: Sequence[str | None], planner: Planner) -> None:
    if len(devices) == 1:
        _Board(jobs, planner.cache).serve(partial(carry_out, device=devices[0], planner=planner))
        return
    # The long jobs start first, so that no device idles at the end while one of them finishes.
    board = _Board(sorted(jobs, key=lambda job: not job.is_pretraining), planner.cache)
    threads = max(1, allocated_cores() // len(devices))
    with ThreadPoolExecutor(len(devices)) as pool, ExitStack() as cleanup:
        workers = [cleanup.enter_context(Worker(device, threads, planner.workspace)) for device in devices]
        cleanup.callback(board.close)
        for served in wait([pool.submit(board.serve, worker.run) for worker in workers], None, FIRST_EXCEPTION).done:
            served.result()


class _Board:
    """Hands each job out once, and a cell only after its pretraining."""

    def __init__(self, jobs: list[Job], cache: Cache) -> None:
        self.waiting = list(jobs)
        self.total = len(jobs)
        self.cache = cache
        self.untrained = {job.pretraining_key for job in jobs if job.is_pretraining}
        self.changed = threading.Condition()

    def serve(self, run: Runner) -> None:
        while job := self._take():
            failure = run(job)
            with self.changed:
                if failure:
                    self.cache.reporter.note(f"Failed: {job.title}. {failure}")
                    self.waiting = [other for other in self.waiting if other.cells[0] not in job.cells]
                if job.is_pretraining:
                    self.untrained.discard(job.pretraining_key)
                self.changed.notify_all()

    def close(self) -> None:
        with self.changed:
            self.waiting = []
            self.changed.notify_all()

    def _take(self) -> Job | None:
        with self.changed:
            self.changed.wait_for(lambda: not self.waiting or any(map(self._is_ready, self.waiting)))
            if not self.waiting:
                return None
            # What another sweep is doing comes last. By then it is finished, or its claim has died with its worker.
            free = (job for job in filter(self._is_ready, self.waiting) if not self.cache.claims.is_held(job.claim))
            job = next(free, None) or next(filter(self._is_ready, self.waiting))
            self.waiting.remove(job)
            self.cache.reporter.note(f"[{self.total - len(self.waiting)}/{self.total}] {job.title}")
            return job

    def _is_ready(self, job: Job) -> bool:
        return job.is_pretraining or job.pretraining_key not in self.untrained
