"""`bench data get`: download a dataset once the user has seen its size and terms."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from filelock import FileLock

from bench.core.card import Download, load_card
from bench.core.errors import BenchError, unknown_name
from bench.core.progress import Reporter
from bench.core.text import format_bytes
from bench.core.workspace import Workspace
from bench.data.downloads.fetch import fetch, verify
from bench.data.downloads.unpack import unpack
from bench.data.readers.base import load_reader
from bench.store.keys import content_key

EVERY_SCENE = "all"
# Beside the datasets, so that unpacked files are moved and not copied.
WORKING_FOLDER = ".downloads"


@dataclass(frozen=True, kw_only=True)
class Offer:
    name: str
    scenes: Sequence[str]
    download: Download
    terms: str
    folder: Path

    def __str__(self) -> str:
        hosts = sorted({urlsplit(url).netloc for archive in self.download.archives for url in archive.urls})
        kept = f" Only {', '.join(self.scenes)} will be kept." if self.scenes and EVERY_SCENE not in self.scenes else ""
        return (
            f"{self.name}: about {format_bytes(self.download.gigabytes * 1e9)} from {', '.join(hosts)}, into "
            f"{self.folder}.{kept} Terms: {self.terms or 'its card states none.'}"
        )


def offer_of(dataset: str, workspace: Workspace) -> Offer:
    """`dataset` is NAME, or NAME:SCENE,SCENE."""
    name, _, scenes = dataset.partition(":")
    card, folder = load_card(name, workspace), load_reader(name, workspace).folder
    if card.download is None:
        how = f"{card.how_to_get} It belongs in {folder}." if card.how_to_get else "Its card names no source."
        raise BenchError(f"'{name}' cannot be downloaded for you. {how}")
    by_scene = any("{scene}" in pattern for archive in card.download.archives for pattern in archive.keep)
    asked = (scenes or card.default_scene or EVERY_SCENE).split(",") if by_scene else []
    known = card.download.scenes
    for scene in set(asked) - {EVERY_SCENE, *known} if known else ():
        raise unknown_name(f"scene of {name}", scene, known)
    return Offer(name=folder.name, scenes=asked, download=card.download, terms=card.licence, folder=folder)


def accept(offer: Offer, reporter: Reporter, *, keep_archives: bool = False) -> Path:
    """Nothing appears in the dataset's folder before every archive has proved whole, and no file there is replaced."""
    working = offer.folder.parent / WORKING_FOLDER / offer.name
    working.mkdir(parents=True, exist_ok=True)
    with FileLock(working.with_name(f"{offer.name}.lock")):
        have = sum(file.stat().st_size for file in working.glob("*") if file.is_file())
        if (needed := offer.download.gigabytes * 1e9 - have) > (free := shutil.disk_usage(working).free):
            raise BenchError(
                f"The download needs {format_bytes(needed)} and {working} has {format_bytes(free)} free. "
                "Free some space, or set BENCH_DATA."
            )
        pieces = [[working / _file_name(url) for url in archive.urls] for archive in offer.download.archives]
        for archive, paths in zip(offer.download.archives, pieces, strict=True):
            for url, path in zip(archive.urls, paths, strict=True):
                fetch(url, path, reporter)
            if archive.checksum:
                verify(paths, archive.checksum)

        staging = working / "unpacked"
        shutil.rmtree(staging, ignore_errors=True)
        scenes = ["*" if scene == EVERY_SCENE else scene for scene in offer.scenes or [EVERY_SCENE]]
        for archive, paths in zip(offer.download.archives, pieces, strict=True):
            unpack(
                paths,
                [pattern.replace("{scene}", scene) for pattern in archive.keep for scene in scenes],
                staging,
                reporter,
            )
        _merge(staging, offer.folder)
        shutil.rmtree(staging if keep_archives else working, ignore_errors=True)
    return offer.folder


def _file_name(url: str) -> str:
    return f"{content_key(url)[:6]}-" + re.sub(r"[^\w.@-]", "_", unquote(urlsplit(url).path.rpartition("/")[2]))


def _merge(source: Path, destination: Path) -> None:
    if not destination.exists():
        shutil.move(source, destination)
    elif source.is_dir() and destination.is_dir():
        for child in list(source.iterdir()):
            _merge(child, destination / child.name)
