"""`bench predict` and `bench export`: what to do with a run's model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.api import runs
from bench.cli import options
from bench.cli.output import print_json, print_line

Run = Annotated[str, Argument(help="A run's id, or a unique start of it.")]


def command(
    run: Run,
    images: Annotated[list[Path], Argument(help="Image files, or folders of them.")],
    out: Annotated[Path, Option(help="The folder for the masks.")],
    overlays: Annotated[bool, Option("--overlays", help="Also each image under its mask, in OUT/overlays.")] = False,
    device: options.Device = None,
) -> None:
    """Write one PNG of the dataset's label ids per image, with the same stem and size."""
    masks = runs.predict(run, images, out, overlays=overlays, device=device, progress=True)
    print_line(f"Masks written to {out}: {len(masks)}")


def export_command(
    run: Run,
    out: Annotated[Path, Option(help="FILE.onnx for the whole model, FILE.safetensors for its encoder.")],
    images: Annotated[Path | None, Option(help="Frames of your camera. Default: the run's test frames.")] = None,
    as_json: options.Json = False,
) -> None:
    """Write a model that goes from camera bytes to label ids, checked against PyTorch and timed."""
    made = runs.export(run, out, images=images, progress=True)
    if as_json:
        print_json(made)
    elif "encoder" in made:
        print_line(
            "Load it: timm.create_model({encoder!r}, features_only=True, checkpoint_path={file!r})".format(**made)
        )
    else:
        print_line("{file} takes a {height} x {width} x 3 RGB frame of bytes and gives its label ids.".format(**made))
        print_line(
            "It agrees with PyTorch on {agreement_percent:.3f}% of the pixels of {checked_frames} frames.".format(
                **made
            )
        )
        print_line("Latency: {latency_ms:.1f} ms in ONNX Runtime, on {threads} threads of this CPU.".format(**made))
