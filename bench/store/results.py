"""The results folder: one folder per run, whose record is written last and never edited."""

import json
import os
from contextlib import suppress
from glob import glob
from pathlib import Path

from pydantic import ValidationError

from bench.core.errors import BenchError, unknown_name
from bench.core.progress import Reporter
from bench.core.settings import validate
from bench.store.files import PARTIAL_FILES, DamagedFile, write_atomically
from bench.store.record import FORMAT, Record


class Results:
    def __init__(self, root: Path) -> None:
        self.root = root

    def record_path(self, run_id: str) -> Path:
        return self.root.joinpath(run_id, "record.json")

    def model_path(self, run_id: str) -> Path:
        return self.root / run_id / "model.safetensors"

    def counts_path(self, run_id: str) -> Path:
        return self.root / run_id / "counts.safetensors"

    def ids(self) -> list[str]:
        paths = glob("*/record.json", root_dir=self.root)  # noqa: PTH207 (pathlib takes twice as long)
        return sorted(path.partition(os.sep)[0] for path in paths)

    def check_writable(self) -> None:
        """Fail now rather than after hours of training."""
        probe = self.root / ".writable"
        write_atomically(probe, b"")
        probe.unlink(missing_ok=True)

    def remove_partial_files(self, run_id: str) -> None:
        """Only the holder of the run's claim may."""
        for file in (self.root / run_id).glob(PARTIAL_FILES):
            file.unlink()

    def save(self, record: Record) -> None:
        write_atomically(self.record_path(record.id), record.model_dump_json(indent=1).encode())

    def load(self, run_id: str) -> Record:
        path = self.record_path(run_id)
        with suppress(OSError, ValidationError):
            return Record.model_validate_json(path.read_bytes())
        # The slower way says what is wrong.
        try:
            values = json.loads(path.read_bytes())
        except (OSError, ValueError) as error:
            raise DamagedFile(f"{path} is damaged: {error}. Restore it, or delete its folder and run again.") from None
        if isinstance(values, dict) and isinstance(values.get("format"), int) and values["format"] > FORMAT:
            raise BenchError(f"{path} was written by a newer release. Upgrade pretrain-bench to read it.")
        return validate(Record, values, source=f"{path} is damaged")

    def load_all(self, reporter: Reporter, *, for_plots: bool = True) -> list[Record]:
        """Every readable record, once. The others are named and skipped."""
        records = {}
        for run_id in self.ids():
            try:
                record = self.load(run_id)
            except BenchError as error:
                reporter.note(f"Skipped: {error}")
            else:
                # A copied folder must not count as another seed.
                records[record.id] = record
                if not for_plots:
                    record.drop_plot_data()
        return list(records.values())

    def find(self, prefix: str) -> str:
        """The id of the one run that starts with `prefix`."""
        ids = self.ids()
        if not ids:
            raise BenchError(f"There are no runs in {self.root}. Make one with `bench run`, or set BENCH_RESULTS.")
        matches = [prefix] if prefix in ids else [run_id for run_id in ids if run_id.startswith(prefix)]
        if not matches:
            raise unknown_name("run", prefix, ids)
        if len(matches) > 1:
            raise BenchError(f"'{prefix}' starts {len(matches)} run ids ({', '.join(matches[:5])}). Give more of it.")
        return matches[0]
