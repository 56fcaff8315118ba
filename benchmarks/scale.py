"""Time the leaderboard of many records, and the preparation of a long walk.

python -m benchmarks.scale records RECORD.json      # 10,000 variations of a real record
python -m benchmarks.scale frames 30000 --size 96
"""

import argparse
import json
import os
import random
import resource
import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path

import bench
from bench.core.progress import Reporter
from bench.core.workspace import Workspace
from bench.runner.planner import Planner
from bench.runner.pretrainer import Pretrainer
from bench.runner.spec import RunSpec
from benchmarks.pipeline import demo_folder, empty_workspace, seconds, write_long_walk


def records(example: Path) -> None:
    record, draws = json.loads(example.read_bytes()), random.Random(0)
    with empty_workspace() as workspace:
        for number, (scene, labels, strategy, seed) in enumerate(product(range(25), range(4), range(20), range(5))):
            record |= {"id": f"{number:012x}", "seed": seed, "comparison_key": f"{scene} {labels}", "also_tested": {}}
            record["strategy"] = record["pretraining"]["key"] = record["pretraining"]["family"] = (
                f"s{strategy}" if strategy else "random"
            )
            record["dataset"]["scene"], record["metrics"]["miou"] = str(scene), draws.gauss(30 + 5 * labels, 2)
            record["labelled_frames"] = record["labelled_frames"][:1] * (16 << labels)
            (folder := workspace / "results" / record["id"]).mkdir(parents=True)
            (folder / "record.json").write_text(json.dumps(record, indent=1))
        os.sync()
        print(f"{number + 1} records of {example.stat().st_size // 1000} kB")
        command = partial(
            subprocess.run, [sys.executable, "-m", "bench", "leaderboard"], check=True, capture_output=True
        )
        # The first run may read from the disk, and the others from memory.
        for name, work in {"bench leaderboard": command, "bench.leaderboard()": bench.leaderboard}.items():
            print(f"{name}: {', '.join(f'{seconds(work):.1f}' for _ in range(3))} s")


def frames(count: int, size: int) -> None:
    demo = demo_folder()
    with empty_workspace() as workspace:
        write_long_walk(demo, workspace, count)

        def prepare() -> None:
            spec = RunSpec(strategy="regconsist", target="walk", preset="quick", settings={"size": size})
            plan = Planner(Workspace.current(), Reporter()).plan(spec)
            Pretrainer(plan.pretraining, plan.device).start_method(plan.pretraining)

        spent, usage = seconds(prepare), resource.getrusage(resource.RUSAGE_SELF)
    busy, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20
    print(f"{count} frames at {size} px: {spent:.0f} s, {busy:.0f} s of CPU, {peak:.1f} GiB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=("records", "frames"))
    parser.add_argument("value")
    parser.add_argument("--size", type=int, default=96)
    options = parser.parse_args()
    records(Path(options.value).resolve()) if options.part == "records" else frames(int(options.value), options.size)
