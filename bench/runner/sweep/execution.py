"""Where a sweep runs, and what it keeps."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bench.core.errors import BenchError, unknown_name
from bench.core.lists import whole_numbers

KEEP_MODELS = ("first", "all", "none")
MAX_WORKERS = 64


@dataclass(kw_only=True)
class Execution:
    device: str | None = None
    gpus: Any = ()  # their numbers, in any form of list
    workers: int = 1  # per device
    slurm: str | None = None  # a partition
    slurm_options: Mapping[str, str] = field(default_factory=dict)
    wait: bool = False
    keep_models: str = KEEP_MODELS[0]

    def __post_init__(self) -> None:
        self.gpus = whole_numbers(self.gpus, "--gpus")
        if self.keep_models not in KEEP_MODELS:
            raise unknown_name("value of --keep-models", self.keep_models, KEEP_MODELS)
        if not 1 <= self.workers <= MAX_WORKERS:
            raise BenchError(f"--workers counts processes per device. Give 1 to {MAX_WORKERS}.")
        if sum(map(bool, (self.device, self.gpus, self.slurm))) > 1 or (self.slurm and self.workers > 1):
            raise BenchError("Give one of --device, --gpus and --slurm. --workers goes with the first two.")
        if self.slurm_options and not self.slurm:
            raise BenchError("--slurm-option needs --slurm PARTITION.")

    def devices(self) -> list[str | None]:
        """One entry per local worker."""
        devices: list[str | None] = [f"cuda:{gpu}" for gpu in dict.fromkeys(self.gpus)]
        return (devices or [self.device]) * self.workers
