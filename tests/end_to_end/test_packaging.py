import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support import TINY_FLAGS

CHECKOUT = Path(__file__).parents[2]


def test_a_wheel_built_from_the_sdist_runs_outside_the_checkout(room, workspace):
    source, site = workspace / "source", workspace / "site"
    for folder in ("bench", "strategies", "datasets", "experiments"):
        shutil.copytree(CHECKOUT / folder, source / folder, symlinks=True)
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / file, source)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", source], check=True, capture_output=True)
    shutil.unpack_archive(next(source.glob("dist/*.whl")), site, "zip")
    shutil.rmtree(source)
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == ["bench"]

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True).stdout

    assert python("-c", "import bench; print(bench.__file__)").decode().startswith(str(site))
    assert {"demo", "replica"} <= {
        item["name"] for item in json.loads(python("-m", "bench", "list", "datasets", "--json"))
    }
    record = python("-m", "bench", "run", "--strategy", "regconsist", "--target", "room", "--json", *TINY_FLAGS)
    assert json.loads(record)["status"] == "ok"
    assert b"regconsist-table2" in python("-m", "bench", "list", "experiments")
    assert (site / "bench/reporting/page/report.html").exists()
