import numpy as np
import pytest
from support import walk

from bench import BenchError
from bench.data.poses import read_pose_matrices

POSES = walk(8)


def as_lines(poses, separator=" ", width=16, style="{:.8f}"):
    return [separator.join(map(style.format, row)) for row in poses.reshape(-1, width)]


def read(workspace, text):
    (workspace / "poses.txt").write_text(text, newline="")
    return read_pose_matrices(workspace / "poses.txt")


@pytest.mark.parametrize("seed", range(40))
def test_files_as_people_save_them_read_the_same(workspace, seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    lines = as_lines(POSES, pick(" ", "\t", ",", ", ", ";"), pick(4, 16), pick("{:.8f}", "{:+.7e}", '"{:.8f}"'))
    lines.insert(rng.integers(len(lines)), pick("", "  ", ",,,", "# lost 3 frames"))
    heading = pick([], ["Walk 2"], ["poses", ",".join(f"m{index}" for index in range(16))])
    text = pick("", "\ufeff") + pick("\n", "\r\n").join(heading + lines) + pick("", "\n\n")
    np.testing.assert_allclose(read(workspace, text), POSES, atol=1e-6)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], "holds no poses"),
        (as_lines(POSES.transpose(0, 2, 1)), "line 1: not a rotation"),
        (as_lines(POSES @ np.diag([1, 1, -1, 1])), "line 1: not a rotation"),
        ([*as_lines(POSES), "1 0 0"], "line 9: 3 numbers"),
        (["x" + line for line in as_lines(POSES[:1])] + as_lines(POSES), "line 1: could not convert"),
        ([*as_lines(POSES), "#REF!" + ",0" * 15], "line 9: could not convert"),
        (["#N/A" + ",0" * 15, *as_lines(POSES)], "line 1: could not convert"),
        ([line.replace(".", ",") for line in as_lines(POSES)], "decimal points"),
    ],
)
def test_a_file_that_could_be_misread_is_refused(workspace, lines, message):
    with pytest.raises(BenchError, match=rf"poses\.txt.*{message}"):
        read(workspace, "\n".join(lines))


def test_a_lost_pose_keeps_its_place(workspace):
    poses = POSES.copy()
    poses[0], poses[3] = np.nan, -np.inf
    np.testing.assert_allclose(read(workspace, "\n".join(as_lines(poses))), poses, atol=1e-6)
