"""Which frames are labelled and which are scored. It depends on the seed and never on the strategy."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

from bench.core.errors import BenchError, unknown_name
from bench.store.keys import content_key

SPLITS = ("frames",)
DEFAULT_LABEL_FRACTION = "5%"


@dataclass(frozen=True, kw_only=True)
class Split:
    name: str
    labelled: list[int]
    test: list[int]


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


def labelled_count(frames: int, fraction: str | float | None, count: int | None) -> int:
    """The number of frames to label: `count`, or the nearest to `fraction`."""
    if fraction is not None and count is not None:
        raise BenchError("Give either a label fraction or a label count, not both.")
    asked = f"A label count of {count}"
    if count is None:
        fraction = DEFAULT_LABEL_FRACTION if fraction is None else fraction
        asked = f"A label fraction of {fraction}"
        count = math.floor(parse_fraction(fraction) * frames + Fraction(1, 2))
    if not 0 < count < frames:
        fix = f"Label between 1 and {frames - 1} frames." if frames > 1 else "Add more frames."
        raise BenchError(f"{asked} leaves none of the {frames} frames to {'test' if count > 0 else 'train'} on. {fix}")
    return count


def split_frames(name: str, frames: int, labelled: int, seed: int) -> Split:
    """Label the first frames of a seeded order, so that a smaller subset lies within every larger one."""
    if name not in SPLITS:
        raise unknown_name("split", name, SPLITS)
    # Ordered by a hash, because a library's shuffle may change between its releases.
    order = sorted(range(frames), key=lambda frame: content_key("labels", seed, frame))
    return Split(name=name, labelled=sorted(order[:labelled]), test=sorted(order[labelled:]))
