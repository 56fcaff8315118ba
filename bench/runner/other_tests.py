"""`--also-test`: score a model on another target, which none of its training saw."""

from typing import NamedTuple

from bench.core.errors import BenchError
from bench.data.target import Target


class OtherTest(NamedTuple):
    target: Target
    frames: list[int]


def other_test(trained_on: Target, other: Target) -> OtherTest:
    """All its frames with masks, or its official test frames if it has those. Classes are matched by name."""
    official = other.layout.named.get(other.layout.default_split)
    parts = [frame for part in (official.test if official else ()) for frame in other.files.parts.get(part, ())]
    frames = sorted(set(other.annotated).intersection(parts or other.annotated))

    own = set(trained_on.image_keys(range(len(trained_on))))
    for frame, key in zip(frames, other.image_keys(frames), strict=True):
        if key in own:
            raise BenchError(
                f"{other.files.images[frame]} is also a frame of {trained_on}, so training may have seen it. "
                "Give --also-test a recording that shares no frame with the target."
            )
    shown = {
        name.casefold()
        for name, pixels in zip(other.card.class_names, other.class_pixels[frames].sum(0), strict=True)
        if pixels
    }
    if not shown.intersection(map(str.casefold, trained_on.card.class_names)):
        raise BenchError(
            f"No class in the masks of {other} has the name of one of {trained_on}. Name them alike, as "
            f"`bench data add --classes {trained_on.name}` does."
        )
    return OtherTest(other, frames)
