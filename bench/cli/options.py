"""Options that several commands share, and the parsing of their values."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from bench.core.errors import BenchError


class Format(StrEnum):
    TABLE = "table"
    MARKDOWN = "markdown"
    CSV = "csv"
    LATEX = "latex"
    JSON = "json"


WHERE = "Where it runs"

StrategyName = Annotated[str, Option(help="See `bench list strategies`. A+B starts B from A.")]
TargetName = Annotated[str, Option(help="NAME or NAME:SCENE. See `bench list datasets`.")]
OutputFormat = Annotated[Format, Option("--format", help="How to print it.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show the plan and train nothing.")]
Preset = Annotated[str | None, Option(help="Default: standard with a GPU or Slurm, else quick.")]
Model = Annotated[str | None, Option(help="DECODER-ENCODER, or enet. See `bench list models`.")]
SplitName = Annotated[str | None, Option(help="frames, blocks, rotate, 70-10-20, or one that the card names.")]
AlsoTest = Annotated[list[str] | None, Option(metavar="TARGET", help="Score on this too. Classes match by name.")]
Propagate = Annotated[bool, Option("--propagate", help="Also train on labels carried through depth and pose.")]
Choose = Annotated[str, Option(help="How to pick the labelled frames: random or coverage.")]
Assignments = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting, as in pretrain.steps=500.")
]
Device = Annotated[str | None, Option(help="cpu, cuda or cuda:N. Default: a GPU if there is one.")]
Seeds = Annotated[int, Option(help="How many. Each picks other labelled frames and seeds fine-tuning.")]
PretrainSeeds = Annotated[int, Option(help="How many times to pretrain. Every seed starts from each.")]
Gpus = Annotated[str, Option(help="One worker on each of these, as in 0,1.", rich_help_panel=WHERE)]
Workers = Annotated[int, Option(help="Processes per device. On a CPU they share its cores.", rich_help_panel=WHERE)]
Slurm = Annotated[str | None, Option(metavar="PARTITION", help="Submit to Slurm and return.", rich_help_panel=WHERE)]
SlurmOptions = Annotated[
    list[str] | None,
    Option("--slurm-option", metavar="KEY=VALUE", help="For sbatch, as in account=lab.", rich_help_panel=WHERE),
]
Wait = Annotated[bool, Option("--wait", help="With --slurm, stay until the jobs end.", rich_help_panel=WHERE)]
KeepModels = Annotated[str, Option(help="Whose fine-tuned models to keep: first (seed), all or none.")]


def assigned(assignments: list[str] | None) -> dict[str, str]:
    values = {}
    for assignment in assignments or ():
        key, equals, value = assignment.partition("=")
        if not equals:
            raise BenchError(f"{assignment} has no value. Write KEY=VALUE, as in pretrain.steps=500.")
        values[key.strip()] = value.strip()
    return values
