"""Which frames are labelled, validated on and scored. It depends on the seed and never on the strategy."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from bench.core.errors import BenchError, unknown_name
from bench.store.keys import content_key

SPLITS = ("frames", "70-10-20")
DEFAULT_LABEL_FRACTION = "5%"


@dataclass(frozen=True, kw_only=True)
class Split:
    name: str
    unlabelled: list[int]  # what pretraining may see
    labelled: list[int]
    validation: list[int]
    test: list[int]
    label_pool: int  # how many frames a label fraction is a share of
    next_labelled: list[int]  # the test frames that more labels would take, in order


def split_frames(name: str, frames: int, fraction: str | float | None, count: int | None, seed: int) -> Split:
    """Label the first frames of a seeded order, so that a smaller subset lies within every larger one."""
    if name not in SPLITS:
        raise unknown_name("split", name, SPLITS)
    if name == "frames":
        order = _shuffled(range(frames), "labels", seed)
        labelled = _labelled_count(frames, frames - 1, fraction, count)
        training, validation, test = order, [], order[labelled:]
    else:
        # Balloch et al.: one partition for every seed and label fraction.
        parts = _shuffled(range(frames), "partition")
        validation_start, test_start = nearest(Fraction(7, 10) * frames), nearest(Fraction(8, 10) * frames)
        training, validation, test = parts[:validation_start], parts[validation_start:test_start], parts[test_start:]
        if not validation or not test:
            raise BenchError(f"{frames} frames are too few to split 70-10-20. Use --split frames.")
        order = _shuffled(training, "labels", seed)
        labelled = _labelled_count(len(training), len(training), fraction, count)
    return Split(
        name=name,
        unlabelled=sorted(training),
        labelled=sorted(order[:labelled]),
        validation=sorted(validation),
        test=sorted(test),
        label_pool=len(order),
        next_labelled=test if name == "frames" else [],
    )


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


def _labelled_count(frames: int, most: int, fraction: str | float | None, count: int | None) -> int:
    if fraction is not None and count is not None:
        raise BenchError("Give either a label fraction or a label count, not both.")
    asked = f"A label count of {count}"
    if count is None:
        fraction = DEFAULT_LABEL_FRACTION if fraction is None else fraction
        asked = f"A label fraction of {fraction}"
        count = nearest(parse_fraction(fraction) * frames)
    if not 0 < count <= most:
        fault = f"leaves none of the {frames} frames to {'test' if count > 0 else 'train'} on"
        if count > frames:
            fault = f"exceeds the {frames} frames that can be labelled"
        raise BenchError(f"{asked} {fault}. " + (f"Label between 1 and {most} frames." if most else "Add more frames."))
    return count


def nearest(value: Fraction) -> int:
    return math.floor(value + Fraction(1, 2))


def _shuffled(frames: Iterable[int], *seed: object) -> list[int]:
    # Ordered by a hash, because a library's shuffle may change between its releases.
    return sorted(frames, key=lambda frame: content_key(*seed, frame))
