"""`bench data`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer
from typer import Argument, Option

from bench.api import data
from bench.cli import options
from bench.cli.findings import print_findings
from bench.cli.output import print_json, print_line, tell
from bench.cli.progress import TerminalReporter
from bench.core.errors import BenchError, MissingDataset
from bench.core.workspace import Workspace

app = typer.Typer(help="Download a dataset, import your own, or check one.", no_args_is_help=True)

Made = TypeVar("Made")
FOUND = "Found for you unless given"


def _found(text: str, **more: Any) -> Any:
    return Option(help=text, rich_help_panel=FOUND, **more)


@app.command("get")
def get_command(
    dataset: Annotated[str, Argument(help="NAME, NAME:SCENE,SCENE or NAME:all.")],
    yes: Annotated[bool, Option("--yes", "-y", help="Accept the size and terms without being asked.")] = False,
    keep_archives: Annotated[bool, Option("--keep-archives", help="To unpack other scenes later.")] = False,
) -> None:
    """Show a dataset's size and terms, then download and unpack it. An interrupted download resumes."""
    from bench.runner.getting import accept, offer_of

    offer = offer_of(dataset, Workspace.current())
    tell(str(offer))
    if not yes and not (sys.stdin.isatty() and typer.confirm("Accept the terms and download it?", err=True)):
        raise BenchError("Nothing was downloaded. To accept the size and terms, give --yes.")
    print_line(f"Ready in {accept(offer, TerminalReporter(), keep_archives=keep_archives)}")


@app.command("weights")
def weights_command(
    strategies: Annotated[str, Argument(help="With commas.")] = "imagenet",
    model: Annotated[str, Option(help="With commas.")] = "resnet18",
) -> None:
    """Fetch published weights into HF_HOME, for nodes that share it and have no network."""
    print_line(f"Fetched: {', '.join(data.fetch_weights(strategies, model=model)) or 'nothing; these load no weights'}")


@app.command("add")
def add_command(
    name: Annotated[str, Argument(help="What to call it in --target.")],
    folder: Annotated[Path, Argument(help="The recording. It stays where it is, unchanged.")],
    fov: Annotated[float | None, Option(metavar="DEG", help="The horizontal field of view.")] = None,
    intrinsics: Annotated[str, Option(metavar="FX,FY,CX,CY", help="Instead of --fov, in pixels.")] = "",
    classes: Annotated[str, Option(help="A file, another dataset's name, or 1=floor,2=wall.")] = "",
    void: Annotated[str, Option(help="Ids or names that are not scored, or none.")] = "",
    first_id: Annotated[int | None, Option(min=0, max=1, help="Of a class list without ids.")] = None,
    replace: Annotated[bool, Option("--replace", help="Overwrite the card of this name.")] = False,
    images: Annotated[str | None, _found("A folder or pattern.")] = None,
    masks: Annotated[str | None, _found("A folder, a pattern, an export of CVAT or Label Studio, or none.")] = None,
    depth: Annotated[str | None, _found("A folder or pattern, or none.")] = None,
    poses: Annotated[str | None, _found("A file, folder or pattern, or none.")] = None,
    direction: Annotated[str | None, _found("camera-to-world or world-to-camera.")] = None,
    axes: Annotated[str | None, _found("opencv, opengl or ros.")] = None,
    quaternion: Annotated[str | None, _found("xyzw or wxyz.")] = None,
    depth_scale: Annotated[float | None, _found("The stored value of one metre.")] = None,
) -> None:
    """Write an editable card for your own images and masks, with or without depth and poses."""
    card = data.add_data(
        name,
        folder,
        fov=fov,
        intrinsics=intrinsics,
        classes=classes,
        void=void,
        first_id=first_id,
        replace=replace,
        images=images,
        masks=masks,
        depth=depth,
        poses=poses,
        direction=direction,
        axes=axes,
        quaternion=quaternion,
        depth_scale=depth_scale,
        choose=_ask if sys.stdin.isatty() else None,
        progress=True,
    )
    print_line(f"Card: {card}")
    print_line(f"Next: bench data check {name}")


@app.command("check")
def check_command(
    dataset: Annotated[str, Argument(help="NAME or NAME:SCENE.")],
    split: options.SplitName = None,
    as_json: options.Json = False,
) -> None:
    """Count classes, test depth and poses, and draw a contact sheet. Flagged frames alone are no error."""
    found = data.check_data(dataset, split=split, progress=True)
    if as_json:
        print_json(found)
    else:
        print_findings(found)
    if found["geometry"] and found["geometry"]["error"]:
        raise BenchError(found["geometry"]["error"])


def with_offered_downloads(plan: Callable[[], Made]) -> Made:
    """At a terminal, offer each dataset that `plan` finds missing, and try again."""
    from bench.core.card import load_card

    offered = set()
    while True:
        try:
            return plan()
        except MissingDataset as missing:
            card = load_card(missing.dataset.partition(":")[0], Workspace.current())
            if not (sys.stdin.isatty() and card.download) or missing.dataset in offered:
                raise
            offered.add(missing.dataset)
            tell(f"The dataset '{missing.dataset}' is not on this machine.")
            get_command(missing.dataset)


def _ask(readings: list[str]) -> int:
    tell("The motion does not show what the poses and depth mean. These readings fit about equally:")
    for number, reading in enumerate(readings, start=1):
        tell(f"  {number}. {reading}")
    while not 1 <= (answer := int(typer.prompt("Which is right?", type=int, err=True))) <= len(readings):
        tell(f"Answer with a number from 1 to {len(readings)}.")
    return answer - 1
