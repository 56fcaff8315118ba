import json
import re

import pytest
from support import SHARED_DATA, TINY, TINY_FLAGS

import bench
from bench.core.experiment import load_experiment
from bench.core.settings import flatten
from bench.core.strategy import resolve_strategy
from bench.core.workspace import Workspace

NAMES = [f"{paper}-table{number}" for paper in ("enet", "regconsist") for number in range(1, 6)]
NAMES += ["regconsist-figure4", "regconsist-figure5"]
PAPERS = SHARED_DATA.parent / "papers"


def test_every_table_and_figure_is_declared_with_settings_that_exist():
    assert {item["name"] for item in bench.available("experiments")} == set(NAMES)
    for name in NAMES:
        experiment = load_experiment(name, Workspace.current())
        for line in experiment.rows:
            for column in (column for column in experiment.columns if column.label not in line.without):
                settings = flatten(experiment.schedule) | flatten(line.settings) | flatten(column.settings)
                strategy = resolve_strategy(line.strategy, experiment.preset, settings, Workspace.current())
                assert flatten(strategy.all_settings()).keys() >= settings.keys()


@pytest.mark.skipif(not PAPERS.is_dir(), reason="the papers in ../shared/papers are absent")
@pytest.mark.parametrize("name", NAMES)
def test_each_rows_figures_stand_together_in_the_paper(name):
    paper, scale = ("synthetic-pretraining", 100) if name.startswith("enet") else ("regconsist", 1)
    lines = (PAPERS / f"{paper}.txt").read_text().splitlines()
    printed = [" ".join(f"{scale * float(number):.1f}" for number in re.findall(r"\d+\.\d+", line)) for line in lines]
    for line in load_experiment(name, Workspace.current()).rows:
        assert any(" ".join(f"{value:.1f}" for value in line.published.values()) in numbers for numbers in printed)


def test_ours_stands_beside_the_papers_with_what_differs_and_what_lacks_data(room, cli):
    arguments = ["reproduce", "regconsist-table5", "--target=room", "--seeds=1", "--device=cpu", *TINY_FLAGS]
    shown = cli(*arguments, "--set", f"model={TINY['model']}")
    assert shown.code == 0
    assert re.search(r"RegConsist +20% +\d+\.\d +1 +77\.3", shown.out)
    assert re.search(r"ADE20K +5% +59\.2 +lacks data", shown.out)
    for note in (
        "preset is smoke, not paper",
        "not replica-ade20k:frl_apartment_1",
        "are labelled, not 16",
        "ADEChallenge",
    ):
        assert note in shown.out
    table = bench.reproduce("regconsist-table5", target="room", seeds=1, preset="smoke", settings=TINY, dry_run=True)
    assert table["ours"][4:].tolist() == bench.leaderboard()["miou"].tolist()


def test_without_any_data_the_papers_figures_still_show_and_unprinted_ones_stay_blank(cli):
    shown = cli("reproduce", "regconsist-figure5", "--json")
    assert [row["published"] for row in json.loads(shown.out)] == [None] * 4 + [54.4]
    assert shown.code == 2 and "lacks data" in shown.err
