import shutil
import sys
from functools import partial
from types import SimpleNamespace

import pytest
from PIL import Image
from records import add_record
from sources import save, write_all
from support import CARD, SEQUENCE, SHARED_DATA, write_sequence


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Every test works in its own empty workspace, with its own data, cache and results."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("BENCH_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("BENCH_RESULTS", raising=False)
    yield tmp_path
    # Trained models are 50 MB each, and pytest keeps its folders.
    shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture
def room(workspace):
    """The sequence folder of the target `room`."""
    (workspace / "datasets").mkdir()
    (workspace / "datasets/room.toml").write_text(CARD)
    write_sequence(workspace / "data" / SEQUENCE)
    return workspace / "data" / SEQUENCE


@pytest.fixture
def real_data(monkeypatch):
    monkeypatch.setenv("BENCH_DATA", str(SHARED_DATA))


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command in this process, which saves importing torch each time."""
    from bench.cli.app import main

    def invoke(*arguments):
        monkeypatch.setattr(sys, "argv", ["bench", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ended.value.code, out=out, err=err)

    return invoke


@pytest.fixture
def sources(room, workspace, monkeypatch):
    """The target `room`, with a tiny copy of every labelled source beside it."""
    write_all(workspace / "data")
    monkeypatch.setattr("bench.data.readers.procedural.VIEWS_PER_APARTMENT", 4)
    return workspace / "data"


@pytest.fixture
def store(workspace):
    """Stores a made-up record."""
    return partial(add_record, workspace / "results")


@pytest.fixture
def photos(workspace):
    for number in (1, 2, 10):
        save(Image.new("RGB", (8, 6), (number, 0, 0)), workspace / f"photos/Images/IMG_{number}.JPG")
    return workspace / "photos"
