"""What every reader provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from bench.core.card import Card, load_card
from bench.core.errors import BenchError, MissingDataset, unknown_name
from bench.core.registry import READERS, lookup
from bench.core.settings import Settings, validate
from bench.core.workspace import Workspace
from bench.data.files import SceneFiles
from bench.data.labels import LabelTable
from bench.data.samples import Samples, SceneSamples
from bench.store.cache import Cache

# Complete downloads of GTA5 differ by a few dozen frames.
WHOLE_SHARE = 0.99

Options = TypeVar("Options", bound=Settings)


class Availability(NamedTuple):
    ready: bool
    detail: str


class Reader(ABC):
    def __init__(self, name: str, card: Card, workspace: Workspace) -> None:
        self.name = name
        self.card = card
        self.workspace = workspace
        self.folder = workspace.data / (card.based_on or name)

    @abstractmethod
    def availability(self) -> Availability:
        """Whether a run could start now. It must be quick."""

    def open(self, scene: str, cache: Cache) -> SceneFiles:
        """The dataset as a target: the files of `scene`, or of the default scene if it is empty."""
        raise BenchError(f"'{self.name}' can be a labelled source but not a target. See `bench list datasets`.")

    def card_of(self, files: SceneFiles) -> Card:
        """The card, with what only the scene can tell."""
        told = {"classes": files.classes, "expected_frames": files.expected_frames}
        return self.card.model_copy(update={key: value for key, value in told.items() if value is not None})

    def samples(self, scene: str, cache: Cache, *, frames: int, size: int) -> Samples:
        """The dataset as a labelled source. A generator makes `frames` samples (0: its default) of `size` pixels."""
        files = self.open(scene, cache)
        official = self.card.splits.get(self.card.default_split)
        training = [frame for part in (official.train if official else ()) for frame in files.parts.get(part, ())]
        return SceneSamples(files, training or range(len(files.images)), LabelTable(self.name, self.card_of(files)))

    def source_availability(self) -> Availability:
        """Stricter than `availability`, where a target may be partial."""
        return self.availability()

    def options(self, kind: type[Options]) -> Options:
        return validate(kind, self.card.options, source=f"The card '{self.name}'", prefix="options.")

    def is_partial(self, frames: int) -> bool:
        return frames < WHOLE_SHARE * self.card.expected_frames

    def judge(self, frames: int) -> Availability:
        """The availability of a source that has `frames` frames on disk."""
        if not frames:
            return Availability(False, f"not in {self.folder}. {self._how_to_get()}")
        if self.is_partial(frames):
            return Availability(False, f"a partial copy: {frames} of {self.card.expected_frames} frames")
        return Availability(True, f"{frames} frames")

    def absent(self, layout: str, scene: str = "") -> MissingDataset:
        dataset = f"{self.folder.name}:{scene}".rstrip(":")
        return MissingDataset(
            dataset,
            f"The dataset '{dataset}' is not in {self.folder}: there is no {layout}. Put it there, or point "
            f"BENCH_DATA at the folder that holds '{self.folder.name}'. {self._how_to_get(scene)}",
        )

    def find(self, marker: str) -> Path | None:
        """The folder that holds the pattern `marker`. Archives unpack into folders of their own, kept or not."""
        folders = (
            folder
            for depth in ("", "*/", "*/*/")
            for folder in (sorted(self.folder.glob(depth)) if depth else [self.folder])
        )
        return next((folder for folder in folders if folder.is_dir() and any(folder.glob(marker))), None)

    def refuse_scene(self, scene: str) -> None:
        if scene:
            raise BenchError(f"'{self.name}' has no scenes. Write --target {self.name}.")

    def choose_scene(self, asked: str, scenes: Iterable[str], cache: Cache) -> str:
        """The scene that was asked for, or the only one on disk, or the card's default."""
        names: Sequence[str] = sorted(scenes)
        chosen = asked or (names[0] if len(names) == 1 else self.card.default_scene)
        if chosen not in names:
            if asked and asked == self.card.default_scene:
                raise self.absent("such scene", asked)
            if asked:
                raise unknown_name(f"scene of {self.name}", asked, names)
            raise BenchError(
                f"{self.folder} holds several scenes ({', '.join(names[:12])}) and none is the card's default. "
                f"Name one, as in --target {self.name}:{names[0]}."
            )
        if not asked:
            reason = ", the only scene on disk" if len(names) == 1 else ""
            cache.reporter.note(f"Using {self.name}:{chosen}{reason}.")
        return chosen

    def _how_to_get(self, scene: str = "") -> str:
        if not self.card.download:
            return self.card.how_to_get
        dataset = f"{self.folder.name}:{scene}".rstrip(":")
        return f"`bench data get {dataset}` downloads it. {self.card.how_to_get}"


def load_reader(name: str, workspace: Workspace) -> Reader:
    card = load_card(name, workspace)
    reader: Reader = lookup("reader", card.reader, READERS)(name, card, workspace)
    return reader
