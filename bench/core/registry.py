"""Names to code. Entries are import strings, so that listing them imports nothing heavy."""

from pkgutil import resolve_name
from typing import Any

from bench.core.errors import unknown_name

METHODS = {
    "imagenet": "bench.methods.descriptions:ImageNet",
    "random": "bench.methods.descriptions:Random",
    "regconsist": "bench.methods.regconsist.description:RegConsist",
}

READERS = {
    "apartment": "bench.data.readers.apartment:ApartmentReader",
    "semantic-nerf": "bench.data.readers.semantic_nerf:SemanticNerfReader",
}


def lookup(kind: str, name: str, registry: dict[str, str]) -> Any:
    if name not in registry:
        raise unknown_name(kind, name, registry)
    return resolve_name(registry[name])
