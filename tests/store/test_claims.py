import errno
import fcntl
import os
import subprocess
import sys
import threading

import pytest

from bench.core.progress import Reporter
from bench.store.claims import Claims

DIES_ON_ANOTHER_NODE = """
import fcntl, os, pathlib, socket
def flock(*arguments): raise OSError({code}, "no locks here")
fcntl.flock, socket.gethostname = flock, lambda: "another-node"
from bench.core.progress import Reporter
from bench.store import claims
claims.LEASE_SECONDS = 0.5
with claims.Claims(pathlib.Path("cache"), Reporter()).hold("key"): os._exit(0)
"""


def take_locks_away(monkeypatch, code):
    def flock(*arguments):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr("bench.store.claims.LEASE_SECONDS", 0.5)


@pytest.mark.parametrize("code", [None, errno.ENOSYS])
def test_a_claim_makes_a_second_worker_wait(workspace, monkeypatch, code):
    if code:
        take_locks_away(monkeypatch, code)
        monkeypatch.setattr("bench.store.claims.LEASE_SECONDS", 60)
    claims, order = Claims(workspace / "cache", Reporter()), []

    def second():
        with claims.hold("key"):
            order.append("second")

    with claims.hold("key"):
        worker = threading.Thread(target=second)
        worker.start()
        worker.join(0.3)
        assert claims.any_held()
        order.append("first")
    worker.join()
    assert order == ["first", "second"] and not claims.any_held()


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK])
def test_without_file_locks_the_claim_of_a_dead_node_expires(workspace, monkeypatch, code):
    subprocess.run([sys.executable, "-c", DIES_ON_ANOTHER_NODE.format(code=code)], check=True)
    take_locks_away(monkeypatch, code)
    claims, taken = Claims(workspace / "cache", Reporter()), threading.Event()
    assert claims.is_held("key")

    def take_over():
        with claims.hold("key"):
            taken.set()

    threading.Thread(target=take_over, daemon=True).start()
    assert taken.wait(20)
