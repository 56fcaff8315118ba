"""What a released version stored must open in every later one. Never regenerate these files."""

import json
import shutil
from pathlib import Path

import bench
from bench.store.results import Results

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_a_record_of_format_1_opens_whole(workspace):
    stored = json.loads((FIXTURES / "record-1.json").read_text())
    results = Results(workspace / "results")
    results.record_path(stored["id"]).parent.mkdir(parents=True)
    shutil.copy(FIXTURES / "record-1.json", results.record_path(stored["id"]))
    assert results.load(stored["id"]).model_dump(mode="json", exclude_unset=True) == stored
    assert bench.leaderboard()["miou"].tolist() == [stored["metrics"]["miou"]]
