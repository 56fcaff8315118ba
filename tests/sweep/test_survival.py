"""Kills, rivals, full disks and damage."""

import errno
import multiprocessing
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import TINY_FLAGS, stored_records, sweep_tiny
from victims import logged_sweep, stalled_sweep

import bench
from bench.runner.sweep.worker import Worker
from bench.store import files

KILLS = 20


def start_afresh(workspace):
    """Returns the records that were there."""
    records = stored_records(workspace / "results")
    for folder in ("results", "cache"):
        shutil.rmtree(workspace / folder)
    return records


def forked(function):
    """A process that needs no imports. It is forked from a server that has run no torch operation."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["bench.runner.sweep.launch", "bench.methods.regconsist.prepare", "pandas"])
    process = context.Process(target=function, args=(Path.cwd(), dict(os.environ)))
    process.start()
    return process


def test_twenty_kills_at_random_moments_change_no_record(room, workspace):
    forked(logged_sweep).join()
    started = time.monotonic()
    undisturbed = start_afresh(workspace)
    forked(logged_sweep).join()
    duration = time.monotonic() - started
    assert start_afresh(workspace) == undisturbed and len(undisturbed) == 8

    moments, kills = random.Random(0), 0
    while True:
        process = forked(logged_sweep)
        process.join(moments.uniform(0, duration / 3) if kills < KILLS else None)
        if process.is_alive():
            process.kill()
            process.join()
            kills += process.exitcode == -signal.SIGKILL
            continue
        assert process.exitcode == 0 and not list(workspace.glob("results/[!.]*/.*.partial"))
        assert start_afresh(workspace) == undisturbed
        if kills >= KILLS:
            break


def test_two_sweeps_at_once_share_the_work_and_take_over_from_a_dead_one(room, workspace):
    dying = forked(stalled_sweep)
    while not (workspace / "stalled").exists():
        assert dying.is_alive()
        time.sleep(0.05)
    assert list(bench.status()["state"]).count("running") == 1
    with pytest.raises(bench.BenchError, match="A run is using the cache"):
        bench.cache_prune()

    rivals = [forked(logged_sweep) for _ in range(2)]
    while len(stored_records("results")) < 7:
        assert all(rival.is_alive() for rival in rivals)
        time.sleep(0.05)
    dying.kill()
    for process in (dying, *rivals):
        process.join()
    assert [rival.exitcode for rival in rivals] == [0, 0]
    assert sorted((workspace / "trainings").read_text().split()) == ["finetune"] * 8 + ["pretrain"]
    together = start_afresh(workspace)
    forked(logged_sweep).join()
    assert together == stored_records("results")


def test_workers_give_the_same_records_and_outlive_one_that_dies(room, workspace, monkeypatch):
    monkeypatch.setattr("bench.runner.sweep.local.allocated_cores", lambda: 2)
    run, killed = Worker.run, []

    def kill_one(worker, job):
        if worker.process and not job.is_pretraining and not killed:
            killed.append(job.cells[0])
            worker.process.kill()
        return run(worker, job)

    monkeypatch.setattr(Worker, "run", kill_one)
    with pytest.warns(UserWarning, match=r"1 of 8 cells failed.*worker died"):
        sweep_tiny(workers=2)
    assert bench.status().query("state == 'failed'")["id"].tolist() == killed
    by_workers = start_afresh(workspace)
    command = [sys.executable, "-m", "bench", "sweep", "label-fraction", "--targets=room", "--device=cpu", *TINY_FLAGS]
    command += ["--strategies=random,regconsist", "--counts=3,6", "--seeds=2"]
    subprocess.run(command, check=True, capture_output=True, env={"OMP_NUM_THREADS": "1", **os.environ})
    assert by_workers == {run: record for run, record in stored_records("results").items() if run not in killed}


@pytest.mark.parametrize("writes", [9, 23])
def test_a_full_disk_stops_the_sweep_and_loses_nothing(room, workspace, monkeypatch, writes):
    sweep_tiny("random", seeds=1)
    before = {path: path.read_bytes() for path in workspace.glob("results/[!.]*/*")}
    left = iter(range(writes))

    def sync_until_full(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as full, pytest.raises(bench.BenchError, match=r"No space left on device\. Free some"):
        full.setattr(files.os, "fsync", sync_until_full)
        sweep_tiny()
    assert all(path.read_bytes() == content for path, content in before.items())
    assert not list(workspace.rglob("*.partial"))
    assert set(sweep_tiny()["state"]) == {"done"}


def test_a_damaged_record_is_named_and_a_damaged_cache_is_rebuilt(room, workspace):
    cells = sweep_tiny(counts=[3])
    whole = stored_records("results")
    damaged, deleted = (workspace / "results" / run for run in cells["id"][[0, 3]])
    (damaged / "record.json").write_text('{"id": ')
    shutil.rmtree(deleted)
    for entry in workspace.glob("cache/*/*.safetensors"):
        content = entry.read_bytes()
        entry.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))
    with pytest.warns(UserWarning, match=rf"{damaged.name}/record\.json is damaged"):
        assert sweep_tiny(counts=[3])["state"].tolist() == ["failed", "done", "done", "done"]
    shutil.rmtree(damaged)
    sweep_tiny(counts=[3])
    assert stored_records("results") == whole
