"""Whatever the user can fix gives one message and exit status 2, before any training."""

import shutil

import numpy as np
import pytest
from PIL import Image
from support import TINY_FLAGS, walk

from bench.training.step import Step


@pytest.fixture
def refusal(room, cli, workspace, monkeypatch):
    monkeypatch.setattr(Step, "__init__", lambda *arguments: pytest.fail("training started"))

    def message(*flags):
        result = cli("run", "--strategy", "regconsist", "--target", "room", *TINY_FLAGS, *flags)
        assert (result.code, result.out, result.err.count("Error: ")) == (2, "", 1)
        assert not list(workspace.glob("results/*"))
        return result.err.splitlines()[-1]

    return message


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def save_poses(room, poses):
    np.savetxt(room / "traj_w_c.txt", poses.reshape(-1, 16))


def far_apart():
    poses = walk(20)
    poses[:, 0, 3] = 100 * np.arange(20)
    return poses


def blank(room, name, mode, size=(64, 48), value=0, **options):
    Image.new(mode, size, value).save(room / name, **options)


MASK = "semantic_class/semantic_class_9.png"
DAMAGE = {
    "no dataset": (lambda room: shutil.rmtree(room.parents[1]), "point BENCH_DATA"),
    "no images": (lambda room: [path.unlink() for path in room.glob("rgb/*")], "holds no images"),
    "no depth": (lambda room: shutil.rmtree(room / "depth"), "depth_0.png is missing (20 of 20"),
    "one depth map short": (lambda room: (room / "depth/depth_4.png").unlink(), "depth_4.png is missing"),
    "one mask short": (lambda room: (room / MASK).unlink(), "semantic_class_9.png is missing"),
    "no poses": (lambda room: (room / "traj_w_c.txt").unlink(), "traj_w_c.txt is missing"),
    "too few poses": (lambda room: save_poses(room, walk(19)), "holds 19 poses"),
    "no overlap": (lambda room: save_poses(room, far_apart()), "No two of the 20 views overlap"),
    "OpenGL axes": (lambda room: save_poses(room, walk(20) @ np.diag([1, -1, -1, 1])), "contradict each other"),
    "poses out of order": (lambda room: save_poses(room, walk(20)[::-1]), "contradict each other"),
    "one class": (lambda room: [blank(room, path, "L", value=3) for path in room.glob("sem*/*")], "one class only"),
    "every pose lost": (lambda room: save_poses(room, walk(20) * np.nan), "No two of the 20 views overlap"),
    "truncated image": (lambda room: cut(room / "rgb/rgb_9.png"), "rgb_9.png: image file is truncated"),
    "truncated depth": (lambda room: cut(room / "depth/depth_9.png"), "depth_9.png: image file is truncated"),
    "truncated mask": (lambda room: cut(room / MASK), "Cannot read the image"),
    "one frame twice": (lambda room: blank(room, "rgb/rgb_9.jpg", "RGB"), "are both frame 9"),
    "image size": (lambda room: blank(room, "rgb/rgb_9.png", "RGB", (48, 64)), "rgb_9.png is 48 x 64"),
    "mask size": (lambda room: blank(room, MASK, "L", (32, 24)), "semantic_class_9.png is 32 x 24"),
    "depth size": (lambda room: blank(room, "depth/depth_9.png", "I;16", (32, 24)), "depth_9.png is 32 x 24"),
    "a strip": (lambda room: blank(room, "rgb/rgb_9.png", "RGB", (9000, 2)), "The limits are"),
    "8-bit depth": (lambda room: blank(room, "depth/depth_9.png", "L"), "not a 16-bit depth map"),
    "JPEG mask": (lambda room: blank(room, MASK, "L", format="JPEG"), "is a JPEG"),
    "colour mask": (lambda room: blank(room, MASK, "RGB", value="red"), "not one channel of label ids"),
    "unknown id": (lambda room: blank(room, MASK, "L", value=255), "semantic_class_9.png holds the id 255"),
    "all void": (lambda room: [blank(room, path, "L") for path in room.glob("sem*/*")], "labelled frames is void"),
    "broken card": (lambda room: cut(room.parents[3] / "datasets/room.toml"), "room.toml"),
    "results is a file": (lambda room: (room.parents[3] / "results").touch(), "Cannot write"),
}


@pytest.mark.parametrize(("damage", "message"), DAMAGE.values(), ids=DAMAGE)
def test_bad_files(room, refusal, damage, message):
    damage(room)
    assert message in refusal()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--strategy regconsit", "Did you mean 'regconsist'?"),
        ("--strategy ImageNet", "Did you mean 'imagenet'?"),
        ("--target replika", "Did you mean 'replica'?"),
        ("--target replica", "Harry-Zhi/semantic_nerf"),
        ("--target room:studoi", "Did you mean 'studio'?"),
        ("--target demo:kitchen", "is a seed"),
        ("--preset quik", "Did you mean 'quick'?"),
        ("--model resnet180", "Did you mean 'resnet18'?"),
        ("--model unnet-resnet18", "Did you mean 'unet'?"),
        ("--model pan", "cannot run at 32 px"),
        ("--strategy regconsist+imagenet", "Put it first"),
        ("--strategy imagenet+", "Unknown strategy ''"),
        ("--strategy ade20k", "ADEChallengeData2016.zip"),
        ("--strategy gta", "from_games"),
        ("--strategy scenenet-25k", "263 GB"),
        ("--strategy imagenet --model enet", "image-net.org"),
        ("--strategy supervised", "--set supervised.source=NAME"),
        ("--strategy supervised --set supervised.source=room", "labels would leak"),
        ("--strategy checkpoint", "--set checkpoint.path=PATH"),
        ("--strategy checkpoint --set checkpoint.path=runs/last.pth", "There is no file runs/last.pth"),
        ("--strategy mocov2 --set pretrain.batch=11", "Make pretrain.batch even"),
        ("--strategy simsiam+pixpro --model unet", "a multiple of 32, at least 64"),
        ("--strategy random --set regconsist.losses=pixel", "Unknown setting of random"),
        ("--target imagenet", "not a target"),
        ("--split frame", "Did you mean 'frames'?"),
        ("--device cuda:99", "not available"),
        ("--seed -1", "out of range"),
        ("--label-fraction 1%", "none of the 20 frames to train on"),
        ("--label-fraction 1", "none of the 20 frames to test on"),
        ("--set pretrain.step=5", "Did you mean 'pretrain.steps'?"),
        ("--set pretrain.steps", "KEY=VALUE"),
        ("--set finetune.batch=1", "finetune.batch = '1'"),
        ("--set finetune.lr=nan", "finite number"),
        ("--set size=100", "multiple of 16"),
        ("--set regconsist.losses=", "at least 1 item"),
        ("--set regconsist.losses=pix", "'pixel', 'region' or 'pool'"),
        ("--set regconsist.view_iou_min=0.9", "exceeds view_iou_max"),
        ("--strategy [red]x\x1b[2J", "'[red]x\\x1b[2J'"),
    ],
)
def test_bad_options(refusal, flags, message):
    assert message in refusal(*flags.split())


def test_a_strategy_without_geometry_needs_neither_depth_nor_poses(room, cli):
    shutil.rmtree(room / "depth")
    (room / "traj_w_c.txt").unlink()
    result = cli("run", "--strategy", "random", "--target", "room", *TINY_FLAGS)
    assert result.code == 0
    assert "mIoU" in result.out
