"""What a released version stored must open in every later one. Never regenerate these files."""

import json
import shutil
from pathlib import Path

import numpy as np
from PIL import Image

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


def test_a_card_and_a_trained_model_of_format_1_give_the_masks_that_they_gave(room, workspace):
    shutil.copy(FIXTURES / "card-1.toml", workspace / "datasets/room.toml")
    stored = json.loads((FIXTURES / "run-1/record.json").read_text())
    shutil.copytree(FIXTURES / "run-1", workspace / "results" / stored["id"])
    (mask,) = bench.predict(stored["id"], room / "rgb/rgb_3.png", "masks")
    assert np.mean(np.array(Image.open(mask)) == np.array(Image.open(FIXTURES / "run-1/mask-of-frame-3.png"))) > 0.998

    planned = bench.plan("random", "room", preset="smoke", label_count=4)
    assert list(planned["labelled_frames"]) == stored["labelled_frames"]
    assert len(bench.leaderboard(fraction="20%")) == 1 and bench.report().exists()
