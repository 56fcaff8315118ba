"""`bench run`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bench.cli import options
from bench.cli.data import with_offered_downloads
from bench.cli.output import print_json, print_line, tell
from bench.cli.progress import TerminalReporter
from bench.core.text import format_duration
from bench.core.workspace import Workspace
from bench.runner.spec import RunSpec

if TYPE_CHECKING:
    from bench.store.record import Record


def command(
    strategy: options.StrategyName,
    target: options.TargetName,
    preset: options.Preset = None,
    model: options.Model = None,
    label_fraction: Annotated[str | None, Option(help="Share to label: 0.05, 5% or 1/20. Default: 5%.")] = None,
    label_count: Annotated[int | None, Option(help="Number of frames to label, instead of a share.")] = None,
    seed: Annotated[int, Option(help="Picks the labelled frames and seeds fine-tuning.")] = 0,
    split: options.SplitName = None,
    also_test: options.AlsoTest = None,
    propagate: options.Propagate = False,
    choose: options.Choose = "random",
    assignments: options.Assignments = None,
    device: options.Device = None,
    dry_run: options.DryRun = False,
    as_json: Annotated[bool, Option("--json", help="Print the record, or the plan, as JSON.")] = False,
) -> None:
    """Pretrain, fine-tune on a few labelled frames, and score the others. An interrupted run resumes."""
    spec = RunSpec(
        strategy=strategy,
        target=target,
        preset=preset,
        model=model,
        label_fraction=label_fraction,
        label_count=label_count,
        seed=seed,
        split=split,
        propagate=propagate,
        choose=choose,
        also_test=also_test,
        settings=options.assigned(assignments),
        device=device,
    )
    from bench.runner.execute import execute, raise_if_failed
    from bench.runner.planner import Planner

    plan = with_offered_downloads(lambda: Planner(Workspace.current(), TerminalReporter()).plan(spec))
    description = plan.describe()
    for line in _plan_lines(description):
        (print_line if dry_run and not as_json else tell)(line)
    if dry_run:
        if as_json:
            print_json(description)
        return

    try:
        record = execute(plan)
    except KeyboardInterrupt:
        tell("Interrupted. Run the same command again to resume.")
        raise
    if as_json:
        print_json(record.model_dump(mode="json"))
    raise_if_failed(record)
    if not as_json:
        _print_result(record)
    stored = "Record and model" if plan.results.model_path(record.id).exists() else "Record"
    tell(f"{stored}: {plan.results.record_path(record.id).parent}")


def _plan_lines(plan: dict[str, Any]) -> list[str]:
    settings, labelled, test = plan["settings"], len(plan["labelled_frames"]), len(plan["test_frames"])
    steps = f"{settings['finetune']['steps']} steps of fine-tuning"
    if plan["validation_frames"]:
        steps = f"up to {steps}, stopping early on {len(plan['validation_frames'])} validation frames"
    if plan["pretraining_steps"]:
        steps = f"{plan['pretraining_steps']} steps of pretraining, {steps}"
    elif "pretrain" in settings:
        steps = f"cached pretraining, {steps}"
    return [
        f"{plan['strategy']} on {':'.join(filter(None, (plan['target'], plan['scene'])))}, seed {plan['seed']}: "
        f"{labelled} labelled frames, {test} test frames.",
        f"Preset {plan['preset']}: {settings['model']} at {settings['size']} px, {steps}.",
        "This run is already finished."
        if plan["finished"]
        else f"Estimated time: {format_duration(plan['estimated_seconds'])} on {plan['hardware']['device']}.",
    ]


def _print_result(record: "Record") -> None:
    assert record.metrics is not None
    others = {f"On {name}": other.metrics for name, other in record.also_tested.items()}
    for title, scores in ({f"Run {record.id}": record.metrics} | others).items():
        print_line(
            f"{title}: mIoU {scores.miou:.1f}, pixel accuracy {scores.pixel_accuracy:.1f}, "
            f"mean accuracy {scores.mean_accuracy:.1f}"
        )
    if unseen := record.dataset.classes_without_training_pixels:
        print_line(f"In no labelled frame, and so scored 0: {', '.join(unseen)}")
