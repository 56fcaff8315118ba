"""Class names, with their ids and colours where the list has them."""

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from bench.core.errors import BenchError
from bench.data.text_files import read_text

NAME_HEADINGS = ("name", "classname", "labelname", "names", "class", "classes", "label", "labels", "category")
ID_HEADINGS = ("id", "classid", "labelid", "filevalue", "value", "index", "idx")
CHANNEL_HEADINGS = (("r", "g", "b"), ("red", "green", "blue"))
CVAT_LINE = re.compile(r"([^:#][^:]*):\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*(:.*)?")
WHOLE_NUMBER = re.compile(r"[-+]?\d+(\.0+)?")
HEX_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")


class Entry(NamedTuple):
    name: str
    label: int | None = None
    colour: str | None = None


def read_class_list(path: Path) -> list[Entry]:
    """One name to a line, a table of ids and names with or without colours, CVAT's labelmap.txt, or JSON."""
    text = read_text(path)
    try:
        entries = _from_json(json.loads(text)) if path.suffix.lower() == ".json" else _from_lines(text.splitlines())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, csv.Error) as error:
        raise BenchError(f"Cannot read the classes in {path}: {error}. Write a line of id,name for each.") from None
    if not entries:
        raise BenchError(f"{path} lists no classes. Write a line of id,name for each.")
    for field in ("label", "colour"):
        values = [value for entry in entries if (value := getattr(entry, field)) is not None]
        if len(set(values)) < len(values):
            repeated = next(value for value in values if values.count(value) > 1)
            raise BenchError(f"{path} gives {repeated} to two classes. Give each its own.")
    return entries


def parse_classes(items: Sequence[str]) -> list[Entry]:
    """Each is NAME or ID=NAME."""
    pairs = filter(None, (re.fullmatch(r"(?:(\d+)\s*=\s*)?(.+)", item, re.DOTALL) for item in items))
    entries = [Entry(pair[2], int(pair[1]) if pair[1] else None) for pair in pairs]
    labels = {entry.label for entry in entries}
    if labels != {None} and (None in labels or len(labels) < len(entries)):
        raise BenchError("Give every class its own id, as in --classes 1=floor,2=wall, or give none an id.")
    return entries


def _from_json(document: Any) -> list[Entry]:
    if isinstance(document, dict) and "classes" in document:
        document = document["classes"]
    if isinstance(document, list):
        return [
            Entry(item) if isinstance(item, str) else Entry(str(item["name"]), int(item["id"])) for item in document
        ]
    return [
        Entry(value, int(key)) if isinstance(value, str) else Entry(key, int(value)) for key, value in document.items()
    ]


def _from_lines(lines: list[str]) -> list[Entry]:
    lines = [
        line.strip(" ") for line in lines if line.strip(' \t,;|"') and not re.match(r"\s*#(?!N/A|[A-Z/0]+[!?])", line)
    ]
    if lines and all(matches := [CVAT_LINE.fullmatch(line.strip()) for line in lines]):
        return [Entry(found[1].strip(), None, _colour(found.groups()[1:4])) for found in filter(None, matches)]

    separator = max(",;\t|", key=lambda mark: sum(mark in line for line in lines))
    if 2 * sum(separator in line for line in lines) > len(lines):
        rows = [
            [" ".join(cell.strip("\0").split()) for cell in row]
            for row in csv.reader(
                (f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True
            )
        ]
    else:
        numbered = [re.fullmatch(r"(\d+)[\s:=.]+(.+)|(.+?)[\s:=]+(\d+)", line.strip()) for line in lines]
        rows = [
            list(filter(None, found.groups())) if found else [line.strip()]
            for found, line in zip(numbered, lines, strict=True)
        ]
        if 2 * sum(map(bool, numbered)) <= len(lines):
            rows = [[line.strip().strip('"')] for line in lines]

    plain = [[re.sub(r"[^a-z]", "", cell.lower()) for cell in row] for row in rows]
    numeric = [any(WHOLE_NUMBER.fullmatch(cell) or HEX_COLOUR.fullmatch(cell) for cell in row) for row in rows]
    headings = [
        at for at, row in enumerate(plain[:10]) if not numeric[at] and set(row) & {*NAME_HEADINGS, *ID_HEADINGS}
    ]
    # Above the first row with a number there can only be titles. A list of bare names has just its heading to go by.
    start = headings[0] + 1 if headings else numeric.index(True) if any(numeric) else 0
    return [_entry(row, plain[start - 1] if headings else []) for row in _alike(rows[start:], numeric[start:])]


def _alike(rows: list[list[str]], numeric: list[bool]) -> list[list[str]]:
    if any(numeric) and not all(numeric):
        raise ValueError(f"the line '{','.join(rows[numeric.index(False)])}' has no id")
    if not any(numeric) and len(rows) == 1:
        return [[name] for name in rows[0] if name]
    return rows


def _entry(row: list[str], heading: list[str]) -> Entry:
    if heading and any(row[len(heading) :]) and len(heading) > 1:
        raise ValueError(f"the line '{','.join(row)}' has more cells than the heading")
    cells = dict(reversed(list(zip(heading, row, strict=False))))
    numbers = [cell for cell in row if WHOLE_NUMBER.fullmatch(cell)]
    colour = next((cell.lower() for cell in row if HEX_COLOUR.fullmatch(cell)), None)
    texts = [cell for cell in row if cell and cell not in numbers and cell.lower() != colour]
    name = next(
        (cells[key] for key in NAME_HEADINGS if key in cells and cells[key] not in numbers), texts[0] if texts else ""
    )
    if not name:
        raise ValueError(f"the line '{','.join(row)}' has no name")

    label = next((cells[key] for key in ID_HEADINGS if key in cells), numbers[0] if len(numbers) in (1, 4) else None)
    if channels := next(([cells[key] for key in keys] for keys in CHANNEL_HEADINGS if cells.keys() >= set(keys)), None):
        colour = _colour(channels)
    elif not heading and len(numbers) in (3, 4):
        colour = _colour(numbers[-3:])
    elif label is None and numbers:
        raise ValueError(f"in the line '{','.join(row)}' it is not clear which number is the id")
    if label is not None and not WHOLE_NUMBER.fullmatch(label):
        raise ValueError(f"the id '{label}' is not a whole number")
    return Entry(name, None if label is None else int(float(label)), colour)


def _colour(channels: Any) -> str:
    if not all(WHOLE_NUMBER.fullmatch(channel) for channel in channels):
        raise ValueError(f"the colour '{','.join(channels)}' is not three whole numbers")
    return "#" + bytes(int(float(channel)) for channel in channels).hex()
