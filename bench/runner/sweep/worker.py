"""A process that does jobs on one device, and its handle. They exchange their own pickles over its stdin and stdout.

multiprocessing would import the user's script again in each worker, and leave workers behind after a kill -9.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any, Self

from bench.core.progress import Reporter
from bench.core.workspace import Workspace
from bench.runner.sweep.jobs import Job, carry_out
from bench.store.files import WriteFailed
from bench.store.ledger import Ledger


class Worker:
    def __init__(self, device: str | None, threads: int, workspace: Workspace) -> None:
        self.device = device
        self.workspace = workspace
        self.environment = {"OMP_NUM_THREADS": str(threads), **os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        self.process: subprocess.Popen[bytes] | None = None
        self.closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.closed = True
        if process := self.process:
            process.kill()
            process.wait()

    def run(self, job: Job) -> str | None:
        """As `carry_out`. A process that dies fails its job, and another takes its place."""
        process = self.process = self.process or self._start()
        assert process.stdin and process.stdout
        try:
            _send((job, self.device, self.workspace), process.stdin)
            reply: str | WriteFailed | None = pickle.load(process.stdout)
        except (EOFError, BrokenPipeError):
            self.process = None
            if self.closed:
                return None
            reply = f"Its worker died with status {process.wait()}. If memory ran out, use fewer --workers."
            job.fail(reply, Ledger(self.workspace.results))
        if isinstance(reply, WriteFailed):
            raise reply
        return reply

    def _start(self) -> "subprocess.Popen[bytes]":
        # In its own session, so that Ctrl-C reaches only the sweep, which then stops it.
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=self.environment, start_new_session=True)


def _send(message: Any, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # Whatever a library prints must not end up among the replies.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests: queue.Queue[tuple[Job, str | None, Workspace]] = queue.Queue()

    def listen() -> None:
        with suppress(EOFError):
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        # The sweep is gone. Checkpoints are whole at every moment, so there is nothing to finish.
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    from bench.runner.planner import Planner

    planner = None
    while True:
        job, device, workspace = requests.get()
        planner = planner or Planner(workspace, Reporter())
        try:
            _send(carry_out(job, device, planner), replies)
        except WriteFailed as error:
            _send(error, replies)


if __name__ == "__main__":
    _serve()
