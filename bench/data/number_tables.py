"""A table of numbers, from text with any common separator."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.data.images import IMAGE_SUFFIXES
from bench.data.text_files import read_text

# A spreadsheet's #N/A or #REF! is no comment: dropping its line would shift every later row.
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")
FIELD = re.compile(r"[^\s,;|\"'\[\]]+")
DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")


@dataclass(frozen=True)
class NumberTable:
    path: Path
    heading: list[str]  # of the wanted columns, if it named them
    lines: list[int]
    rows: list[list[str]]
    names: list[str] | None  # if every row holds the name of an image

    def array(self) -> NDArray[np.float64]:
        width = Counter(map(len, self.rows)).most_common(1)[0][0]
        for line, row in zip(self.lines, self.rows, strict=True):
            if len(row) != width:
                raise BenchError(
                    f"{self.path}, line {line}: {len(row)} numbers where the other lines have {width}. "
                    "Give every line the same columns, with decimal points."
                )
        return np.array(self.rows, np.float64)

    def texts(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]


def read_numbers(path: Path, wanted: Callable[[list[str]], list[int]] = lambda heading: []) -> NumberTable:
    """Blank lines, # comments and whatever stands above the first numbers are skipped.

    Given the cells of such a line, `wanted` may name the columns to read. The others can then hold anything.
    """
    rows: list[list[str]] = []
    columns: list[int] = []
    lines, names, heading, separator = [], [], [], None
    for number, line in enumerate(read_text(path).replace("\N{MINUS SIGN}", "-").splitlines(), start=1):
        content = _with_decimal_points(COMMENT.sub("", line))
        if columns and FIELD.search(content):
            cells = _cells(content, separator)
            content = _with_decimal_points(";".join(cell for at in columns for cell in cells[at : at + 1]))
        fields = FIELD.findall(content)
        named = [field for field in fields if field.lower().endswith(IMAGE_SUFFIXES)]
        fields = [field for field in fields if field not in named]
        try:
            numbers = list(map(float, fields))
        except ValueError as error:
            # Skipping a first row with a typo as if it were a heading would pair every frame with the wrong row.
            if (
                rows
                or columns
                or sum(bool(re.fullmatch(r"[-+.\deE]+", field)) for field in fields) > max(2, len(fields) / 2)
            ):
                raise BenchError(f"{path}, line {number}: {error}. Leave only numbers on it.") from None
            numbers = []
        if numbers:
            lines.append(number)
            rows.append(fields)
            names += named[:1]
        elif not rows and not columns:
            separator = next((mark for mark in ";\t|," if mark in line), None)
            cells = _cells(line.lstrip("# "), separator)
            columns = wanted(cells)
            heading = [cells[column] for column in columns]
    return NumberTable(path, heading, lines, rows, names if rows and len(names) == len(rows) else None)


def _cells(line: str, separator: str | None) -> list[str]:
    # A heading in a comment may be written with other separators than the rows below it.
    if separator is None or separator not in line:
        return FIELD.findall(line)
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True))


def _with_decimal_points(line: str) -> str:
    """Where something else separates the fields, a comma is a decimal one."""
    return DECIMAL_COMMA.sub(".", line) if re.search(r";|\t|\",\"", line.strip()) and "." not in line else line
