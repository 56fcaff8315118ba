import errno
import os

import numpy as np
import pytest

from bench import BenchError
from bench.core.progress import Reporter
from bench.store.cache import SHARD_ROWS, Cache
from bench.store.files import write_atomically


@pytest.fixture
def cache(workspace):
    return Cache(workspace / "cache", Reporter())


def computed_rows(cache, keys):
    computed = []

    def square(row):
        computed.append(row)
        return np.full(50, keys[row] ** 2)

    assert cache.rows("squares", "v1", keys, square, "")[:, 49].tolist() == [key**2 for key in keys]
    return sorted(computed)


def test_only_the_shard_that_changed_is_computed_again(cache):
    keys = list(range(SHARD_ROWS + 3))
    assert computed_rows(cache, keys) == keys
    assert computed_rows(cache, keys) == []
    assert computed_rows(cache, [*keys[:-1], 999]) == keys[-3:]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:-1] + b"\x07", lambda data: b""], ids=["cut", "bit", "empty"]
)
def test_a_damaged_entry_is_rebuilt(cache, damage):
    computed_rows(cache, [1, 2])
    (path,) = (cache.root / "squares").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert computed_rows(cache, [1, 2]) == [0, 1]


def test_a_folder_is_filled_once_and_again_if_unfinished_or_damaged(cache):
    calls = []

    def fill(folder):
        calls.append(list(folder.iterdir()))
        (folder / "file").write_text("whole")
        if len(calls) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.folder("scenes", "key", fill)
    cache.folder("scenes", "key", fill)
    (cache.folder("scenes", "key", fill) / "file").write_text("cut")
    assert (cache.folder("scenes", "key", fill) / "file").read_text() == "whole"
    assert calls == [[], [], []]


def test_a_full_disk_keeps_the_old_file_and_leaves_no_litter(workspace, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_atomically(workspace / "file", b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(BenchError, match="No space left"):
        write_atomically(workspace / "file", b"new")
    assert [path.read_bytes() for path in workspace.iterdir()] == [b"old"]
