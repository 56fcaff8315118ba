"""`bench cache`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bench.cli import options
from bench.cli.output import print_json, print_line, print_table
from bench.core.progress import Reporter
from bench.core.text import format_bytes
from bench.core.workspace import Workspace

if TYPE_CHECKING:
    from bench.store.upkeep import Usage

app = typer.Typer(help="List or prune the cache. Records and fine-tuned models are not in it.", no_args_is_help=True)


@app.command("list")
def list_command(as_json: options.Json = False) -> None:
    """Show each kind of entry with its size."""
    from bench.store.cache import Cache
    from bench.store.upkeep import cache_usage

    _show(cache_usage(Cache(Workspace.current().cache, Reporter())), "In", as_json)


@app.command("prune")
def prune_command(
    kinds: Annotated[list[str] | None, Argument(help="Default: all but pretrained weights and checkpoints.")] = None,
    everything: Annotated[bool, Option("--all", help="Pretrained weights and checkpoints too.")] = False,
    older_than: Annotated[float, Option(metavar="DAYS", min=0, help="Keep what was made since.")] = 0,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what would go.")] = False,
    as_json: options.Json = False,
) -> None:
    """Delete cache entries. What is needed again is rebuilt."""
    from bench.store.cache import Cache
    from bench.store.upkeep import prune

    cache = Cache(Workspace.current().cache, Reporter())
    removed = prune(cache, kinds or (), everything=everything, older_than=older_than, dry_run=dry_run)
    _show(removed, "Would be deleted from" if dry_run else "Deleted from", as_json)


def _show(usages: "list[Usage]", verb: str, as_json: bool) -> None:
    if as_json:
        print_json([usage._asdict() for usage in usages])
        return
    if usages:
        rows = [(kind, entries, format_bytes(size)) for kind, entries, size in usages]
        print_table(("Kind", "Entries", "Size"), rows, numeric=("Entries", "Size"))
    print_line(f"{verb} {Workspace.current().cache}: {format_bytes(sum(usage.bytes for usage in usages))}")
