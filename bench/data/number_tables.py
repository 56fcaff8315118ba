"""A table of numbers, from text with any common separator."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.data.images import IMAGE_SUFFIXES
from bench.data.text_files import read_text

# A spreadsheet's #N/A or #REF! is no comment: dropping its line would shift every later row.
COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")
FIELD = re.compile(r"[^\s,;|\"'\[\]()]+")
DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")


@dataclass(frozen=True)
class NumberTable:
    path: Path
    heading: list[str]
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


def read_numbers(path: Path) -> NumberTable:
    """Blank lines, # comments and whatever stands above the first numbers are skipped."""
    above: list[list[str]] = []
    rows: list[list[str]] = []
    lines, names = [], []
    for number, line in enumerate(read_text(path).replace("\N{MINUS SIGN}", "-").splitlines(), start=1):
        content = COMMENT.sub("", line)
        # Where something else separates the fields, a comma is a decimal one.
        if re.search(r";|\t|\",\"", content.strip()) and "." not in content:
            content = DECIMAL_COMMA.sub(".", content)
        fields = FIELD.findall(content)
        named = [field for field in fields if field.lower().endswith(IMAGE_SUFFIXES)]
        fields = [field for field in fields if field not in named]
        try:
            numbers = list(map(float, fields))
        except ValueError as error:
            # Skipping a first row with a typo as if it were a heading would pair every frame with the wrong row.
            if rows or sum(bool(re.fullmatch(r"[-+.\deE]+", field)) for field in fields) > max(2, len(fields) / 2):
                raise BenchError(f"{path}, line {number}: {error}. Leave only numbers on it.") from None
            numbers = []
        if numbers:
            lines.append(number)
            rows.append(fields)
            names += named[:1]
        elif not rows:
            separated = re.split(
                r"[,;|\t]" if re.search(r"[,;|\t]", line) else r"\s+", line.strip().lstrip("#").strip()
            )
            above.append(separated)
    heading = next((each for each in reversed(above) if rows and len(each) == len(rows[0])), [])
    return NumberTable(path, heading, lines, rows, names if rows and len(names) == len(rows) else None)
