"""One run, and its model."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.api.common import Names, PathLike, reporter
from bench.core.workspace import Workspace
from bench.runner.spec import RunSpec

if TYPE_CHECKING:
    from bench.store.record import Provenance, Record


def run(
    strategy: str,
    target: str,
    *,
    preset: str | None = None,
    model: str | None = None,
    label_fraction: str | float | None = None,
    label_count: int | None = None,
    seed: int = 0,
    split: str | None = None,
    also_test: Names = (),
    propagate: bool = False,
    choose: str = "random",
    settings: Mapping[str, Any] | None = None,
    device: str | None = None,
    progress: bool = False,
) -> "Record":
    """Pretrain, fine-tune and score, as `bench run` does. `settings` holds what `--set` would.

    Raises `BenchError` for bad input, and `TrainingFailed`, after storing the record, if training went wrong.
    """
    from bench.runner.execute import execute, raise_if_failed
    from bench.runner.planner import Planner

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
        settings=settings or {},
        device=device,
    )
    record = execute(Planner(Workspace.current(), reporter(progress)).plan(spec))
    raise_if_failed(record)
    return record


def plan(
    strategy: str, target: str, *, settings: Mapping[str, Any] | None = None, progress: bool = False, **options: Any
) -> dict[str, Any]:
    """What `run` would do with the same arguments, as `bench run --dry-run --json` gives it."""
    from bench.runner.planner import Planner

    spec = RunSpec(strategy=strategy, target=target, settings=settings or {}, **options)
    return Planner(Workspace.current(), reporter(progress)).plan(spec).describe()


def pretrain(
    strategy: str, target: str, *, settings: Mapping[str, Any] | None = None, progress: bool = False, **options: Any
) -> "Provenance":
    """Pretrain into the cache, which needs no labels. `options` are `run`'s preset, model, split and device."""
    from bench.runner.planner import Planner

    spec = RunSpec(strategy=strategy, target=target, settings=settings or {}, **options)
    return Planner(Workspace.current(), reporter(progress)).pretrainer(spec).pretrained_weights().provenance


def predict(
    run: str,
    images: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    overlays: bool = False,
    device: str | None = None,
    progress: bool = False,
) -> list[Path]:
    """Write one PNG of label ids per image, with the model of the run whose id starts with `run`."""
    from bench.runner.prediction import predict_with_run

    inputs = [Path(images)] if isinstance(images, str | os.PathLike) else [Path(image) for image in images]
    return predict_with_run(run, inputs, Path(out), device, reporter(progress), overlays=overlays)


def export(run: str, out: PathLike, *, images: PathLike | None = None, progress: bool = False) -> dict[str, Any]:
    """Write the run's model as .onnx or its encoder as .safetensors, and return what `bench export --json` prints."""
    from bench.runner.exporting import export_run

    return export_run(run, Path(out), Path(images) if images else None, Workspace.current(), reporter(progress))


def available(kind: str) -> list[dict[str, Any]]:
    """The strategies, datasets, presets, models or experiments, as `bench list KIND --json` gives them."""
    from bench.runner.inventory import list_items

    return list_items(kind, Workspace.current())
