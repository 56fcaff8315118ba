"""`bench export`."""

from pathlib import Path
from typing import Any

from PIL import Image

from bench.core.errors import BenchError
from bench.core.progress import Reporter
from bench.core.workspace import DISTRIBUTION, Workspace, allocated_cores
from bench.data.images import open_colour, shape_of
from bench.data.target import open_target
from bench.evaluation.export import compare_with_pytorch, timm_encoder, to_onnx
from bench.evaluation.predict import images_in
from bench.runner.prediction import load_model
from bench.store.cache import Cache
from bench.store.files import write_atomically
from bench.store.record import Record
from bench.store.results import Results

CHECKED_FRAMES = 8
# Both formats name their producer within their first bytes.
OPENING_BYTES = 1024


def export_run(run: str, out: Path, images: Path | None, workspace: Workspace, reporter: Reporter) -> dict[str, Any]:
    """The model takes frames of the size of `images`, or else of the run's own test frames."""
    if out.suffix not in (".onnx", ".safetensors"):
        raise BenchError(f"{out} must end in .onnx for the whole model, or in .safetensors for its encoder.")
    if out.exists():
        with out.open("rb") as file:
            if DISTRIBUTION.encode() not in file.read(OPENING_BYTES):
                raise BenchError(f"{out} exists and is not an earlier export. Choose another file for --out.")
    results = Results(workspace.results)
    run = results.find(run)
    segmenter = load_model(run, "cpu", results)
    if out.suffix == ".safetensors":
        name, weights = timm_encoder(segmenter)
        write_atomically(out, weights)
        return {"file": str(out), "encoder": name}

    frames = _frames(images_in(images) if images else _test_images(results.load(run), workspace, reporter))
    exported = to_onnx(segmenter, shape_of(frames[0]), run)
    checked = compare_with_pytorch(exported, segmenter, frames, allocated_cores())
    write_atomically(out, exported)
    return {"file": str(out), "width": frames[0].width, "height": frames[0].height, **checked}


def _test_images(record: Record, workspace: Workspace, reporter: Reporter) -> list[Path]:
    try:
        target = open_target(f"{record.target}:{record.dataset.scene}", workspace, Cache(workspace.cache, reporter))
    except BenchError as error:
        raise BenchError(f"An export is checked on real frames. Give some with --images. {error}") from None
    return [target.files.root / name for name in record.test_frames]


def _frames(paths: list[Path]) -> list[Image.Image]:
    frames = [open_colour(path) for path in paths[:: -(-len(paths) // CHECKED_FRAMES)]]
    return [frame if frame.size == frames[0].size else frame.resize(frames[0].size) for frame in frames]
