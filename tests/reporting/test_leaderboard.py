import json
import shutil
import subprocess
import sys

import pytest

import bench
from bench.store.record import Record
from bench.store.results import Results


@pytest.fixture
def store(workspace):
    results = Results(workspace / "results")

    def add(strategy, miou, seed=0, table="t", changes=None, key=None, consumed=()):
        scores = {"miou": miou, "pixel_accuracy": 80, "mean_accuracy": 50, "per_class_iou": {}}
        record = Record(
            id=f"run{len(results.ids())}",
            status="collapsed" if miou is None else "ok",
            created="2027-01-01T00:00:00+00:00",
            strategy=strategy,
            target="demo",
            preset="quick",
            seed=seed,
            split="frames",
            comparison_key=table,
            metrics=None if miou is None else scores,
            seconds={},
            settings={"model": "deeplabv3plus-resnet18"},
            changes=changes or {},
            dataset={
                "scene": "0",
                "frames": 2,
                "expected_frames": 9,
                "fingerprint": "f",
                "ignored_percent": 0,
                "classes_without_training_pixels": [],
            },
            pretraining={
                "key": key or strategy,
                "methods": [(strategy, 1)],
                "seed": 0,
                "consumed": consumed,
                "saw_test_images": False,
            },
            finetuning=None,
            versions={},
            hardware={},
            labelled_frames=["a"],
            validation_frames=[],
            test_frames=["b"],
        )
        results.save(record)
        return results.record_path(record.id)

    return add


def rows(cli, *columns):
    return [tuple(row[column] for column in columns) for row in json.loads(cli("leaderboard", "--format", "json").out)]


def test_rows_are_means_over_seeds_best_first_and_equal_means_tie(store, cli):
    for strategy, scores in {"a": (10, 20), "b": (30, 20), "c": (20, 10)}.items():
        for seed, score in enumerate(scores):
            store(strategy, score, seed)
    assert rows(cli, "rank", "strategy", "miou") == [(1, "b", 25), (2, "a", 15), (2, "c", 15)]
    assert bench.leaderboard()["miou"].tolist() == [25, 15, 15]
    assert "1 of 2 frames labelled (a partial copy: 9 expected)" in cli("leaderboard").out


def test_what_cannot_be_compared_fairly_is_shown_without_a_rank(store, cli):
    for seed in (0, 1):
        store("fair", 10, seed)
        store("oracle", 90, seed, consumed=["true labels"])
        store("fragile", [80, None][seed], seed)
    store("lucky", 70)
    assert rows(cli, "rank", "strategy", "note") == [
        (1, "fair", ""),
        (None, "oracle", "upper bound"),
        (None, "fragile", "seed 1 collapsed"),
        (None, "lucky", "lacks seed 1"),
    ]


def test_other_settings_make_another_row_or_another_table(store, cli):
    store("a", 40)
    store("a", 30, key="edited")
    store("a", 20, key="other", changes={"a.losses": ["pixel", "pool"]})
    store("a", 10, table="u", changes={"finetune.steps": 5})
    assert rows(cli, "changes", "variant", "rank") == [
        ("", "weights a", 1),
        ("", "weights edited", 2),
        ("", "a.losses=pixel,pool", 3),
        ("finetune.steps=5", "", 1),
    ]


def test_unreadable_records_are_named_and_a_copy_counts_once(store, cli):
    good, cut, wrong, newer = (store("a", 10 * seed, seed) for seed in range(1, 5))
    cut.write_text("{")
    wrong.write_text("[]")
    newer.write_text('{"format": 2}')
    shutil.copytree(good.parent, good.parent.with_name("copy"))
    assert rows(cli, "miou", "seeds") == [(10, [1])]
    warnings = cli("leaderboard").err
    assert all(str(path) in warnings for path in (cut, wrong, newer))
    assert "newer release" in warnings
    with pytest.warns(UserWarning, match="Skipped"):
        bench.leaderboard()


def test_names_stay_text(store, cli):
    store("[red]x\x1b[2J", 10)
    assert "[red]x\\x1b[2J" in cli("leaderboard").out


def test_an_empty_leaderboard_says_what_to_do(cli):
    assert "bench run" in cli("leaderboard").out
    assert bench.leaderboard().empty


@pytest.mark.parametrize("command", ["--help", "run --help", "leaderboard", "list strategies", "list datasets"])
def test_commands_that_train_nothing_import_nothing_heavy(store, command):
    store("a", 10)
    arguments = [sys.executable, "-X", "importtime", "-m", "bench", *command.split()]
    timings = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "pandas", "scipy", "skimage"}
