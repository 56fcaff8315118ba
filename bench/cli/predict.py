"""`bench predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bench.cli import options
from bench.cli.output import print_line
from bench.cli.progress import TerminalReporter
from bench.core.workspace import Workspace


def command(
    run: Annotated[str, Argument(help="A run's id, or a unique start of it.")],
    images: Annotated[list[Path], Argument(help="Image files, or folders of them.")],
    out: Annotated[Path, Option(help="The folder for the masks.")],
    device: options.Device = None,
) -> None:
    """Write one PNG of the dataset's label ids per image, with the same stem and size."""
    from bench.runner.prediction import predict_with_run

    masks = predict_with_run(run, images, out, device, Workspace.current(), TerminalReporter())
    print_line(f"Masks written to {out}: {len(masks)}")
