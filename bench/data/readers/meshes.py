"""Scanned meshes, which our renderer turns into posed views once, in the cache: Replica and HM3D."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import Field

from bench.core.workspace import allocated_cores
from bench.data.camera import Camera
from bench.data.files import SceneFiles
from bench.data.readers.base import Availability, Reader
from bench.data.readers.semantic_nerf import SemanticNerfReader, list_sequence
from bench.store.cache import Cache
from bench.store.keys import content_key

if TYPE_CHECKING:
    from bench.scenes.scans import Scan

REPLICA_MESH = "habitat/mesh_semantic.ply"


class Rendering(Camera):
    size: int = Field(default=256, ge=32, le=1024)
    views: int = Field(default=320, ge=8, le=4096)


class ReplicaReader(SemanticNerfReader):
    """A scene is read from its published renders if they are there, and else rendered from the official release."""

    camera_options = Rendering

    def availability(self) -> Availability:
        renders, meshes = super().availability(), [f"{scene} (mesh)" for scene in self._meshes()]
        return Availability(True, ", ".join([renders.detail] * renders.ready + meshes)) if meshes else renders

    def open(self, scene: str, cache: Cache) -> SceneFiles:
        meshes, rendered = self._meshes(), self.scenes()
        if not meshes and not rendered:
            raise self.absent(f"<scene>/{REPLICA_MESH}, nor a <scene>/<sequence>/rgb folder", scene.partition("/")[0])
        if "/" not in scene:
            scene = self.choose_scene(scene, {*meshes, *rendered}, cache)
        if scene not in meshes.keys() - rendered:
            return super().open(scene, cache)

        def load() -> "Scan":
            from bench.scenes.replica import load_replica

            return load_replica(*files)

        files = [meshes[scene], meshes[scene].with_name("info_semantic.json")]
        return _rendered(scene, files, load, self.options(Rendering), cache)

    def _meshes(self) -> dict[str, Path]:
        found = (path for depth in ("*", "*/*") for path in self.folder.glob(f"{depth}/{REPLICA_MESH}"))
        return {path.parents[1].name: path for path in sorted(found)}


class Hm3dReader(Reader):
    """<split>/<number>-<hash>/<hash>.{glb,semantic.glb,semantic.txt}. A scene's classes are its own object names."""

    def availability(self) -> Availability:
        scenes = list(self._scenes())
        return (
            Availability(True, ", ".join(scenes) if len(scenes) < 5 else f"{len(scenes)} scenes")
            if scenes
            else self.judge(0)
        )

    def open(self, scene: str, cache: Cache) -> SceneFiles:
        from bench.scenes.hm3d import load_hm3d, read_palette

        if not (scenes := self._scenes()):
            raise self.absent("<scene>/<hash>.semantic.txt")
        named = [name for name in scenes if scene in name.split("-")]
        scene = self.choose_scene(named[0] if len(named) == 1 else scene, scenes, cache)
        table = scenes[scene]
        stem = table.name.removesuffix(".semantic.txt")
        # The two archives are often unpacked side by side.
        if not (colour := next(iter(self._glob(f"{scene}/{stem}.glb")), None)):
            raise self.absent(f"{scene}/{stem}.glb (the textures of {stem}.basis.glb cannot be decoded)")
        semantic, palette = table.with_suffix(".glb"), read_palette(table)
        files = _rendered(
            scene,
            [colour, semantic, table],
            lambda: load_hm3d(colour, semantic, palette),
            self.options(Rendering),
            cache,
        )
        return replace(files, classes=palette.classes)

    def _scenes(self) -> dict[str, Path]:
        return {table.parent.name: table for table in self._glob("*/*.semantic.txt")}

    def _glob(self, pattern: str) -> list[Path]:
        return sorted(path for depth in range(3) for path in self.folder.glob("*/" * depth + pattern))


def _rendered(
    scene: str, files: list[Path], load: "Callable[[], Scan]", options: Rendering, cache: Cache
) -> SceneFiles:
    from bench.scenes.scans import VERSION, write_scan

    def render(folder: Path) -> None:
        with cache.reporter.task(f"Rendering {scene}", options.views) as advance:
            write_scan(
                folder, load(), size=options.size, views=options.views, workers=allocated_cores(), advance=advance
            )

    key = content_key(VERSION, cache.file_keys(files, f"Fingerprinting {scene}"), options.size, options.views)
    folder = cache.folder("scans", key, render)
    return replace(list_sequence(folder, scene=scene, root=folder, camera=Camera()), expected_frames=0)
