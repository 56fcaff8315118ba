"""Sheets as Markdown and LaTeX, and rows as CSV. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bench.core.text import printable
from bench.reporting.sheets import Sheet

LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "±": r"$\pm$", "≤": r"$\le$"}
)
MARKDOWN_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "\\`*_[]|~$"} | {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
)
# What a spreadsheet would evaluate.
FORMULA = re.compile(r"\s*[=+\-@]")


def markdown(sheets: Iterable[Sheet]) -> str:
    def text(value: str) -> str:
        return printable(value).translate(MARKDOWN_ESCAPES)

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    blocks = []
    for sheet in sheets:
        head = line(text(heading.text) for heading in sheet.headings)
        rule = line("---:" if heading.numeric else "---" for heading in sheet.headings)
        blocks += [f"### {text(sheet.titles[0])}", *map(text, sheet.titles[1:])]
        blocks += ["\n".join([head, rule, *(line(map(text, row)) for row in sheet.rows)]), *map(text, sheet.notes)]
    return "\n\n".join(blocks) + "\n"


def latex(sheets: Iterable[Sheet]) -> str:
    def text(value: str) -> str:
        return printable(value).translate(LATEX_ESCAPES)

    def line(cells: Iterable[str]) -> str:
        return " & ".join(map(text, cells)) + r" \\"

    lines = [r"% Needs \usepackage{booktabs,adjustbox}."]
    for sheet in sheets:
        caption = " ".join([*(f"{title.rstrip('.')}." for title in sheet.titles), *sheet.notes])
        alignment = "".join("r" if heading.numeric else "l" for heading in sheet.headings)
        lines += [r"\begin{table}", r"\centering", rf"\caption{{{text(caption)}}}"]
        lines += [r"\begin{adjustbox}{max width=\linewidth}", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
        lines += [line(heading.text for heading in sheet.headings), r"\midrule", *map(line, sheet.rows)]
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{adjustbox}", r"\end{table}", ""]
    return "\n".join(lines)


def comma_separated(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    def cell(value: Any) -> Any:
        if isinstance(value, tuple | list):
            value = "; ".join(map(str, value))
        return printable(f"'{value}" if FORMULA.match(value) else value) if isinstance(value, str) else value

    written = io.StringIO()
    csv.writer(written, lineterminator="\n").writerows(
        [columns, *([cell(row[key]) for key in columns] for row in rows)]
    )
    return written.getvalue()
