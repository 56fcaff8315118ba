"""Submit jobs to Slurm. A cell's job depends on that of its pretraining. No user's name enters a job script."""

import os
import re
import sys
from dataclasses import dataclass
from itertools import groupby

import submitit

from bench.core.errors import BenchError
from bench.core.progress import Reporter
from bench.core.workspace import Workspace
from bench.runner.sweep import cluster
from bench.runner.sweep.execution import Execution
from bench.runner.sweep.jobs import Job, carry_out
from bench.store.ledger import Ledger

# Slurm's default limit is 1001.
ARRAY_LENGTH = 1000
MOST_TIMEOUTS = 200


@dataclass(frozen=True)
class _Task(submitit.helpers.Checkpointable):
    """On pre-emption or timeout submitit requeues it as it is, and training resumes from its own checkpoint."""

    job: Job
    workspace: Workspace

    def __call__(self) -> None:
        from bench.runner.planner import Planner

        os.chdir(self.workspace.root)
        if failure := carry_out(self.job, None, Planner(self.workspace, _LogReporter())):
            raise BenchError(failure)


class _LogReporter(Reporter):
    def note(self, message: str) -> None:
        sys.stderr.write(f"{message!r}\n")


def sbatch_options(execution: Execution) -> dict[str, str]:
    assert execution.slurm
    asked = {key.lstrip("-").replace("_", "-"): str(value) for key, value in execution.slurm_options.items()}
    for key, value in asked.items():
        if not re.fullmatch(r"[a-z][a-z-]*", key) or not value.isprintable():
            raise BenchError(
                f"--slurm-option {key}={value} is no sbatch option. Write it as in account=lab or mem=32G."
            )
    options = cluster.resources_in(execution.slurm)
    if any(key.startswith("gpus") for key in asked):
        options.pop("gres", None)
    options |= asked
    if not cluster.parse_minutes(options["time"]):
        raise BenchError(f"Cannot read the time limit '{options['time']}'. Write minutes, H:M:S or D-H.")
    return options | {"partition": execution.slurm}


def submit(jobs: list[Job], options: dict[str, str], workspace: Workspace, running: dict[str, str]) -> None:
    """`running` gives the Slurm job of each pretraining that an earlier sweep has already queued, by its key."""
    ledger = Ledger(workspace.results)
    pretrainings = dict(running)

    def send(batch: list[Job], after: str | None) -> list[str]:
        executor = submitit.SlurmExecutor(ledger.slurm_logs, max_num_timeout=MOST_TIMEOUTS)
        dependency = {"dependency": f"afterok:{after}", "kill-on-invalid-dep": "yes"} if after else {}
        executor.update_parameters(
            job_name="bench-pretrain" if batch[0].is_pretraining else "bench-finetune",
            time=cluster.parse_minutes(options["time"]),
            stderr_to_stdout=True,
            # Slurm 22.05 stopped passing sbatch's core count on to srun.
            srun_args=[f"--cpus-per-task={options['cpus-per-task']}"],
            additional_parameters={"requeue": True, **options, **dependency},
        )
        try:
            submitted = executor.submit_array([_Task(job, workspace) for job in batch])
        except submitit.core.utils.FailedJobError as error:
            raise BenchError(
                f"Slurm refused a job: {str(error).strip()} Change --slurm-option, or wait for the queue to shorten, "
                "and run the same command again: it submits only what is missing."
            ) from None
        return [job.job_id for job in submitted]

    for (key, is_pretraining), grouped in groupby(jobs, lambda job: (job.pretraining_key, job.is_pretraining)):
        group = list(grouped)
        if is_pretraining:
            pretrainings[key] = pretrainings.get(key) or send(group, None)[0]
            continue
        for start in range(0, len(group), ARRAY_LENGTH):
            batch, after = group[start : start + ARRAY_LENGTH], pretrainings.get(key)
            for job, job_id in zip(batch, send(batch, after), strict=True):
                ledger.submitted(job.cells[0], job_id, *filter(None, [after]))
