import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support import walk

from bench import BenchError
from bench.data.poses import Convention, read_pose_matrices, read_poses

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
        ([line.replace("-0.", "(0.") for line in as_lines(POSES)], "could not convert"),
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


@pytest.mark.parametrize(
    ("heading", "template", "stamps"),
    [
        ("", "{x} {y} {z} {a} {b} {c} {w}", None),
        ("# timestamp tx ty tz qx qy qz qw", "{n}.5 {x} {y} {z} {a} {b} {c} {w}", "0.5"),
        ("", "{a},{b},{c},{w},{x},{y},{z}", None),
        ("", "rgb/{n}.png {x} {y} {z} {a} {b} {c} {w}", "rgb/0.png"),
        (",Frame,Rot.X,Rot.Y,Rot.Z,Rot.W,speed,Pos Z,Pos Y,Pos X", "9,{n},{a},{b},{c},{w},3,{z},{y},{x}", "0"),
        ("x (m),y (m),z (m),qx,qy,qz,qw,note,", "{x},{y},{z},{a},{b},{c},{w},checked,", None),
    ],
)
@pytest.mark.parametrize("decimal_commas", [False, True])
def test_quaternions_in_any_columns(workspace, heading, template, stamps, decimal_commas):
    rows = np.hstack([POSES[:, :3, 3], Rotation.from_matrix(POSES[:, :3, :3]).as_quat()])
    lines = [template.format(n=n, **dict(zip("xyzabcw", row, strict=True))) for n, row in enumerate(rows)]
    if decimal_commas and "png" not in template:
        heading = heading.replace(",", ";")
        lines = [line.replace(",", ";").replace(" ", ";").replace(".", ",") for line in lines]
    (workspace / "poses.csv").write_text("\n".join([heading, *lines]))
    poses = read_poses(workspace / "poses.csv")
    np.testing.assert_allclose(poses.matrices(Convention()), POSES, atol=1e-9)
    assert (poses.stamps and poses.stamps[0]) == stamps


@pytest.mark.parametrize("shape", [(8, 4, 4), (8, 16), (8, 3, 4)])
def test_arrays(workspace, shape):
    np.save(workspace / "poses.npy", POSES[:, : 3 if 3 in shape else 4].reshape(shape))
    np.testing.assert_array_equal(read_pose_matrices(workspace / "poses.npy"), POSES)


def test_a_pickle_is_never_loaded(workspace):
    np.save(workspace / "poses.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(BenchError, match="Save one array of numbers"):
        read_poses(workspace / "poses.npy")
