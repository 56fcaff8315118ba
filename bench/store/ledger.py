"""What sweeps set out to do, and which cells failed without a record. One small file per fact, so no writer waits."""

from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from bench.core.progress import Reporter
from bench.core.settings import Settings
from bench.store.files import write_atomically


class Cell(Settings):
    id: str
    strategy: str
    variant: str
    target: str
    labelled: int
    seed: int
    pretraining_key: str

    def __str__(self) -> str:
        name = f"{self.strategy} {self.variant}".strip()
        return f"{name} on {self.target}, {self.labelled} labels, seed {self.seed}"


class Manifest(Settings):
    name: str
    created: str
    cells: tuple[Cell, ...]


class Ledger:
    def __init__(self, results: Path) -> None:
        self.root = results / ".sweeps"
        self.slurm_logs = self.root / "slurm"

    def save(self, key: str, manifest: Manifest) -> None:
        write_atomically(self.root / f"{key}.json", manifest.model_dump_json().encode())

    def manifests(self, reporter: Reporter) -> list[Manifest]:
        """Oldest first."""
        found = []
        for path in self.root.glob("*.json"):
            try:
                found.append(Manifest.model_validate_json(path.read_bytes()))
            except (OSError, ValidationError):
                reporter.note(f"Skipped: {path} is damaged. Running its sweep again rewrites it.")
        return sorted(found, key=lambda manifest: manifest.created)

    def fail(self, cell: str, message: str) -> None:
        write_atomically(self.root / "failed" / cell, message.encode(errors="replace"))

    def failure(self, cell: str) -> str | None:
        return self._read("failed", cell)

    def failed_cells(self) -> list[str]:
        """Those of a sweep that has since been planned anew no longer count."""
        failed = {path.name for path in self.root.glob("failed/[!.]*")}
        manifests = self.manifests(Reporter()) if failed else []
        return sorted(failed.intersection(cell.id for manifest in manifests for cell in manifest.cells))

    def submitted(self, cell: str, *jobs: str) -> None:
        write_atomically(self.root / "jobs" / cell, " ".join(jobs).encode())

    def slurm_jobs(self, cell: str) -> list[str]:
        """The cell's own job, then that of its pretraining if it had one."""
        return (self._read("jobs", cell) or "").split()

    def forget(self, cell: str) -> None:
        """Before another attempt."""
        for kind in ("failed", "jobs"):
            (self.root / kind / cell).unlink(missing_ok=True)

    def _read(self, kind: str, cell: str) -> str | None:
        with suppress(FileNotFoundError):
            return (self.root / kind / cell).read_text(encoding="utf-8", errors="replace")
        return None
