"""`bench pretrain`."""

from bench.cli import options
from bench.cli.data import with_offered_downloads
from bench.cli.output import print_json, print_line, tell
from bench.cli.progress import TerminalReporter
from bench.core.text import format_duration
from bench.core.workspace import Workspace
from bench.runner.spec import RunSpec


def command(
    strategy: options.StrategyName,
    target: options.TargetName,
    preset: options.Preset = None,
    model: options.Model = None,
    split: options.SplitName = None,
    assignments: options.Assignments = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Pretrain into the cache while frames are still being labelled. Later runs start from it."""
    from bench.runner.planner import Planner

    settings = options.assigned(assignments)
    spec = RunSpec(
        strategy=strategy, target=target, preset=preset, model=model, split=split, settings=settings, device=device
    )
    pretrainer = with_offered_downloads(lambda: Planner(Workspace.current(), TerminalReporter()).pretrainer(spec))
    seconds = sum(link.estimate_seconds(pretrainer.device) for link in pretrainer.pretraining.pending())
    tell(f"Preset {pretrainer.pretraining.strategy.preset}. Estimated time: {format_duration(seconds)}.")
    weights = pretrainer.pretrained_weights().provenance
    if as_json:
        print_json({"key": pretrainer.pretraining.key, **weights.model_dump(mode="json")})
        return
    print_line(f"Cached: {weights.origin}.")
    if weights.training:
        losses = next(iter(weights.training.curves.values()))
        print_line(f"The loss went from {losses[0]:.3g} to {losses[-1]:.3g} in {format_duration(weights.seconds)}.")
