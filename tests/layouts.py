"""Tiny datasets in their makers' own layouts, traps included, written without the product's code."""

import io
import json
import struct

import h5py
import numpy as np
from PIL import Image
from scipy.io import savemat
from sources import bands, field, noise, save
from support import look, paint, walk


def box_quads(low, high, sides):
    """The quads of a box's `sides`, such as "x0" and "z1"."""
    quads = []
    for side in sides:
        axis, (one, other) = "xyz".index(side[0]), [at for at in range(3) if "xyz"[at] != side[0]]
        quad = np.tile(low, (4, 1)).astype(float)
        quad[:, axis] = (low, high)[int(side[1])][axis]
        quad[[1, 2], one], quad[[2, 3], other] = high[one], high[other]
        quads.append(quad)
    return quads


WALLS = ("x0", "x1", "y0", "y1")


def write_replica(folder, floors=(-1.5, 1.4)):
    """Two storeys. Only the lower has a ceiling, which is an object of class -1."""
    quads, objects = [], []
    for floor in floors:
        low, high = (-2, -2, floor), (2.5, 2, floor + 2.6)
        quads += box_quads(low, high, ("z0", *WALLS))
        objects += [1, 2, 2, 2, 3]
    quads += box_quads((-2, -2, 0), (2.5, 2, floors[0] + 2.6), ["z1"])
    objects.append(4)
    header = f"ply\ncomment made by hand\nformat binary_little_endian 1.0\nelement vertex {4 * len(quads)}\n"
    header += "".join(f"property float {name}\n" for name in ("x", "y", "z", "nx", "ny", "nz"))
    header += "".join(f"property uchar {name}\n" for name in ("red", "green", "blue"))
    header += (
        f"element face {len(quads)}\nproperty list uint8 uint32 vertex_indices\nproperty uint16 object_id\nend_header\n"
    )
    content = header.encode()
    for quad, owner in zip(quads, objects, strict=True):
        content += b"".join(struct.pack("<6f3B", *corner, 0, 0, 1, 50 * owner, 10, 200) for corner in quad)
    for place, owner in enumerate(objects):
        content += struct.pack("<B4IH", 4, *range(4 * place, 4 * place + 4), owner)
    (folder / "habitat").mkdir(parents=True)
    (folder / "habitat/mesh_semantic.ply").write_bytes(content)
    classes = [{"id": 40, "name": "floor"}, {"id": 93, "name": "wall"}, {"id": 97, "name": "window"}]
    info = {"classes": classes, "id_to_label": [-2, 40, 93, 97, -1], "objects": [{"id": 2, "class_id": 93}]}
    (folder / "habitat/info_semantic.json").write_text(json.dumps(info))


def glb(parts, lift):
    """Each part is (quads, their corners' UV, a texture). One node per part raises it by `lift`."""
    blob, views, accessors = bytearray(), [], []

    def view(content):
        views.append({"buffer": 0, "byteOffset": len(blob), "byteLength": len(content)})
        blob.extend(content + b"\0" * (-len(content) % 4))
        return len(views) - 1

    def accessor(array, kind):
        component = 5126 if array.dtype == np.float32 else 5125
        accessors.append(
            {"bufferView": view(array.tobytes()), "componentType": component, "count": len(array), "type": kind}
        )
        return len(accessors) - 1

    document = {key: [] for key in ("meshes", "nodes", "materials", "textures", "images")}
    for place, (quads, uv, texture) in enumerate(parts):
        encoded = io.BytesIO()
        texture.save(encoded, "PNG")
        attributes = {
            "POSITION": accessor((np.concatenate(quads) - (0, 0, lift)).astype(np.float32), "VEC3"),
            "TEXCOORD_0": accessor(np.tile(uv, (len(quads), 1)).astype(np.float32), "VEC2"),
        }
        indices = (4 * np.arange(len(quads))[:, None] + (0, 1, 2, 0, 2, 3)).astype(np.uint32).ravel()
        primitive = {"attributes": attributes, "indices": accessor(indices, "SCALAR"), "material": place}
        document["meshes"].append({"primitives": [primitive]})
        document["nodes"].append({"mesh": place, "translation": [0, 0, lift]})
        document["materials"].append({"pbrMetallicRoughness": {"baseColorTexture": {"index": place}}})
        document["textures"].append({"source": place})
        document["images"].append({"bufferView": view(encoded.getvalue()), "mimeType": "image/png"})
    document |= {"asset": {"version": "2.0"}, "scene": 0, "scenes": [{"nodes": list(range(len(parts)))}]}
    text = json.dumps(document | {"bufferViews": views, "accessors": accessors, "buffers": [{"byteLength": len(blob)}]})
    text = text.encode() + b" " * (-len(text) % 4)
    chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(blob), b"BIN\0") + blob
    return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks


