import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation
from support import PILLAR_ID, SHARED_DATA, look, needs_real_data, open_target, walk

from bench.data.consistency import MAX_CONTRADICTION
from bench.data.images import read_depth
from bench.geometry.overlap import agreement_counts, candidate_pairs, overlap_iou, select_pairs
from bench.geometry.reprojection import Views, inside, pixel_centres, read_nearest, reproject

HEIGHT, WIDTH = 96, 128


def as_views(depth, poses, intrinsics):
    intrinsics = np.broadcast_to(intrinsics, (len(poses), 4))
    return Views(*(torch.tensor(np.array(values), dtype=torch.float32) for values in (depth, poses, intrinsics)))


def room_views(count=16):
    poses = walk(count)
    depth, ids, points = map(np.array, zip(*(look(pose, HEIGHT, WIDTH) for pose in poses), strict=True))
    return as_views(depth, poses, [0.5, 0.5 * WIDTH / HEIGHT, 0.5, 0.5]), ids, points


def contradiction_share(views, tolerance):
    agreeing, contradicting = agreement_counts(views, candidate_pairs(views)[::5], tolerance).sum(0)
    return contradicting / (agreeing + contradicting)


def carry(views, source, target):
    grid = pixel_centres(*views.depth.shape[1:])[None]
    return reproject(views, torch.tensor([source]), torch.tensor([target]), grid)


@pytest.mark.parametrize("seed", range(5))
def test_equals_the_matrix_form_for_any_cameras(seed):
    rng = np.random.default_rng(seed)
    poses = np.tile(np.eye(4), (2, 1, 1))
    poses[:, :3, :3] = Rotation.from_rotvec(rng.normal(0, 0.15, (2, 3))).as_matrix()
    poses[:, :3, 3] = rng.normal(0, 0.1, (2, 3))
    depth, intrinsics = rng.uniform(2, 4, (2, 6, 9)), rng.uniform(0.4, 0.9, (2, 4))
    cameras = [np.array([[fx * 9, 0, cx * 9], [0, fy * 6, cy * 6], [0, 0, 1]]) for fx, fy, cx, cy in intrinsics]

    expected = []
    for row, column in np.ndindex(6, 9):
        point = depth[0, row, column] * np.linalg.inv(cameras[0]) @ [column + 0.5, row + 0.5, 1]
        x, y, z = cameras[1] @ (np.linalg.inv(poses[1]) @ poses[0] @ [*point, 1])[:3]
        expected.append([x / z / 9, y / z / 6, z])

    carried = carry(as_views(depth, poses, intrinsics), 0, 1)
    np.testing.assert_allclose(torch.cat((carried.positions[0], carried.depth.T), 1), expected, atol=1e-4)


def test_points_behind_the_pillar_are_occluded_and_the_rest_arrive():
    views, ids, points = room_views()
    carried = carry(views, 0, 2)
    visible, in_frame = carried.visible(0.05)[0].numpy(), inside(carried.positions)[0].numpy()
    arrived = read_nearest(torch.tensor(ids), torch.tensor([2]), carried.positions)[0].numpy()
    hidden = in_frame & (arrived == PILLAR_ID) & (ids[0].ravel() != PILLAR_ID)
    assert hidden.sum() > 100
    assert visible[hidden].mean() < 0.02

    seen = [read_nearest(torch.tensor(points[..., axis]), torch.tensor([2]), carried.positions) for axis in range(3)]
    distance = np.linalg.norm(torch.cat(seen).T.numpy() - points[0].reshape(-1, 3), axis=1)
    assert np.percentile(distance[visible], 99) < 0.15
    assert visible[in_frame & (distance < 0.03)].all()


def test_nothing_is_visible_behind_the_camera_without_depth_or_with_a_lost_pose():
    views, _, _ = room_views()
    assert not carry(views, 0, 8).visible(0.05).any()
    assert carry(views, 0, 1).visible(0.05).any()
    views.poses[1] = torch.nan
    views.depth[15] = 0
    for source, target in ((0, 1), (1, 0), (0, 15), (15, 0)):
        assert not carry(views, source, target).visible(0.05).any()


def test_autocast_does_not_round_coordinates():
    views, _, _ = room_views()
    with torch.autocast("cpu", torch.bfloat16):
        reduced = carry(views, 0, 1).positions
    assert torch.equal(reduced, carry(views, 0, 1).positions)


