"""Choosing a device, and what it can do."""

import ctypes
import platform
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

import torch

from bench.core.errors import BenchError

CPU = torch.device("cpu")
OUT_OF_MEMORY = re.compile("out of memory|can't allocate memory|ALLOC_FAILED")


def choose_device(name: str | None) -> torch.device:
    """`name` is cpu, cuda or cuda:N. Without one, take a GPU if there is any."""
    if name in (None, "auto"):
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cpu":
        return CPU
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    name = "cuda:0" if name == "cuda" else name
    if name not in gpus:
        raise BenchError(f"The device '{name}' is not available. Choose from: {', '.join(['cpu', *gpus])}.")
    return torch.device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Where bfloat16 is emulated it is many times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def can_compile(device: torch.device) -> bool:
    """Triton needs a Volta card or newer, and is absent from some builds of torch."""
    return torch.cuda.get_device_capability(device)[0] >= 7 and find_spec("triton") is not None


@contextmanager
def advising_on_memory(settings: str) -> Iterator[None]:
    """No setting is ever changed for the user, since the scores would silently change with it."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not isinstance(error, MemoryError | torch.OutOfMemoryError) and not OUT_OF_MEMORY.search(str(error)):
            raise
        raise BenchError(
            f"Memory ran out. Lower {settings} with --set, or use a smaller --model or fewer --workers."
        ) from None


def device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else f"{platform.machine()} CPU"


def describe_hardware(device: torch.device) -> dict[str, str | int]:
    precision = "bfloat16" if has_fast_bfloat16(device) else "float32"
    return {"device": device_name(device), "threads": torch.get_num_threads(), "training_precision": precision}


def seed_device(device: torch.device, seed: int) -> None:
    """Seed the generator that dropout and a captured graph draw from."""
    generator = torch.cuda.default_generators[device.index] if device.type == "cuda" else torch.default_generator
    generator.manual_seed(seed)


@contextmanager
def seeded(device: torch.device, seed: int) -> Iterator[None]:
    """Draw from `seed` inside the block, and leave the caller's random state as it was."""
    with torch.random.fork_rng(devices=[device.index] if device.type == "cuda" else []):
        seed_device(device, seed)
        yield


@contextmanager
def tuned_for_training(device: torch.device) -> Iterator[None]:
    if device.type == "cuda":
        with torch.cuda.device(device), torch.backends.cudnn.flags(enabled=True, benchmark=True):
            yield
        return
    if platform.libc_ver()[0] == "glibc":
        # By default glibc returns every large tensor to the system, and the page faults of getting it back
        # cost up to a third of a step.
        trim_threshold, mmap_max = -1, -4
        libc = ctypes.CDLL(None)
        libc.mallopt(mmap_max, 0)
        libc.mallopt(trim_threshold, 2**30)
    yield
