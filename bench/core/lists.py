"""Lists as users give them: a sequence, one value, or text with commas."""

import operator
from collections.abc import Iterable
from typing import Any

from bench.core.errors import BenchError


def listed(values: Any) -> list[Any]:
    if isinstance(values, str):
        return [value.strip() for value in values.split(",") if value.strip()]
    if values is None:
        return []
    return list(values) if isinstance(values, Iterable) else [values]


def whole_numbers(values: Any, option: str) -> list[int]:
    try:
        return [int(value) if isinstance(value, str) else operator.index(value) for value in listed(values)]
    except (TypeError, ValueError):
        raise BenchError(f"{option} takes whole numbers with commas between them, not '{values}'.") from None
