"""The `bench` command. Commands import what they need when they run, so that help and tables do not wait for torch."""

import io
import sys

import typer

from bench.cli import cache, data, leaderboard, listing, predict, pretrain, reproduce, run, status, suggest, sweep
from bench.cli.output import tell
from bench.core.errors import BenchError

USER_ERROR = 2

app = typer.Typer(
    help="With few labelled frames, which pretraining gives the best segmentation model?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run.command)
app.command("pretrain")(pretrain.command)
app.command("sweep")(sweep.command)
app.command("reproduce")(reproduce.command)
app.command("status")(status.command)
app.command("leaderboard")(leaderboard.command)
app.command("report")(leaderboard.report_command)
app.command("list")(listing.command)
app.command("predict")(predict.command)
app.command("export")(predict.export_command)
app.command("suggest")(suggest.command)
app.add_typer(data.app, name="data")
app.add_typer(cache.app, name="cache")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="bench")
    except (BenchError, OSError) as error:
        tell(f"Error: {error}")
        sys.exit(USER_ERROR)
