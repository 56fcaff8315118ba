"""Which frames are labelled, validated on and scored. It depends on the seed and never on the strategy."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from bench.core.card import NamedSplit
from bench.core.errors import BenchError, unknown_name
from bench.core.fractions import nearest, parse_fraction
from bench.store.keys import content_key

DEFAULT_LABEL_FRACTION = "5%"
# With no more masks than this, 5% of them is no training set, and one small test set is no verdict.
FEW_MASKS = 60
FOLDS = 3
# The walk is cut into this many stretches, and these are held out.
BLOCKS, HELD_BLOCKS = 15, (2, 7, 12)
# Of a block's length, on each side of it.
GAP_SHARE = 0.2

# From the pool in a random order, and the frames that may be looked at, to the order in which to label.
Reorder = Callable[[list[int], list[int]], list[int]]


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What a split needs to know of a target."""

    frames: int
    annotated: Sequence[int]
    parts: Mapping[str, Sequence[int]] = field(default_factory=dict)
    named: Mapping[str, NamedSplit] = field(default_factory=dict)
    default: str = ""

    @property
    def default_split(self) -> str:
        return self.default or ("rotate" if len(self.annotated) <= min(FEW_MASKS, self.frames - 1) else "frames")


@dataclass(frozen=True, kw_only=True)
class Split:
    name: str
    unlabelled: list[int]  # what pretraining may see
    labelled: list[int]
    validation: list[int]
    test: list[int]
    pool: list[int]  # the frames that a label fraction is a share of
    next_labelled: list[int]  # the test frames that more labels would take, in order


class _Partition(NamedTuple):
    pool: Sequence[int]
    test: Sequence[int] | None  # None: whatever of the pool is not labelled
    validation: Sequence[int] = ()
    hidden: Sequence[int] = ()  # from pretraining


def split_frames(
    name: str | None,
    layout: Layout,
    fraction: str | float | None,
    count: int | None,
    seed: int,
    reorder: Reorder | None = None,
) -> Split:
    """Label the first frames of a seeded order, so that a smaller subset lies within every larger one."""
    name = name or layout.default_split
    if name not in (known := [*layout.named, *SPLITS]):
        raise unknown_name("split", name, known)
    pool, test, validation, hidden = _named(name, layout) if name in layout.named else SPLITS[name](layout, seed)
    if not pool or (test is not None and not test):
        raise BenchError(
            f"The {len(layout.annotated)} frames with masks are too few for the split '{name}': it leaves none to "
            f"{'test' if pool else 'train'} on. Label more, or use --split frames."
        )
    if fraction is None and count is None:
        fraction = default_fraction(name, layout)
    unlabelled = sorted(set(range(layout.frames)).difference(hidden))
    order = _shuffled(pool, "labels", seed)
    order = reorder(order, unlabelled) if reorder else order
    labelled = _labelled_count(len(pool), len(pool) - (test is None), fraction, count)
    return Split(
        name=name,
        unlabelled=unlabelled,
        labelled=sorted(order[:labelled]),
        validation=sorted(validation),
        test=sorted(order[labelled:] if test is None else test),
        pool=sorted(pool),
        next_labelled=order[labelled:] if test is None else [],
    )


def default_fraction(name: str, layout: Layout) -> str:
    if name in layout.named:
        return layout.named[name].label_fraction or DEFAULT_LABEL_FRACTION
    return "100%" if name == "rotate" else DEFAULT_LABEL_FRACTION


def _frames(layout: Layout, seed: int) -> _Partition:
    return _Partition(layout.annotated, None)


def _seventy_ten_twenty(layout: Layout, seed: int) -> _Partition:
    """Balloch et al.: one partition for every seed and label fraction."""
    order = _shuffled(layout.annotated, "partition")
    validation_start, test_start = (nearest(Fraction(tenths, 10) * len(order)) for tenths in (7, 8))
    if not validation_start < test_start < len(order):
        raise BenchError(f"{len(order)} frames are too few to split 70-10-20. Use --split frames.")
    held = order[validation_start:]
    return _Partition(order[:validation_start], order[test_start:], order[validation_start:test_start], held)


def _blocks(layout: Layout, seed: int) -> _Partition:
    gap = max(1, round(GAP_SHARE * layout.frames / BLOCKS))
    bounds = [(block * layout.frames // BLOCKS, (block + 1) * layout.frames // BLOCKS) for block in HELD_BLOCKS]
    held = {frame for start, stop in bounds for frame in range(start, stop)}
    hidden = {frame for start, stop in bounds for frame in range(start - gap, stop + gap)}
    pool = [frame for frame in layout.annotated if frame not in hidden]
    return _Partition(pool, [frame for frame in layout.annotated if frame in held], hidden=sorted(hidden))


def _rotate(layout: Layout, seed: int) -> _Partition:
    """Three seeds in a row test every frame. The last third wraps round, so that all have the same size."""
    order, size = _shuffled(layout.annotated, "rotation", seed // FOLDS), math.ceil(len(layout.annotated) / FOLDS)
    start = seed % FOLDS * size
    order = order[start:] + order[:start]
    return _Partition(order[size:], order[:size])


def _named(name: str, layout: Layout) -> _Partition:
    split, annotated = layout.named[name], set(layout.annotated)
    if split.train_share:
        order = _shuffled(layout.annotated, "partition")
        cut = nearest(parse_fraction(split.train_share) * len(order))
        return _Partition(order[:cut], order[cut:], hidden=order[cut:])
    for part in (*split.train, *split.test):
        if not layout.parts.get(part):
            raise BenchError(
                f"The split '{name}' needs the dataset's part '{part}', which is not on disk. "
                "Get it as `bench list datasets --json` says, or use --split 70-10-20."
            )
    train, validation, test = (
        [frame for part in parts for frame in layout.parts.get(part, ())]
        for parts in (split.train, split.validation, split.test)
    )
    hidden = sorted(set(range(layout.frames)).difference(train))
    train, validation, test = (sorted(annotated.intersection(each)) for each in (train, validation, test))
    return _Partition(train, test, validation, hidden)


SPLITS: dict[str, Callable[[Layout, int], _Partition]] = {
    "frames": _frames,
    "blocks": _blocks,
    "rotate": _rotate,
    "70-10-20": _seventy_ten_twenty,
}


def _labelled_count(frames: int, most: int, fraction: str | float | None, count: int | None) -> int:
    if fraction is not None and count is not None:
        raise BenchError("Give either a label fraction or a label count, not both.")
    asked = f"A label count of {count}"
    if count is None:
        assert fraction is not None
        asked = f"A label fraction of {fraction}"
        count = nearest(parse_fraction(fraction) * frames)
    if not 0 < count <= most:
        fault = f"leaves none of the {frames} frames to {'test' if count > 0 else 'train'} on"
        if count > frames:
            fault = f"exceeds the {frames} frames that can be labelled"
        raise BenchError(f"{asked} {fault}. " + (f"Label between 1 and {most} frames." if most else "Add more frames."))
    return count


def _shuffled(frames: Iterable[int], *seed: object) -> list[int]:
    # Ordered by a hash, because a library's shuffle may change between its releases.
    return sorted(frames, key=lambda frame: content_key(*seed, frame))
