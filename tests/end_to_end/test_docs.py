"""Every command that the manual shows runs, on tiny data and with every preset shrunk."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from support import CARD, TINY, write_sequence

import bench
from bench.core import strategy
from bench.core.catalogue import load_presets
from bench.core.settings import RunSettings, flatten, nest
from bench.models.network import Network

CHECKOUT = Path(__file__).parents[2]
PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
CLASSES = "id,name\n3,west\n5,east\n9,ceiling\n12,floor\n20,south\n40,north\n77,pillar"
# What a command needs that a test cannot have, and how it must then refuse.
REFUSALS = {"data get": "Nothing was downloaded", "--gpus": "is not available"}
ONLY_PLANNED = ("--slurm", "pretrain.steps=")


def blocks(page, language):
    return [
        text for kind, text in re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S) if kind == language
    ]


def commands(page):
    return [line for block in blocks(page, "") for line in block.splitlines() if line.startswith("bench ")]


@pytest.fixture
def stage(workspace, monkeypatch):
    """Whatever the pages refer to."""
    tiny = RunSettings(
        **nest(
            flatten(load_presets()["smoke"].settings.model_dump()) | TINY | {"finetune.steps": 1, "model": "resnet18"}
        )
    )
    presets = {name: preset.model_copy(update={"settings": tiny}) for name, preset in load_presets().items()}
    monkeypatch.setattr(strategy, "load_presets", lambda: presets)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    for folder in ("datasets", "runs", "photos"):
        (workspace / folder).mkdir()
    for name in ("demo", "replica"):
        (workspace / f"datasets/{name}.toml").write_text(f'default_scene = "0"{CARD}')
    for folder, frames in {"data/demo/0/a": 20, "data/demo/1/a": 7, "data/replica/0/a": 20, "recording": 24}.items():
        write_sequence(workspace / folder, frames, width=64 - 2 * (frames != 20))
    for mask in sorted(workspace.glob("recording/semantic_class/*"))[6:]:
        mask.unlink()
    shutil.copy(workspace / "recording/rgb/rgb_1.png", workspace / "photos")
    (workspace / "classes.csv").write_text(CLASSES)
    save_file(Network("resnet18", seed=0).encoder.state_dict(), workspace / "runs/moco.safetensors")


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_commands(page, stage, cli):
    text = "\n".join(commands(page))
    if "lab" in shlex.split(text, comments=True) and "data add" not in text:
        bench.add_data("lab", "recording", fov=90, classes="classes.csv")
    run = bench.run("imagenet", "demo").id if re.search("RUN|leaderboard", text) else ""
    for line in commands(page):
        arguments = shlex.split(line.replace("RUN", run), comments=True)[1:]
        arguments += ["--seeds=1"] * (arguments[0] in ("sweep", "reproduce"))
        arguments += ["--fractions=25%"] * (arguments[0] == "sweep" and "--fractions" not in line)
        ended = cli(*arguments, *["--dry-run"] * any(part in line for part in ONLY_PLANNED))
        refusal = next((message for part, message in REFUSALS.items() if part in line), None)
        assert (ended.code, refusal is None or refusal in ended.err) == (2 * bool(refusal), True), (
            f"{line}\n{ended.err}"
        )


def test_the_readmes_python(stage, capsys):
    (code,) = blocks(CHECKOUT / "README.md", "python")
    exec(code)
    assert "regconsist" in capsys.readouterr().out


@pytest.mark.parametrize("page", [*PAGES, CHECKOUT / "results/reference/README.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]
