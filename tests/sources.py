"""Tiny copies of the labelled sources, written as their makers lay them out and without the product's code."""

import struct

import numpy as np
from PIL import Image

CHAIR, WALL, BED = "03001627", "04546855", "02920083"


def noise(rng, height, width):
    return Image.fromarray(rng.integers(256, size=(height, width, 3), dtype=np.uint8))


def bands(ids, height, width, dtype=np.uint8):
    return np.array(ids, dtype)[np.arange(width) * len(ids) // width][None].repeat(height, 0)


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def write_ade20k(folder, count=6):
    rng, root = np.random.default_rng(1), folder / "ADEChallengeData2016"
    for number in range(1, count + 1):
        height, width = rng.integers(40, 90, 2)
        image = noise(rng, height, width)
        save(image.convert("L") if number == 2 else image, root / f"images/training/ADE_train_{number:08}.jpg")
        mask = Image.fromarray(bands([0, number, 150], height, width))
        save(mask, root / f"annotations/training/ADE_train_{number:08}.png")


def write_gta5(folder):
    rng = np.random.default_rng(2)
    for number in (1, 2, 4):
        save(noise(rng, 40, 72), folder / f"images/{number:05}.png")
        mask = Image.fromarray(bands([7, 34, 26, 1], 40, 70 if number == 4 else 72))
        # Ids 26 and 34 share a colour, as in the real files.
        mask.putpalette([0, 0, 142] * 35)
        save(mask, folder / f"labels/{number:05}.png")


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | 5) + struct.pack("<f", value)
    content = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(content)) + content


def trajectory(path, wordnet_ids, frames):
    position = field(1, 0.5) + field(2, 1.5) + field(3, -2.0)
    pose = field(1, position) + field(2, position) + field(3, 0.0)
    content = field(1, field(1, 2) + field(2, "bedroom.obj")) + field(2, field(1, 0) + field(4, 1))
    for instance, wnid in wordnet_ids.items():
        content += field(2, field(1, instance) + field(2, wnid) + field(3, "thing") + field(4, 4) + field(6, position))
    for frame in frames:
        content += field(3, field(1, frame) + field(2, pose) + field(3, pose))
    return field(1, content + field(4, path))


def write_scenenet(folder, first_wnid=CHAIR):
    """Instance 1 is a chair in trajectory 0/223 and a bed in 0/7. Trajectory 0/9 was not downloaded."""
    rng, frames = np.random.default_rng(3), (0, 25, 7475)
    classes = {"0/223": {1: first_wnid, 300: WALL}, "0/9": {1: BED}, "0/7": {1: BED, 300: WALL}}
    for path in ("0/223", "0/7"):
        for frame in frames:
            save(noise(rng, 36, 48), folder / f"train/{path}/photo/{frame}.jpg")
            save(Image.fromarray(bands([0, 1, 300], 36, 48, np.uint16)), folder / f"train/{path}/instance/{frame}.png")
    (folder / "train_protobufs").mkdir(exist_ok=True)
    content = b"".join(trajectory(path, ids, frames) for path, ids in classes.items())
    (folder / "train_protobufs/scenenet_rgbd_train_0.pb").write_bytes(content)


def write_imagenet(folder):
    """Each class is noise in one colour channel."""
    rng = np.random.default_rng(4)
    for channel in range(3):
        for number in range(4):
            pixels = np.array(noise(rng, 40 + number, 50)) * (np.arange(3) == channel)
            save(Image.fromarray(pixels.astype(np.uint8)).convert("RGB"), folder / f"train/n0{channel}/x_{number}.JPEG")


def write_all(data):
    for name, write in (
        ("ade20k", write_ade20k),
        ("gta5", write_gta5),
        ("scenenet", write_scenenet),
        ("imagenet", write_imagenet),
    ):
        write(data / name)
