"""`bench suggest`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from bench.api import data
from bench.cli import options
from bench.cli.output import print_json, print_line, tell


def command(
    target: options.TargetName,
    count: Annotated[int, Option("-n", "--count", help="How many frames.")],
    out: Annotated[Path | None, Option(help="Default: suggestions/TARGET among the results.")] = None,
    run: Annotated[str | None, Option(help="Whose model guesses the masks. Default: the target's best.")] = None,
    as_json: options.Json = False,
) -> None:
    """Pick the frames to label next, and write them with guessed masks for CVAT. No label is used to choose."""
    made = data.suggest(target, count, out=out, run=run, progress=True)
    if as_json:
        print_json(made)
        return
    for frame in made["frames"]:
        print_line(frame)
    guesses = f"Their masks are guesses, from {' and '.join(made['masks_from'])}." if made["masks_from"] else ""
    tell(f"Chosen by {made['chosen_by']}, beside {made['already_labelled']} frames that have labels. {guesses}".strip())
    tell(f"Written to {made['folder']}.")
    tell("In CVAT, make a task of its images with labels.json, and upload masks.zip as Segmentation mask 1.1.")
