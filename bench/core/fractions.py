"""Label fractions, exactly."""

import math
import re
from fractions import Fraction

from bench.core.errors import BenchError


def parse_fraction(value: str | float) -> Fraction:
    """Read 0.05, 5% or 1/20."""
    text = str(value).replace(" ", "")
    try:
        if re.search(r"[eE][-+]?\d{3}", text):
            raise ValueError("an exponent this large would take minutes to expand")
        fraction = Fraction(text[:-1]) / 100 if text.endswith("%") else Fraction(text)
    except (ValueError, ZeroDivisionError):
        raise BenchError(f"Cannot read the label fraction '{value}'. Write it as 0.05, 5% or 1/20.") from None
    if not 0 <= fraction <= 1:
        raise BenchError(f"The label fraction '{value}' is not between 0 and 1. Write it as 0.05, 5% or 1/20.")
    return fraction


def nearest(value: Fraction) -> int:
    return math.floor(value + Fraction(1, 2))