def write_hm3d(folder):
    """Each wall is one quad. Its texture's top half, at v = 0, is a picture, which hangs from 1 m up."""
    low, high = (-2, -2, 0), (2, 2.5, 2)
    floor, walls, ceiling = (box_quads(low, high, sides) for sides in (["z0"], WALLS, ["z1"]))
    uv = [(0, 1), (1, 1), (1, 0), (0, 0)]

    def texture(*rows):
        return Image.fromarray(np.array([[list(bytes.fromhex(row))] * 2 for row in rows], np.uint8))

    scene = folder / "00820-mL8ThkuaVTM"
    scene.mkdir(parents=True)
    labelled = [
        (floor, uv, texture("0A0B0C")),
        (walls, uv, texture("FF0001", "00FF02")),
        (ceiling, uv, texture("123456")),
    ]
    (scene / "mL8ThkuaVTM.semantic.glb").write_bytes(glb(labelled, lift=3))
    (scene / "mL8ThkuaVTM.glb").write_bytes(glb([(ceiling + walls + floor, uv, texture("C80000", "0000C8"))], lift=0))
    rows = ['1,00FF02,"wall",0', '2,FF0001,"picture, framed",0', '3,0A0B0C,"floor",0', '4,777777,"unknown",0']
    (scene / "mL8ThkuaVTM.semantic.txt").write_text("\n".join(["HM3D Semantic Annotations", *rows]))


def write_avd(folder, count=20):
    """The poses are world-to-camera, unscaled and out of order. Frame 5 has a label and no pose."""
    scene, labels = folder / "Home_006_1", folder / "AVD_annotation/Home_006_1/final_label"
    (labels / "no_R+T").mkdir(parents=True)
    structs = np.zeros((1, count), [(name, object) for name in ("image_name", "t", "R", "scaled_world_pos")])
    for index, pose in enumerate(walk(count)):
        stem, (depth, ids, points) = f"00061{index + 1:06}01", look(pose, 48, 64)
        save(Image.fromarray(paint(ids, points)), scene / f"jpg_rgb/{stem}01.jpg")
        save(Image.fromarray(np.rint(1000 * depth).astype(np.uint16)), scene / f"high_res_depth/{stem}03.png")
        inverse, lost = np.linalg.inv(pose), np.zeros((0, 0))
        placed = (lost, lost) if index == 5 else (inverse[:3, 3:] * 1000 / 600, inverse[:3, :3])
        structs[0, count - 1 - index] = (f"{stem}01.jpg", *placed, np.ones((3, 1)))
        if index % 2:
            savemat(
                labels / ("no_R+T" * (index == 5)) / f"{stem}01.mat", {"mapLabel": bands([0, 35, 85], 48, 64, float)}
            )
    savemat(scene / "image_structs.mat", {"image_structs": structs, "scale": np.uint16(600)})


def write_cityscapes(folder):
    rng = np.random.default_rng(5)
    for part, city in (("train", "aachen"), ("train", "ulm"), ("val", "lindau"), ("test", "berlin")):
        stem = f"{part}/{city}/{city}_000001_000019"
        save(noise(rng, 32, 64), folder / f"leftImg8bit_trainvaltest/leftImg8bit/{stem}_leftImg8bit.png")
        for kind, ids in {
            "labelIds": [1, 3] if part == "test" else [7, 0, 33],
            "instanceIds": [26],
            "color": [9],
        }.items():
            save(Image.fromarray(bands(ids, 32, 64)), folder / f"gtFine_trainvaltest/gtFine/{stem}_gtFine_{kind}.png")


