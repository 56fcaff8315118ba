import numpy as np
import pytest

from bench import BenchError
from bench.core.card import NamedSplit
from bench.data import splits
from bench.data.splits import Layout


def split_frames(name, frames, *labels, seed=None, **layout):
    layout = Layout(frames=frames, **{"annotated": range(frames)} | layout)
    return splits.split_frames(name, layout, *labels, *[seed] * (seed is not None))


@pytest.mark.parametrize("seed", range(20))
def test_splits_partition_the_frames_and_nest(seed):
    rng = np.random.default_rng(seed)
    frames = int(rng.integers(3, 400))
    few, many = (split_frames("frames", frames, None, count, seed) for count in sorted(rng.integers(1, frames, 2)))
    assert sorted(few.labelled + few.test) == list(range(frames))
    assert set(few.labelled) <= set(many.labelled)


def test_every_frame_is_as_likely_to_be_labelled():
    times = np.bincount([frame for seed in range(1000) for frame in split_frames("frames", 20, None, 4, seed).labelled])
    assert np.abs(times - 200).max() < 50


@pytest.mark.parametrize("fraction", [None, 0.05, "0.05", ".05", "5%", "5 %", "1/20", "5e-2"])
def test_five_percent_is_the_papers_sixteen_frames(fraction):
    assert len(split_frames("frames", 320, fraction, None, 0).labelled) == 16
    assert len(split_frames("frames", 275, fraction, None, 0).labelled) == 14


@pytest.mark.parametrize(
    ("fraction", "count", "message"),
    [
        (0, None, "to train on"),
        ("0.1%", None, "to train on"),
        (0.999, None, "to test on"),
        (None, 320, "to test on"),
        (None, -1, "to train on"),
        (5, None, "between 0 and 1"),
        ("1/0", None, "Cannot read"),
        ("nan", None, "Cannot read"),
        ("0,05", None, "Cannot read"),
        ("1e999999999", None, "Cannot read"),
        (0.1, 3, "not both"),
    ],
)
def test_a_bad_label_budget_is_refused(fraction, count, message):
    with pytest.raises(BenchError, match=message):
        split_frames("frames", 320, fraction, count, 0)


@pytest.mark.parametrize("frames", [10, 37, 1000])
def test_70_10_20_holds_the_same_frames_out_for_every_seed_and_fraction(frames):
    whole, half = (
        split_frames("70-10-20", frames, 1, None, seed=0),
        split_frames("70-10-20", frames, "50%", None, seed=1),
    )
    assert sorted(whole.labelled + whole.validation + whole.test) == list(range(frames))
    sizes = [len(whole.labelled), len(whole.validation), len(whole.test), len(half.labelled)]
    np.testing.assert_allclose(sizes, frames * np.array([0.7, 0.1, 0.2, 0.35]), atol=1)
    assert (half.validation, half.test) == (whole.validation, whole.test)
    assert set(half.labelled) < set(half.unlabelled) == set(whole.labelled)


@pytest.mark.parametrize("seed", range(20))
def test_blocks_keep_fixed_stretches_and_a_gap_out_of_every_stage(seed):
    frames = int(np.random.default_rng(seed).integers(30, 2000))
    split, other = split_frames("blocks", frames, None, 3, seed), split_frames("blocks", frames, "100%", None, seed + 1)
    assert split.test == other.test and other.labelled == split.unlabelled
    assert len(split.test) == pytest.approx(frames / 5, abs=3) and (np.diff(split.test) > 1).sum() == 2
    assert np.abs(np.subtract.outer(split.unlabelled, split.test)).min() > max(1, frames // 100)


@pytest.mark.parametrize("masks", [3, 19, 20, 21, 60])
def test_with_few_masks_three_seeds_test_every_one(masks):
    annotated = sorted(np.random.default_rng(masks).permutation(400)[:masks].tolist())
    found = [split_frames(None, 400, None, None, seed, annotated=annotated) for seed in range(6)]
    for seeds in (found[:3], found[3:]):
        assert {frame for split in seeds for frame in split.test} == set(annotated)
    assert all(sorted(split.labelled + split.test) == annotated for split in found)
    assert {(split.name, len(split.labelled), len(split.unlabelled)) for split in found} == {
        ("rotate", masks * 2 // 3, 400)
    }


def test_named_splits_hide_all_but_their_training_frames():
    named = {
        "official": NamedSplit(train=["a"], validation=["b"], test=["c"]),
        "hard": NamedSplit(train_share="24/43", label_fraction="100%"),
    }
    parts = {"a": range(40), "b": range(40, 50), "c": range(50, 70)}
    official = split_frames(None, 70, None, None, 0, named=named, parts=parts, default="official")
    assert (len(official.labelled), official.unlabelled, official.test) == (2, list(range(40)), list(range(50, 70)))
    hard = split_frames("hard", 430, None, None, 0, named=named, annotated=range(0, 430, 10))
    assert (len(hard.labelled), len(hard.test), len(hard.unlabelled)) == (24, 19, 411)
    assert set(hard.test).isdisjoint(hard.unlabelled)
    with pytest.raises(BenchError, match="part 'a', which is not on disk"):
        split_frames("official", 70, None, None, 0, named=named)
