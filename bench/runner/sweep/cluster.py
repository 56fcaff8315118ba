"""Questions to Slurm. None goes to sacct, which a cluster without accounting cannot answer."""

import re
import subprocess

from bench.core.errors import BenchError, unknown_name

CPUS_PER_JOB = 8
# Short jobs start sooner, and one that runs out of time is requeued and resumes.
MINUTES_PER_JOB = 240


def queued_jobs() -> dict[str, str]:
    """The state of each of the user's jobs that is pending or running, by id."""
    lines = _ask("squeue", "--me", "--array", "--noheader", "--format=%i %T")
    return {job: state for job, _, state in (line.partition(" ") for line in lines)}


def resources_in(partition: str) -> dict[str, str]:
    """The sbatch options for one job: a GPU if the partition has any, and no more cores or time than it allows."""
    rows = [line.split("|") for line in _ask("sinfo", "--noheader", "--exact", "--format=%R|%c|%l|%G")]
    nodes = [row[1:] for row in rows if row[0] == partition]
    if not nodes:
        raise unknown_name("Slurm partition", partition, {row[0] for row in rows})
    with_gpus = [node for node in nodes if "gpu" in node[2]]
    cpus = min(CPUS_PER_JOB, *(int(node[0]) for node in with_gpus or nodes))
    minutes = min(MINUTES_PER_JOB, parse_minutes(nodes[0][1]) or MINUTES_PER_JOB)
    return {"cpus-per-task": str(cpus), "time": str(minutes)} | ({"gres": "gpu:1"} if with_gpus else {})


def parse_minutes(limit: str) -> int | None:
    """Read Slurm's M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Anything else, such as `infinite`, is None."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(\d+)(?::(\d+))?(?::(\d+))?", limit)):
        return None
    days, first, second, third = match.groups()
    if days is None and third is None:
        return max(1, int(first))
    return max(1, 1440 * int(days or 0) + 60 * int(first) + int(second or 0))


def _ask(*command: str) -> list[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    except FileNotFoundError:
        raise BenchError(f"There is no {command[0]} here. Run this on the cluster's login node.") from None
    except subprocess.CalledProcessError as error:
        raise BenchError(f"{command[0]} failed: {error.stderr.strip()}") from None
