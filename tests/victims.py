"""Sweeps that tests run in other processes, to race them or kill them."""

import os
import time

from support import sweep_tiny

from bench.runner import pretrainer, stages
from bench.training import loop


def logged_sweep(folder, environment):
    """It saves after every step, and lists each training that it starts."""
    train = stages.train

    def logged(objective, settings, job, *more):
        with (folder / "trainings").open("a") as log:
            log.write(f"{job.stage}\n")
        return train(objective, settings, job, *more)

    _sweep(folder, environment, logged)


def stalled_sweep(folder, environment):
    def stall(*arguments):
        (folder / "stalled").touch()
        time.sleep(600)

    _sweep(folder, environment, stall)


def _sweep(folder, environment, train):
    os.chdir(folder)
    os.environ.update(environment)
    loop.CHECKPOINT_SECONDS = 0
    pretrainer.train = stages.train = train
    assert set(sweep_tiny()["state"]) == {"done"}