def write_sunrgbd(folder):
    """Frame n shows class n + 1 on its left. The paths are its makers', some with a doubled slash."""
    rng, prefix = np.random.default_rng(6), "/n/fs/sun3d/data/SUNRGBD/"
    frames = {"kv1/NYUdata/NYU0001": (42, 56), "xtion/sun3ddata/brown/a/0001": (44, 58), "kv2/kinect2data/7": (53, 73)}
    meta = np.zeros((1, 3), [("rgbpath", object), ("rgbname", object)])
    (folder / "SUNRGBDtoolbox/Metadata").mkdir(parents=True)
    (folder / "SUNRGBDtoolbox/traintestSUNRGBD").mkdir()
    with h5py.File(folder / "SUNRGBDtoolbox/Metadata/SUNRGBD2Dseg.mat", "w", userblock_size=512) as file:
        references = file.create_dataset("SUNRGBD2Dseg/seglabel", (3, 1), h5py.ref_dtype)
        for index, (frame, shape) in enumerate(frames.items()):
            save(noise(rng, *shape), folder / f"SUNRGBD/{frame}/image/a.jpg")
            savemat(folder / f"SUNRGBD/{frame}/seg.mat", {"seglabel": np.full(shape, 99)})
            meta[0, index] = (f"{prefix}{frame}//image/a.jpg", "a.jpg")
            references[index, 0] = file.create_dataset(f"#refs#/{index}", data=bands([index + 1, 0, 37], *shape).T).ref
    savemat(folder / "SUNRGBDtoolbox/Metadata/SUNRGBDMeta.mat", {"SUNRGBDMeta": meta})
    training = np.array([[f"{prefix}{frame}/" for frame in list(frames)[1:]]], object)
    savemat(folder / "SUNRGBDtoolbox/traintestSUNRGBD/allsplit.mat", {"alltrain": training})


def write_sunrgbd_repack(folder):
    """Training frames are beds, test frames chairs. The labels of both are numbered through."""
    rng = np.random.default_rng(7)
    for number in (1, 2):
        for part, offset, label in (("train", 5050, 4), ("test", 0, 5)):
            save(noise(rng, 42, 56), folder / f"SUNRGBD-{part}_images/img-{number:06}.jpg")
            mask = Image.fromarray(bands([label, 1], 42, 56))
            save(mask, folder / f"sunrgbd_train_test_labels/img-{number + offset:06}.png")
            save(Image.new("L", (56, 42), 13), folder / f"{part}13labels/img13labels-{number:06}.png")


def write_robotathome(folder, count=10):
    """Upright, the top half is wall with a cushion in its left corner, and the bottom right is of no SUN class."""
    rng, upright = np.random.default_rng(8), np.zeros((320, 240), np.uint64)
    upright[:160] |= 1 << 40
    upright[:50, :50] |= 1 << 2
    upright[160:, 120:] |= 1 << 1
    stored = np.pad(np.rot90(upright, -1), ((2, 2), (0, 0)))
    matrix = "\n".join(" ".join(map(str, row)) + " " for row in stored)
    for number in range(count):
        room = folder / f"files/rgbd/session_1/{'alma' if number else 'anto'}/bedroom1/subsession_1"
        save(noise(rng, 320, 240), room / f"{100000 + number}_intensity.png")
        save(noise(rng, 320, 240), room / f"{number}_intensity.png")
        (room / f"{100000 + number}_labels.txt").write_text(
            f"# labels\n3\n1 paper_roll_0\n2 cushion_1\n40 wall_2\n{matrix}\n"
        )


def write_scenenet_walk(folder, count=6):
    """A trajectory through the tests' room with y up, ray lengths for depth, and a camera that moves while exposing."""
    views, flip = b"", np.diag([1, -1, -1])
    for number, pose in enumerate(walk(24)[:count]):
        rows, columns = np.mgrid[:240, :320] + 0.5
        rays = np.stack([(columns - 160) / 277.128, (rows - 120) / 289.706, np.ones_like(rows)], -1)
        depth = look(pose, 240, 320, rays)[0] * np.linalg.norm(rays, axis=-1)
        for kind, pixels in {"depth": np.rint(1000 * depth), "instance": bands([0, 1], 240, 320)}.items():
            save(Image.fromarray(pixels.astype(np.uint16)), folder / f"val/0/223/{kind}/{25 * number}.png")
        save(noise(np.random.default_rng(number), 240, 320), folder / f"val/0/223/photo/{25 * number}.jpg")
        shutter = b""
        for place, drift in ((2, -0.2), (3, 0.2)):
            ends = [flip @ (pose[:3, 3] + reach * pose[:3, 2]) + drift for reach in (0, 2)]
            points = [b"".join(field(axis + 1, float(value)) for axis, value in enumerate(end)) for end in ends]
            shutter += field(place, field(1, points[0]) + field(2, points[1]))
        views += field(3, field(1, 25 * number) + shutter)
    chair = field(2, field(1, 1) + field(2, "03001627") + field(4, 4))
    (folder / "scenenet_rgbd_val.pb").write_bytes(field(1, chair + views + field(4, "0/223")))
