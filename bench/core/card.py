"""A dataset's card: how to read it, what its labels mean and where it comes from."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from bench.core.catalogue import entries, read_toml
from bench.core.errors import BenchError, unknown_name
from bench.core.settings import Settings, validate
from bench.core.workspace import Workspace

MAX_CLASSES = 4096
LabelId = Annotated[int, Field(ge=0, le=65535)]
Colour = Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]


class NamedSplit(Settings):
    """Either parts that the reader knows, such as `train`, or a fixed share of the frames that have masks."""

    train: tuple[str, ...] = ()
    validation: tuple[str, ...] = ()
    test: tuple[str, ...] = ()
    train_share: str = ""
    label_fraction: str = ""  # its own default

    @model_validator(mode="after")
    def _is_one_or_the_other(self) -> Self:
        if bool(self.train and self.test) == bool(self.train_share):
            raise ValueError("give train and test, or else train_share")
        if len({*self.train, *self.validation, *self.test}) < len(self.train + self.validation + self.test):
            raise ValueError("a part has two roles")
        return self


class Archive(Settings):
    # Several are pieces of one file.
    urls: tuple[Annotated[str, Field(pattern=r"^https?://")], ...] = Field(min_length=1)
    checksum: str = Field(default="", pattern=r"^((md5|sha1|sha256):[0-9a-f]+)?$")
    # Patterns of the members to unpack. {scene} stands for each scene that was asked for.
    keep: tuple[str, ...] = ("*",)


class Download(Settings):
    gigabytes: float = Field(gt=0)
    # So that a misspelt one is refused before the download and not after it.
    scenes: tuple[str, ...] = ()
    archives: tuple[Archive, ...] = Field(min_length=1)


class Card(Settings):
    format: Literal[1] = 1
    reader: str
    description: str = ""
    licence: str = ""
    citation: str = ""
    how_to_get: str = ""
    download: Download | None = None
    default_scene: str = ""
    expected_frames: int = Field(default=0, ge=0)
    default_split: str = ""
    splits: dict[str, NamedSplit] = Field(default_factory=dict)
    options: dict[str, Any] = Field(default_factory=dict)
    void: tuple[LabelId, ...] = ()
    classes: dict[LabelId, str] = Field(default_factory=dict, max_length=MAX_CLASSES)
    # For masks that hold colours.
    colours: dict[LabelId, Colour] = Field(default_factory=dict)
    # A `Mapping` sets these: the dataset whose files are read, and the class id of each id that they store.
    based_on: str = ""
    stored_as: dict[LabelId, LabelId] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _labels_are_unambiguous(self) -> Self:
        if shared := sorted(set(self.void) & set(self.stored_as or self.classes)):
            raise ValueError(f"id {shared[0]} is both a class and void")
        if len(set(self.classes.values())) < len(self.classes):
            raise ValueError("two classes share a name")
        if len({colour.lower() for colour in self.colours.values()}) < len(self.colours):
            raise ValueError("two ids share a colour")
        if not self.classes.keys() >= set(self.stored_as.values()):
            raise ValueError("stored_as names an id that is no class")
        return self

    @property
    def class_ids(self) -> list[int]:
        """The dataset's own ids. A class's position here is its index everywhere inside the program."""
        return sorted(self.classes)

    @property
    def class_names(self) -> list[str]:
        return [self.classes[label] for label in self.class_ids]


class Mapping(Settings):
    """A card that reads another dataset's files in other classes. What it does not list becomes void."""

    format: Literal[1] = 1
    based_on: str
    description: str = ""
    # The card whose ids the new classes take. Without one they count from 1.
    classes_of: str = ""
    mapping: dict[str, tuple[str, ...]] = Field(min_length=1)


def load_card(name: str, workspace: Workspace) -> Card:
    values, source = _read(name, workspace)
    if "mapping" not in values:
        return validate(Card, values, source=source)
    mapping = validate(Mapping, values, source=source)

    def plain(other: str) -> Card:
        values, source = _read(other, workspace)
        return validate(Card, values, source=source)

    base = plain(mapping.based_on)
    named = plain(mapping.classes_of).classes if mapping.classes_of else dict(enumerate(mapping.mapping, start=1))
    new_ids, old_ids = ({text: label for label, text in each.items()} for each in (named, base.classes))
    stored_as: dict[int, int] = {}
    for new, olds in mapping.mapping.items():
        for text, known in ((new, new_ids), *((old, old_ids) for old in olds)):
            if text not in known:
                raise unknown_name(f"class in {source}", text, known)
        for old in olds:
            if stored_as.setdefault(old_ids[old], new_ids[new]) != new_ids[new]:
                raise BenchError(f"{source} maps '{old}' to two classes. Keep one.")
    return base.model_copy(
        update={
            "based_on": mapping.based_on,
            "description": mapping.description,
            "classes": {new_ids[new]: new for new in mapping.mapping},
            "stored_as": stored_as,
            "void": (*base.void, *sorted(base.classes.keys() - stored_as.keys())),
        }
    )


def _read(name: str, workspace: Workspace) -> tuple[dict[str, Any], str]:
    cards = entries("datasets", workspace)
    if name not in cards:
        raise unknown_name("dataset", name, cards)
    return read_toml(cards[name]), str(cards[name])
