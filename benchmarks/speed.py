"""Time ours beside the stock and careful baselines and the bare network, and print Markdown tables.

python -m benchmarks.speed                  # `paper` on a GPU, `quick` on a CPU
python -m benchmarks.speed steps sizes      # only these parts
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from statistics import median
from typing import NamedTuple

import torch

from bench.core.progress import Reporter
from bench.core.workspace import Workspace
from bench.models.devices import choose_device, describe_hardware, tuned_for_training
from bench.runner.planner import Planner
from bench.runner.spec import RunSpec
from benchmarks import pipeline
from benchmarks.baselines.common import Style
from benchmarks.steps import step_forms

STRATEGIES = (
    "regconsist",
    "mocov2",
    "simsiam",
    "barlowtwins",
    "pixpro",
    "plrc",
    "detcon",
    "detcon-barlow",
    "dinov2",
    "procedural",
)
SIZES = (128, 256, 512)
# Long enough to be compiled on a GPU.
SCHEDULE = {"pretrain.steps": 20_000, "finetune.steps": 20_000}
COMPILE_MODES = ("default", "reduce-overhead")


class Timing(NamedTuple):
    milliseconds: float
    over_limit: float
    start_seconds: float  # building, compiling and the first step
    gibibytes: float


def measure(spec: RunSpec, form: str, compile_mode: str | None, seconds: float) -> Timing | None:
    """It runs in a process of its own, so that its memory and its workers are its own too."""
    plan = Planner(Workspace.current(), Reporter()).plan(spec)
    forms, on_gpu = step_forms(plan), plan.device.type == "cuda"
    if form not in forms and "baseline" not in forms:
        return None

    def timed(take, steps: int) -> float:
        started = time.perf_counter()
        for _ in range(steps):
            take()
        if on_gpu:
            torch.cuda.synchronize()
        return (time.perf_counter() - started) / steps

    # The baselines get the allocator's settings too, although few users would know of them.
    with tuned_for_training(plan.device):
        started = time.perf_counter()
        take = (
            forms[form]() if form in forms else forms["baseline"](Style(form == "careful", plan.device, compile_mode))
        )
        timed(take, 1)
        start = time.perf_counter() - started
        # On a GPU a round must outlast what the workers have loaded ahead.
        steps = 50 if on_gpu else 1
        timed(take, steps)
        peak = (
            torch.cuda.max_memory_allocated() if on_gpu else 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        )
        # Ours and the limit take turns, because a shared machine's speed drifts by more than they differ.
        takes, rounds = [take, forms["limit"]()] if form == "ours" else [take], []
        deadline = time.perf_counter() + seconds * len(takes)
        while len(rounds) < 3 or time.perf_counter() < deadline:
            rounds.append([timed(each, steps) for each in takes])
    over_limit = median(each[0] / each[-1] for each in rounds)
    return Timing(1000 * median(each[0] for each in rounds), over_limit, start, peak / 2**30)


def print_steps(title: str, works: dict[str, RunSpec], options: argparse.Namespace) -> None:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.steps", "torch._dynamo"])

    def run(spec: RunSpec, form: str, mode: str | None = None) -> Timing | None:
        with ProcessPoolExecutor(1, context) as pool:
            return pool.submit(measure, spec, form, mode, options.seconds).result()

    print(f"\n{title}\n")
    print("| Work | Ours, ms | Ours / limit | Careful / ours | Stock / ours | GiB | Start, s |")
    print("|---" * 7 + "|")
    for name, spec in works.items():
        ours, careful = run(spec, "ours"), run(spec, "careful")
        stock = careful and run(spec, "stock")
        if careful and options.compile:
            careful = min(careful, *(run(spec, "careful", mode) for mode in COMPILE_MODES))
        cells = [name, f"{ours.milliseconds:.0f}", f"{ours.over_limit:.2f}"]
        cells += [f"{each.milliseconds / ours.milliseconds:.1f}" if each else "" for each in (careful, stock)]
        shown = list(filter(None, (ours, careful, stock)))
        cells += [
            " / ".join(f"{getattr(each, field):.1f}" for each in shown) for field in ("gibibytes", "start_seconds")
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    on_gpu = torch.cuda.is_available()
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help="steps, sizes, pipeline or sweep. Default: all")
    parser.add_argument("--preset", default="paper" if on_gpu else "quick")
    parser.add_argument("--strategies", default=",".join(STRATEGIES))
    parser.add_argument(
        "--compile", action=argparse.BooleanOptionalAction, default=on_gpu, help="also try careful compiled"
    )
    parser.add_argument("--seconds", type=float, default=3, help="to time each form for")
    parser.add_argument("--fractions", default="5%,10%,20%,30%", help="of the sweep")
    parser.add_argument("--seeds", type=int, default=3, help="of the sweep")
    options = parser.parse_args()
    parts = options.parts or ("steps", "sizes", "pipeline", "sweep")

    def spec(strategy: str, preset: str = options.preset, **settings) -> RunSpec:
        return RunSpec(strategy=strategy, target="demo", preset=preset, settings=SCHEDULE | settings)

    print(f"Preset {options.preset}, torch {torch.__version__}, {describe_hardware(choose_device(None))}")
    print("Memory and start-up are for ours / careful / stock.")
    if "steps" in parts:
        works = {name: spec(name) for name in options.strategies.split(",") if name}
        enet = spec("random", "realtime") if on_gpu else spec("random", model="enet")
        print_steps("Steps", works | {"fine-tuning": spec("random"), "ENet": enet}, options)
    if "sizes" in parts:
        # A CPU would take a minute for one stock step of a whole batch at 512 px.
        small = {} if on_gpu else {"pretrain.batch": 2, "finetune.batch": 2}
        works = {
            f"{name}, {size} px": spec(strategy, size=size, **{"pretrain.crop": size}, **small)
            for name, strategy in (("regconsist", "regconsist"), ("fine-tuning", "random"))
            for size in SIZES
        }
        print_steps("Sizes" + ", in batches of 2" * bool(small), works, options)
    if "pipeline" in parts:
        pipeline.print_stages(options.preset)
    if "sweep" in parts:
        pipeline.print_sweep(options.preset, options.fractions, options.seeds)


if __name__ == "__main__":
    main()
