import html
import json
import os
import re
import shutil
import subprocess

import pytest
from records import HOSTILE_NAMES
from support import sweep_tiny

import bench
from bench.core.progress import Reporter
from bench.reporting.curves import series_of
from bench.reporting.leaderboard import build_tables
from bench.reporting.plots import draw_figures
from bench.store.results import Results

# Clicks the second and third headings, and leaves what it saw in the page.
PROBE = """<script>addEventListener("load", () => {
  const table = document.querySelector(".sortable");
  const column = (i) => [...table.tBodies[0].rows].map((r) => r.cells[i].textContent);
  const click = (i) => (table.tHead.rows[0].cells[i].click(), column(i));
  const seen = {names: click(1), down: click(2), up: click(2), scripts: document.scripts.length,
    broken: [...document.images].filter((image) => !image.naturalWidth).length, images: document.images.length};
  document.title = JSON.stringify(seen);
})</script>"""


def test_a_real_sweeps_report_has_every_part_and_needs_no_other_file(room, workspace, cli):
    sweep_tiny()
    assert cli("report").code == 0
    page = (workspace / "results/report.html").read_text()
    assert all(address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert str(workspace) not in page
    # Five figures, and four frames with their truth and two predictions.
    assert page.count("<img") == 5 + 4 * 4
    assert "on the test frames that all share" in page
    assert "We labelled 3 and 6 frames and scored 17 and 14 others" in page
    assert "Pretraining with regconsist saw the test images" in page
    plots = list((workspace / "results/report-plots").iterdir())
    assert sorted(plot.read_bytes()[:4] for plot in plots) == [b"%PDF"] * 5 + [b"\x89PNG"] * 5

    for model in workspace.glob("results/*/model.safetensors"):
        model.write_bytes(b"damaged")
    with pytest.warns(UserWarning, match="A gallery is left out: Cannot read"):
        assert str(workspace) not in bench.report().read_text()
    shutil.rmtree(workspace / "data")
    with pytest.warns(UserWarning, match="A gallery is left out: The dataset"):
        assert str(workspace) not in bench.report().read_text()


def test_wide_intervals_do_not_stretch_the_axis_past_possible_scores(store, workspace):
    for labelled in (1, 2):
        for seed, miou in enumerate((30, 70)):
            store("a", miou, seed, f"table{labelled}", labelled=labelled)
    (series,) = series_of(build_tables(Results(workspace / "results").load_all(Reporter())))
    assert draw_figures(series)["labels"].axes[0].get_ylim() == (0, 100)


def test_a_report_overwrites_nothing_else(store, workspace, cli):
    store("a", 10)
    (workspace / "notes.html").write_text("mine")
    assert "not an earlier report" in cli("report", "--out", "notes.html").err
    assert (workspace / "notes.html").read_text() == "mine"


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser_tables_sort_pictures_load_and_names_stay_text(store, workspace):
    for place, name in enumerate(["random", *HOSTILE_NAMES]):
        store(name, 5.0 * place, classes=dict.fromkeys(HOSTILE_NAMES, 10))
    page = bench.report()
    page.write_text(page.read_text().replace("</body>", f"{PROBE}</body>"))
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags += " --disable-component-update --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={workspace / 'profile'}", page.as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<title>(.*)</title>", shown)[1]))
    assert set(seen["names"]) == {"random", *HOSTILE_NAMES}
    assert seen["up"] == [f"{5.0 * place}" for place in range(7)] == seen["down"][::-1]
    assert (seen["scripts"], seen["images"], seen["broken"]) == (2, 4, 0)
