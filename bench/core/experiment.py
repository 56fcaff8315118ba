"""A published table or figure, declared as data: a strategy per row, and a target and its labels per column."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from bench.core.catalogue import entries, read_toml
from bench.core.errors import unknown_name
from bench.core.settings import Settings, validate
from bench.core.workspace import Workspace


class Column(Settings):
    label: str
    target: str
    split: str | None = None
    label_fraction: str | None = None
    label_count: int | None = None
    settings: dict[str, Any] = Field(default_factory=dict)
    # What the paper used, to tell where a run differs from it.
    scene: str = ""
    labelled: int = 0


class Line(Settings):
    label: str
    strategy: str
    settings: dict[str, Any] = Field(default_factory=dict)
    # Percent, by column label. What the paper does not print is left out.
    published: dict[str, float] = Field(default_factory=dict)
    # The columns that the paper has no cell for.
    without: tuple[str, ...] = ()


class Experiment(Settings):
    format: Literal[1] = 1
    description: str
    citation: str = ""
    metric: Literal["miou", "pixel_accuracy", "mean_accuracy"] = "miou"
    preset: str
    model: str | None = None
    # Settings that hold only under `preset`, such as a longer fine-tuning.
    schedule: dict[str, Any] = Field(default_factory=dict)
    differences: tuple[str, ...] = ()
    columns: tuple[Column, ...] = Field(min_length=1)
    rows: tuple[Line, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _labels_name_one_cell(self) -> Self:
        columns = {column.label for column in self.columns}
        if len(columns) < len(self.columns) or len({line.label for line in self.rows}) < len(self.rows):
            raise ValueError("two rows or two columns share a label")
        for line in self.rows:
            for label in {*line.published, *line.without} - columns:
                raise ValueError(f"the row '{line.label}' names '{label}', which is no column")
        return self


def load_experiment(name: str, workspace: Workspace) -> Experiment:
    files = entries("experiments", workspace)
    if name not in files:
        raise unknown_name("experiment", name, files)
    return validate(Experiment, read_toml(files[name]), source=str(files[name]))
