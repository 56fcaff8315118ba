import csv
import io
import json
import re
import shutil
import subprocess
import sys

import pytest
from records import HOSTILE_NAMES
from scipy import stats

import bench


def rows(cli, *columns):
    return [tuple(row[column] for column in columns) for row in json.loads(cli("leaderboard", "--format", "json").out)]


def test_rows_are_means_over_seeds_best_first_and_tie_within_the_noise(store, cli):
    for strategy, scores in {"a": (10, 20), "b": (30, 20), "c": (20, 10)}.items():
        for seed, score in enumerate(scores):
            store(strategy, score, seed)
    assert rows(cli, "rank", "strategy", "miou") == [(1, "b", 25), (1, "a", 15), (1, "c", 15)]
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
        ("", "weights edited", 1),
        ("", "a.losses=pixel,pool", 1),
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


def test_a_lead_that_holds_on_every_seed_wins_however_much_the_seeds_differ(store, cli):
    for seed, (plain, better) in enumerate([(10, 15.2), (30, 34.9), (50, 54.9)]):
        store("random", plain, seed)
        store("better", better, seed)
    best, baseline = json.loads(cli("leaderboard", "--format", "json").out)
    # With two rows, Tukey's test is the paired t-test.
    paired = stats.ttest_rel([15.2, 34.9, 54.9], [10, 30, 50]).confidence_interval()
    assert (best["rank"], baseline["rank"], best["n"], baseline["gain"]) == (1, 2, 3, None)
    assert (best["gain"] - best["gain_ci"], best["gain"] + best["gain_ci"]) == pytest.approx(paired, abs=1e-3)
    assert baseline["miou_ci"] == pytest.approx(stats.t.ppf(0.975, 2) * stats.sem([10, 30, 50]), rel=1e-3)
    assert bench.leaderboard(baseline="better")["gain"][1] == pytest.approx(-5)
    assert "Did you mean 'better'" in cli("leaderboard", "--baseline", "beter").err


def test_one_seed_claims_nothing(store, cli):
    store("random", 10)
    store("far ahead", 90)
    assert rows(cli, "rank", "miou_ci", "gain", "gain_ci") == [(1, None, 80, None), (1, None, None, None)]
    assert "One seed claims no significance" in cli("leaderboard").out


def test_one_rows_extra_seed_does_not_unrank_the_others(store, cli):
    for seed in range(3):
        for strategy in "abc":
            store(strategy, 10, seed)
    store("a", 99, 3)
    assert rows(cli, "rank", "miou", "note") == [(1, 10, "seed 3 left out"), (1, 10, ""), (1, 10, "")]


def test_pretraining_seeds_share_a_row_and_the_table_says_that_they_varied(store, cli):
    for seed in range(2):
        store("a", 10 + seed, seed)
    assert "not the pretraining" in cli("leaderboard").out
    for seed in range(2):
        store("a", 20 + seed, seed, key="other", family="a", pretraining_seed=1)
    assert rows(cli, "variant", "miou", "n", "pretraining_seeds") == [("", 15.5, 2, [0, 1])]
    assert re.search(r"2x2(.|\n)*each of A seeds starts from B pretrainings", cli("leaderboard").out)


def test_labels_to_match_are_read_off_curves_on_the_shared_test_frames(store, cli):
    # The score on its own test frames would mislead, and only the last entry is on the shared ones.
    for strategy, (few, many) in {"random": (10, 30), "good": (20, 40), "bad": (5, 8)}.items():
        store(strategy, 77, table="few", labelled=1, tested=4, fewer=[77, 77, 77, few])
        store(strategy, many, table="many", labelled=4, tested=1)
    found = {row[:2]: row[2:] for row in rows(cli, "strategy", "labelled", "labels_to_match", "labels_to_match_bound")}
    assert found["good", 4] == (pytest.approx(2), "")
    assert found["good", 1] == (1, "at most")
    assert found["bad", 1] == (4, "more than")
    assert bench.leaderboard(count=4)["labels_to_match"][0] == pytest.approx(2)


def test_filters(store, cli):
    store("a", 10, table="1", labelled=1)
    store("a", 20, table="2", labelled=2, target="other")
    store("a", 30, table="3", labelled=2, model="enet")
    wanted = {"--target=other:0": [20], "--model=resnet18": [10, 20], "--model=ENet": [30], "--fraction=50%": [10]}
    for option, scores in wanted.items():
        assert [row["miou"] for row in json.loads(cli("leaderboard", "--json", option).out)] == scores
    assert "No table passes" in cli("leaderboard", "--target", "dem").err


def test_names_stay_text_in_every_format(store, cli):
    for name in HOSTILE_NAMES:
        store(name, 10)
    shown = {name: cli("leaderboard", "--format", name).out for name in ("table", "markdown", "csv", "latex", "json")}
    assert {row["strategy"] for row in json.loads(shown["json"])} == set(HOSTILE_NAMES)
    assert all(name.replace("\x1b", r"\x1b") in shown["table"] for name in HOSTILE_NAMES)
    assert not any("\x1b" in text for text in shown.values())
    cells = {row["strategy"] for row in csv.DictReader(io.StringIO(shown["csv"]))}
    assert {"'=1+1", "a_b%", "[red]", "<script>"} < cells
    assert all(cell in shown["markdown"] for cell in ("&lt;script&gt;", r"a\_b%", r"\[red\]", r"\$x\|y\$"))
    assert all(cell in shown["latex"] for cell in (r"\textless{}script\textgreater{}", r"a\_b\%", "{[}red{]}"))


def test_an_empty_leaderboard_says_what_to_do(cli):
    assert "bench run" in cli("leaderboard").out
    assert bench.leaderboard().empty


@pytest.mark.parametrize(
    "command", ["--help", "run --help", "leaderboard", "list strategies", "list datasets", "status"]
)
def test_commands_that_train_nothing_import_nothing_heavy(store, command):
    store("a", 10)
    arguments = [sys.executable, "-X", "importtime", "-m", "bench", *command.split()]
    timings = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "pandas", "scipy", "skimage"}


def test_tables_from_before_the_data_changed_say_so_and_come_last(store, cli):
    store("a", 10, table="old 1", data="unmended")
    store("a", 20, table="old 2", data="unmended", labelled=2)
    store("a", 30, table="other poses", day=2)
    store("a", 40, table="new 1", day=3)
    store("a", 50, table="new 3", day=2, labelled=3)
    store("a", 60, table="elsewhere", data="other", target="lab")
    marked = dict(rows(cli, "miou", "superseded"))
    assert marked == {10: True, 20: True, 30: True, 40: False, 50: False, 60: False} and list(marked)[:2] == [40, 50]
    assert cli("leaderboard").out.count("(superseded: last run on 2027-01-01, with other data or code)") == 2