def test_overlap_from_a_grid_matches_counting_every_pixel():
    views, _, _ = room_views()
    seen = np.array([[int(carry(views, one, other).visible(0.05).sum()) for other in range(16)] for one in range(16)])
    shared = (seen + seen.T) / 2
    expected = shared / (2 * HEIGHT * WIDTH - shared)

    pairs = candidate_pairs(views)
    iou = overlap_iou(views, pairs, 0.05)
    np.testing.assert_allclose(iou, expected[np.triu_indices(16, 1)], atol=0.03)
    wanted = [pair for pair, overlap in zip(pairs.tolist(), iou, strict=True) if 0.3 <= overlap <= 0.7]
    assert len(wanted) > 5
    assert select_pairs(pairs, iou, 0.3, 0.7).tolist() == sorted(wanted + [pair[::-1] for pair in wanted])


def test_a_long_dense_walk_gets_few_candidates_that_still_pair_every_view():
    poses = walk(1500)
    views = as_views([look(pose, 24, 32)[0] for pose in poses], poses, [0.5, 2 / 3, 0.5, 0.5])
    views.poses[7] = torch.nan
    candidates = candidate_pairs(views)
    assert len(candidates) <= 64 * 1500
    chosen = select_pairs(candidates[::8], overlap_iou(views, candidates[::8], 0.05), 0.3, 0.7)
    assert len(chosen.unique()) > 0.97 * 1500 and 7 not in candidates


def median_error_mm(views):
    """The median depth error between consecutive frames."""
    errors = []
    for frame in range(len(views.depth) - 1):
        carried = carry(views, frame, frame + 1)
        errors.append((carried.depth - carried.surface_depth)[carried.surface_depth > 0].abs().median())
    return 1000 * float(np.nanmedian(errors))


@needs_real_data
def test_known_error_on_replica(real_data):
    geometry = open_target("replica").geometry(range(275), 256)
    assert median_error_mm(as_views(geometry.depth, geometry.poses, geometry.intrinsics)) == pytest.approx(3, abs=1)
    for wrong in (geometry.poses @ np.diag([1, -1, -1, 1]), np.linalg.inv(geometry.poses)):
        assert median_error_mm(as_views(geometry.depth, wrong, geometry.intrinsics)) > 90


@needs_real_data
@pytest.mark.parametrize("size", [32, 256])
def test_only_wrong_geometry_contradicts_itself(real_data, size):
    geometry = open_target("replica").geometry(range(275), size)
    right = {"depth": geometry.depth, "poses": geometry.poses, "intrinsics": geometry.intrinsics}
    assert contradiction_share(as_views(**right), 0.05) < MAX_CONTRADICTION / 3
    for wrong in (
        {"poses": np.linalg.inv(geometry.poses)},
        {"poses": np.roll(geometry.poses, 1, axis=0)},
        {"depth": 6.55 * geometry.depth},
        {"intrinsics": geometry.intrinsics * [1.45, 1.45, 1, 1]},
    ):
        assert contradiction_share(as_views(**right | wrong), 0.05) > MAX_CONTRADICTION


@needs_real_data
def test_known_error_on_a_real_kinect():
    folder = SHARED_DATA / "7scenes"
    stored = np.array([read_depth(path) for path in sorted(folder.glob("*.depth.png"))])
    poses = [np.loadtxt(path) for path in sorted(folder.glob("*.pose.txt"))]
    (fx, _, cx), (_, fy, cy), _ = np.loadtxt(folder / "camera-intrinsics.txt")
    _, height, width = stored.shape
    intrinsics = [fx / width, fy / height, (cx + 0.5) / width, (cy + 0.5) / height]
    views = as_views(np.where(stored == 65535, 0, stored / 1000), poses, intrinsics)
    assert 5 <= median_error_mm(views) <= 12
    assert contradiction_share(views, 0.05) < MAX_CONTRADICTION / 3


@needs_real_data
def test_known_error_on_the_recording():
    from PIL import Image

    folder = SHARED_DATA / "recording"
    rows = np.loadtxt(folder / "GT_Pose.txt", delimiter=",", skiprows=1)
    poses = np.tile(np.eye(4), (len(rows), 1, 1))
    poses[:, :3, :3] = Rotation.from_quat(rows[:, [4, 5, 6, 3]]).as_matrix() @ np.diag([1, -1, -1])
    poses[:, :3, 3] = rows[:, :3]
    depth = [np.asarray(Image.open(folder / f"depth/{number + 1}.png")) / 25.5 for number in range(len(rows))]
    assert median_error_mm(as_views(depth, poses, [0.5] * 4)) == pytest.approx(12, abs=3)
