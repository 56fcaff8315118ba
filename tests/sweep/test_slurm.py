"""Against a real one-node Slurm on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from support import TINY_FLAGS, stored_records, sweep_tiny

import bench
from bench.runner.sweep.cluster import parse_minutes

PROGRAMS = ("mungekey", "munged", "slurmctld", "slurmd", "sbatch")
NAME = "$(touch owned)<script>=1"
SETTINGS = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket,cred_expire=5
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8000
PartitionName=main Nodes=ALL Default=YES State=UP MaxTime=30
"""


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, ask("squeue")
        time.sleep(0.1)
    return result


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


@pytest.fixture
def slurm(monkeypatch):
    if not all(map(shutil.which, PROGRAMS)) or os.geteuid():
        pytest.skip("needs Slurm and munge, and root to start them")
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        host = socket.gethostname().partition(".")[0]
        Path(folder, "slurm.conf").write_text(SETTINGS.format(host=host, folder=folder, ports=free_ports()))
        monkeypatch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        subprocess.run(["mungekey", "-c", "-k", f"{folder}/munge.key"], check=True)
        munge = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]
        daemons = [subprocess.Popen(["munged", "-F", "-f", f"--socket={folder}/munge.socket", *munge])]
        try:
            until(Path(folder, "munge.socket").exists)
            daemons += [subprocess.Popen([name, "-D"]) for name in ("slurmctld", "slurmd")]
            until(lambda: "idle" in ask("sinfo"))
            yield
            ask("scancel", "--me", "--signal=KILL", "--full")
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()


def test_cells_wait_for_their_pretraining_survive_preemption_and_fail_with_it(slurm, room, workspace, cli, monkeypatch):
    monkeypatch.setattr("bench.runner.sweep.launch.POLL_SECONDS", 0.5)
    (workspace / "strategies").mkdir()
    (workspace / f"strategies/{NAME}.toml").write_text('method = "regconsist"')
    (workspace / "strategies/picky.toml").write_text('method = "regconsist"\nsettings.regconsist.view_iou_min = 0.6999')
    sweep = ["sweep", "label-fraction", "--targets=room", f"--strategies={NAME},picky", "--counts=3", "--seeds=2"]
    sweep += [*TINY_FLAGS, "--slurm-option", "cpus-per-task=1", "--slurm"]
    assert "Did you mean 'main'" in cli(*sweep, "mian").err

    assert cli(*sweep, "main").code == 0
    queue = ask("squeue", "--array", "--noheader", "--format=%j %E").splitlines()
    assert (
        sorted(line.partition(":")[0] for line in queue)
        == ["bench-finetune afterok"] * 4 + ["bench-pretrain (null)"] * 2
    )
    assert set(bench.status()["state"]) <= {"waiting", "running"}
    cli(*sweep, "main")
    assert len(ask("squeue", "--array", "--noheader").splitlines()) == 6

    # Slurm sends this signal before it pre-empts a job. submitit listens for it once it has loaded the job.
    log = workspace / "results/.sweeps/slurm/1_0_log.out"
    until(lambda: log.exists() and "Loading pickle" in log.read_text() and not time.sleep(1))
    ask("scancel", "--signal=USR2", "1")
    until(lambda: "Restarts=1" in ask("scontrol", "show", "job", "1"))
    until(lambda: "JobState=PENDING" in ask("scontrol", "show", "job", "1"))
    ask("scontrol", "update", "JobId=1", "StartTime=now")

    until(lambda: not set(bench.status()["state"]) & {"waiting", "running"})
    cells = bench.status()
    assert cells["state"].tolist() == ["done", "done", "failed", "failed"]
    assert "No two of the 20 views overlap" in cells["detail"][3]
    assert {record["strategy"] for record in stored_records("results").values()} == {NAME}
    scripts = [script.read_text() for script in workspace.glob("results/.sweeps/slurm/*.sh")]
    assert scripts and not any("owned" in script for script in scripts) and not (workspace / "owned").exists()
    until(lambda: not ask("squeue", "--noheader"))


def test_time_limits_in_each_of_slurms_forms():
    limits = ["90", "90:30", "2:30:00", "1-2", "1-2:03", "1-00:00:00", "infinite"]
    assert list(map(parse_minutes, limits)) == [90, 90, 150, 1560, 1563, 1440, None]


def test_a_teacher_is_fetched_before_its_job_is_submitted(room, monkeypatch):
    events = []
    monkeypatch.setattr("bench.methods.dinov2.load_teacher", lambda method: events.append(method.teacher))
    monkeypatch.setattr("bench.runner.sweep.slurm.sbatch_options", lambda execution: {})
    monkeypatch.setattr("bench.runner.sweep.slurm.submit", lambda *arguments: events.append("submitted"))
    sweep_tiny("dinov2", slurm="main", device=None)
    assert events == ["vit_small_patch14_dinov2.lvd142m", "submitted"]
