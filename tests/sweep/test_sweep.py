import json
import shutil
import time

import numpy as np
import pytest
from PIL import Image
from support import TINY_FLAGS, run_tiny, stored_records, sweep_tiny

import bench
from bench.methods.descriptions.regconsist import RegConsist
from bench.runner import pretrainer, stages
from bench.store.files import load_arrays

SWEEP = ["sweep", "label-fraction", "--targets", "room", "--device", "cpu", *TINY_FLAGS]


@pytest.fixture
def trainings(monkeypatch):
    """Call it for the numbers of pretrainings and fine-tunings since the last call."""
    calls, train = [], stages.train

    def counted(objective, settings, job, *more):
        calls.append(job.stage)
        return train(objective, settings, job, *more)

    def since():
        counts = calls.count("pretrain"), calls.count("finetune")
        calls.clear()
        return counts

    for module in (pretrainer, stages):
        monkeypatch.setattr(module, "train", counted)
    return since


def test_a_sweep_pretrains_once_keeps_the_first_seeds_models_and_never_repeats(room, workspace, trainings, cli):
    planned = sweep_tiny(dry_run=True)
    assert set(planned["state"]) == {"waiting"} and not (workspace / "results").exists()
    assert (planned.attrs["plan"]["pretrainings_to_run"], planned.attrs["plan"]["cells_to_run"]) == (1, 8)

    cells = sweep_tiny()
    assert trainings() == (1, 8)
    assert list(cells["id"]) == list(planned["id"]) and set(cells["state"]) == {"done"}
    kept = {path.parent.name for path in workspace.glob("results/*/model.safetensors")}
    assert kept == set(cells["id"][cells["seed"] == 0])
    used = sum(file.stat().st_size for file in workspace.glob("results/*/*"))
    assert 0.5 < used / planned.attrs["plan"]["estimated_bytes"]["results"] < 1.1
    assert "--keep-models all" in cli("predict", cells["id"].iloc[-1], room / "rgb", "--out", "masks").err

    sweep_tiny(seeds=3, counts=[3])
    assert trainings() == (0, 2)
    assert "8 done, 0 running, 0 failed, 0 waiting" in cli("status").out
    alone = run_tiny("regconsist", {"model": "test_resnet"}, label_count=6, seed=1)
    assert alone.metrics.miou == cells["miou"].iloc[-1] and trainings() == (0, 0)


def test_curves_are_scored_on_exactly_the_frames_that_more_labels_leave(room, workspace):
    few, many = (stored_records("results")[run] for run in sweep_tiny("random", seeds=1)["id"])
    counts = load_arrays(workspace / "results" / few["id"] / "counts.safetensors")[0]
    shared = np.isin(few["test_frames"], many["test_frames"])
    correct, true, predicted = (counts[name][shared].sum(0) for name in ("correct", "true", "predicted"))
    by_hand = 100 * np.mean(correct[true > 0] / (true + predicted - correct)[true > 0])
    assert few["miou_on_fewer_frames"][3] == pytest.approx(by_hand, abs=1e-3)


def test_a_change_invalidates_exactly_what_depends_on_it(room, trainings, monkeypatch):
    def sweep(**options):
        cells = sweep_tiny(**{"counts": [3], "seeds": 1} | options)
        return stored_records("results")[cells["id"][0]], trainings()

    def edit_mask(frame):
        path = room / "semantic_class" / frame.rpartition("/")[2].replace("rgb", "semantic_class")
        ids = np.array(Image.open(path))
        ids[:9] = 77
        Image.fromarray(ids).save(path)

    first, _ = sweep()
    assert sweep(counts=[3, 6])[1] == (0, 2)
    assert sweep(settings={"finetune.lr": 0.01})[1] == (0, 2)
    assert sweep(settings={"regconsist.losses": "pool"})[1] == (1, 1)

    edit_mask(first["test_frames"][0])
    rescored, trained = sweep()
    assert trained == (0, 0) and rescored["metrics"] != first["metrics"]
    assert rescored["comparison_key"] != first["comparison_key"]
    edit_mask(first["labelled_frames"][0])
    assert sweep()[1] == (0, 2)
    monkeypatch.setattr(RegConsist, "version", RegConsist.version + 1)
    assert sweep()[1] == (1, 1)


def test_a_file_edited_during_a_sweep_is_never_stored_under_its_old_hash(room, monkeypatch):
    train = stages.train

    def edit_and_train(*arguments):
        shutil.copy(room / "semantic_class/semantic_class_0.png", room / "semantic_class/semantic_class_1.png")
        return train(*arguments)

    monkeypatch.setattr(stages, "train", edit_and_train)
    with pytest.warns(UserWarning, match="changed while it was in use"):
        sweep_tiny("random", seeds=1)
    assert not stored_records("results")


