"""Apply a stored run's model to image files."""

from collections.abc import Sequence
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.progress import Reporter
from bench.core.workspace import Workspace
from bench.evaluation.predict import plan_masks, write_masks
from bench.evaluation.segmenter import Segmenter
from bench.models.devices import choose_device
from bench.store.files import DamagedFile
from bench.store.results import Results


def predict_with_run(
    run: str, images: Sequence[Path], out: Path, device: str | None, reporter: Reporter, *, overlays: bool
) -> list[Path]:
    results = Results(Workspace.current().results)
    segmenter = load_model(results.find(run), device, results)
    masks = plan_masks(images, out, overlays=overlays)
    write_masks(segmenter, masks, reporter, overlays=overlays)
    return list(masks)


def load_model(run_id: str, device: str | None, results: Results) -> Segmenter:
    record = results.load(run_id)
    if record.status != "ok" or record.finetuning is None:
        reason = "trains no network" if record.status == "ok" else record.status
        raise BenchError(f"Run {run_id} {reason}, so it has no model. Choose another from `bench leaderboard`.")
    if not results.model_path(run_id).exists():
        raise BenchError(
            f"{results.model_path(run_id)} is missing. A sweep keeps the first seed's model only: use that run, or "
            "delete this one's folder and sweep again with --keep-models all."
        )
    try:
        return Segmenter.load(results.model_path(run_id), choose_device(device))
    except DamagedFile as error:
        raise BenchError(f"{error} Restore it, or delete its folder and run again.") from None
