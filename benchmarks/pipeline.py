"""Time what lies around the steps: preparing, scoring, predicting, and a whole sweep."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np

import bench
from bench.core.catalogue import entries, load_presets
from bench.core.progress import Reporter
from bench.core.workspace import Workspace
from bench.runner.planner import Planner
from bench.runner.spec import RunSpec
from bench.store.results import Results
from benchmarks.baselines import finetuning, regconsist
from benchmarks.baselines.common import Style, segmentation_model


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


@contextmanager
def empty_workspace() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        names = {"BENCH_CACHE": "cache", "BENCH_DATA": "data", "BENCH_RESULTS": "results"}
        with mock.patch.dict(os.environ, {variable: f"{folder}/{name}" for variable, name in names.items()}):
            yield Path(folder)


def write_long_walk(demo: Path, workspace: Path, frames: int) -> None:
    """The target `walk`: the demo apartment again and again, 100 m further each time, so that no cache can tell."""
    sequence, poses = workspace / "data/walk/flats/0", np.loadtxt(demo / "traj_w_c.txt")
    for kind in ("rgb", "depth", "semantic_class"):
        (sequence / kind).mkdir(parents=True)
        for frame in range(frames):
            # Bytes after a PNG's end are ignored, but change its hash.
            content = (demo / f"{kind}/{kind}_{frame % len(poses)}.png").read_bytes() + str(frame).encode()
            (sequence / f"{kind}/{kind}_{frame}.png").write_bytes(content)
    walked = poses[np.arange(frames) % len(poses)]
    walked[:, 3] += 100 * (np.arange(frames) // len(poses))
    np.savetxt(sequence / "traj_w_c.txt", walked)
    card = entries("datasets", Workspace.current())["demo"].read_text()
    (workspace / "datasets").mkdir()
    (workspace / "datasets/walk.toml").write_text(
        'reader = "semantic-nerf"\nvoid = [0]\n' + card[card.index("[classes]") :]
    )


def demo_folder() -> Path:
    return Planner(Workspace.current(), Reporter()).target("demo").files.root


def print_stages(preset: str) -> None:
    print("\nAround the steps, in s\n\n| Work | Frames | Ours | Careful | Stock |\n|---|---|---|---|---|")
    demo = demo_folder()
    for frames in (320, 3200):
        with empty_workspace() as workspace:
            write_long_walk(demo, workspace, frames)
            for work, (ours, *baselines) in _time_stages(preset, workspace).items():
                print(
                    f"| {work} | {frames} | {ours:.1f} | {' | '.join(f'{each:.1f}' for each in baselines)} |",
                    flush=True,
                )


def _time_stages(preset: str, workspace: Path) -> dict[str, list[float]]:
    planner = Planner(Workspace.current(), Reporter())
    spec = RunSpec(strategy="regconsist", target="walk", preset=preset)
    files, settings = planner.target("walk").files, load_presets()[preset].settings
    geometry = files.geometry()

    def prepare() -> None:
        pretrainer = planner.pretrainer(spec)
        pretrainer.start_method(pretrainer.pretraining)

    preparing = [
        seconds(prepare),
        seconds(lambda: regconsist.prepare(files.images, geometry.depths, geometry.poses, settings.size)),
    ]

    record = bench.run("random", "walk", preset=preset, label_count=16, settings={"finetune.steps": 1})
    plan = planner.plan(RunSpec(strategy="random", target="walk", preset=preset, label_count=16))
    images, masks = ([paths[frame] for frame in plan.split.test] for paths in (files.images, files.masks))
    model, styles = segmentation_model(settings.model, 30), [Style(careful, plan.device) for careful in (True, False)]
    scored, unlabelled = (
        finetuning.Files(images, masks, settings.size),
        finetuning.Files(files.images, None, settings.size),
    )
    command = [sys.executable, "-m", "bench", "predict", record.id, files.images[0].parent, "--out", "by-command"]
    return {
        "Preparing RegConsist": preparing,
        "Scoring": [
            record.seconds.evaluate,
            *(seconds(partial(finetuning.miou, model, scored, list(range(1, 31)), 0, style)) for style in styles),
        ],
        "Predicting": [
            seconds(lambda: bench.predict(record.id, files.images[0].parent, "masks")),
            *(seconds(partial(finetuning.write_masks, model, unlabelled, workspace, style)) for style in styles),
        ],
    } | (
        {"`bench predict`": [seconds(lambda: subprocess.run(command, check=True, capture_output=True))]}
        if len(files.images) < 1000
        else {}
    )


def print_sweep(preset: str, fractions: str, seeds: int) -> None:
    demo = demo_folder()
    with empty_workspace() as workspace:
        write_long_walk(demo, workspace, 320)
        command = [sys.executable, "-m", "bench", "sweep", "label-fraction", "--targets=walk", "--strategies=random"]
        command += [f"--preset={preset}", f"--fractions={fractions}", f"--seeds={seeds}"]
        first, again = (seconds(lambda: subprocess.run(command, check=True, capture_output=True)) for _ in range(2))
        records = Results(workspace / "results").load_all(Reporter())
    training, scoring = (
        sum(getattr(record.seconds, stage) for record in records) for stage in ("finetune", "evaluate")
    )
    print(
        f"\n`bench sweep` of {len(records)} cells: {first:.0f} s, of which training {training / first:.0%}, scoring "
        f"{scoring / first:.0%} and all else {first - training - scoring:.0f} s. Again, all finished: {again:.1f} s."
    )
