"""Names to code. Entries are import strings, so that listing them imports nothing heavy."""

from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from bench.core.errors import BenchError, unknown_name

ENTRY_POINT_GROUP = "pretrain_bench.methods"

METHODS = {
    "barlowtwins": "bench.methods.descriptions.single_image:BarlowTwins",
    "checkpoint": "bench.methods.descriptions.transfer:Checkpoint",
    "detcon": "bench.methods.descriptions.single_image:DetCon",
    "detcon-barlow": "bench.methods.descriptions.single_image:DetConBarlow",
    "dinov2": "bench.methods.descriptions.distillation:Dinov2",
    "imagenet": "bench.methods.descriptions.transfer:ImageNet",
    "mocov2": "bench.methods.descriptions.single_image:MoCo",
    "pixpro": "bench.methods.descriptions.single_image:PixPro",
    "plrc": "bench.methods.descriptions.single_image:Plrc",
    "random": "bench.methods.descriptions.transfer:Random",
    "regconsist": "bench.methods.descriptions.regconsist:RegConsist",
    "simsiam": "bench.methods.descriptions.single_image:SimSiam",
    "supervised": "bench.methods.descriptions.transfer:Supervised",
    "warp": "bench.methods.descriptions.transfer:Warp",
}

READERS = {
    "ade20k": "bench.data.readers.paired_folders:Ade20kReader",
    "apartment": "bench.data.readers.apartment:ApartmentReader",
    "avd": "bench.data.readers.avd:AvdReader",
    "camvid": "bench.data.readers.paired_folders:CamVidReader",
    "cityscapes": "bench.data.readers.paired_folders:CityscapesReader",
    "class-folders": "bench.data.readers.class_folders:ClassFoldersReader",
    "folders": "bench.data.readers.folders:FoldersReader",
    "gta5": "bench.data.readers.paired_folders:Gta5Reader",
    "hm3d": "bench.data.readers.meshes:Hm3dReader",
    "procedural": "bench.data.readers.procedural:ProceduralReader",
    "replica": "bench.data.readers.meshes:ReplicaReader",
    "robotathome": "bench.data.readers.robotathome:RobotAtHomeReader",
    "scenenet": "bench.data.readers.scenenet:SceneNetReader",
    "semantic-nerf": "bench.data.readers.semantic_nerf:SemanticNerfReader",
    "sunrgbd": "bench.data.readers.sunrgbd:SunRgbdReader",
}


@cache
def installed_methods() -> dict[str, str]:
    """The methods that other packages add."""
    return {entry.name: entry.value for entry in entry_points(group=ENTRY_POINT_GROUP)}


def all_methods() -> dict[str, str]:
    """A package cannot replace a built-in method: its results would pass for ours."""
    return installed_methods() | METHODS


def lookup(kind: str, name: str, registry: dict[str, str]) -> Any:
    if name not in registry:
        raise unknown_name(kind, name, registry)
    try:
        return resolve_name(registry[name])
    except (ImportError, AttributeError) as error:
        raise BenchError(f"Cannot load the {kind} '{name}' from {registry[name]}: {error}. Reinstall it.") from None