def test_a_setting_reaches_only_the_strategies_that_have_it(room, trainings, cli):
    arguments = ["sweep", "setting", "regconsist.losses=pool,pixel+region", *SWEEP[2:], "--counts=3", "--seeds=1"]
    assert {cell["strategy"] for cell in json.loads(cli(*arguments, "--dry-run", "--json").out)["cells"]} == {
        "regconsist"
    }
    shown = cli(*arguments, "--strategies", "random,regconsist")
    assert trainings() == (2, 3)
    assert "regconsist.losses=pixel,region" in shown.out and "Estimated disk" in shown.err


def test_pretraining_seeds_multiply_only_what_pretrains(room, trainings):
    sweep_tiny(counts=[3], pretrain_seeds=2)
    assert trainings() == (2, 6)
    board = bench.leaderboard().set_index("strategy")
    assert board["pretraining_seeds"].to_dict() == {"regconsist": (0, 1), "random": ()}


def test_failures_are_recorded_and_shown_and_stop_nothing(room, workspace, trainings, cli):
    (workspace / "strategies").mkdir()
    for name, setting in {"wild": "pretrain.lr = 1e30", "picky": "regconsist.view_iou_min = 0.6999"}.items():
        (workspace / f"strategies/{name}.toml").write_text(f'method = "regconsist"\n[settings]\n{setting}')
    ended = cli(*SWEEP, "--strategies=wild,picky,random", "--counts=3", "--seeds=2")
    assert ended.code == 2 and trainings() == (1, 2)
    for shown in (ended.err, cli("status").out):
        assert "2 done, 0 running, 4 failed, 0 waiting" in shown
        assert "It diverged" in shown and "No two of the 20 views overlap" in shown
    board = cli("leaderboard")
    assert "seed 0 diverged" in board.out and "in no table: 2" in board.err
    cli(*SWEEP, "--strategies=wild,picky,random", "--counts=3", "--seeds=2")
    assert trainings() == (0, 0)


def test_all_takes_what_is_ready_and_fits_the_target(room, cli):
    shutil.rmtree(room / "depth")
    shown = cli(*SWEEP, "--strategies=all", "--dry-run", "--json")
    strategies = {cell["strategy"] for cell in json.loads(shown.out)["cells"]}
    assert {"random", "mocov2", "procedural"} < strategies and not {"ade20k", "regconsist"} & strategies
    assert shown.err.count("Left out regconsist") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--strategies=random,regconsit", "Did you mean 'regconsist'"),
        ("--strategies=random,ade20k", "ADEChallengeData2016"),
        ("--strategies=all --fractions=200%", "not between 0 and 1"),
        ("--strategies=all --set mocov2.queue=0", "mocov2.queue"),
        ("--set regconsist.loses=pool", "Did you mean 'regconsist.losses'"),
        ("--counts=3,x", "whole numbers"),
        ("--counts=3 --fractions=5%", "not both"),
        ("--seeds=0", "at least 1"),
        ("--seeds=99999", "from 1 to 100000"),
        ("--gpus=0", "Give one of"),
        ("--keep-models=some", "first"),
    ],
)
def test_a_mistake_is_refused_before_any_work(room, workspace, cli, arguments, message):
    refused = cli(*SWEEP, *arguments.split())
    assert refused.code == 2 and message in refused.err
    assert not (workspace / "results").exists()


def test_a_finished_cell_costs_under_20_ms(room, workspace):
    record = workspace / "results" / sweep_tiny(seeds=1)["id"][0] / "record.json"
    for run in set(sweep_tiny(seeds=50, dry_run=True)["id"]) - set(stored_records("results")):
        (workspace / "results" / run).mkdir()
        shutil.copy(record, workspace / "results" / run)
    started = time.process_time()
    cells = sweep_tiny(seeds=50)
    assert set(cells["state"]) == {"done"} and (time.process_time() - started) / len(cells) < 0.02


def test_pruning_keeps_trained_weights_and_other_peoples_files(room, workspace, cli):
    sweep_tiny(seeds=1, counts=[3])
    (workspace / "cache/images/holiday.jpg").write_text("mine")
    sizes = bench.cache_list().set_index("kind")["bytes"]
    assert sizes["weights"] == sum(file.stat().st_size for file in workspace.glob("cache/weights/*"))
    assert bench.cache_prune(older_than=1).empty and "images" in cli("cache", "prune", "--dry-run").out
    assert cli("cache", "prune").code == 0
    assert set(bench.cache_list()["kind"]) == {"weights", "finetunings"}
    cli("cache", "prune", "--all")
    assert bench.cache_list().empty and (workspace / "cache/images/holiday.jpg").exists()
