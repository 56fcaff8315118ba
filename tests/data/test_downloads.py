"""Against a server of our own on loopback."""

import hashlib
import io
import random
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from support import CARD, TINY_FLAGS

import bench
from bench import BenchError

PAYLOAD = random.Random(0).randbytes(30_000)


@pytest.fixture
def server(monkeypatch):
    state = SimpleNamespace(files={}, requests=[], cut_after=None, ranges=True)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * state.ranges
            state.requests.append((self.path, start))
            if self.path not in state.files:
                return self.send_error(404)
            content = state.files[self.path][start:]
            self.send_response(206 if start else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: state.cut_after])

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("bench.data.downloads.fetch.PAUSE_SECONDS", 0)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        state.address = f"http://127.0.0.1:{running.server_port}"
        yield state
        running.shutdown()


def archive(kind, members):
    packed = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(packed, "w") as opened:
            for name, content in members.items():
                opened.writestr(name, content)
        return packed.getvalue()
    with tarfile.open(fileobj=packed, mode="w:gz") as opened:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            opened.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def publish(server, workspace, kind, members, *, pieces=1, checksum=False, keep="*"):
    content = archive(kind, members)
    size = -(-len(content) // pieces)
    names = [f"/data.{kind}" + f".part{piece}" * (pieces > 1) for piece in range(pieces)]
    server.files |= {name: content[piece * size : (piece + 1) * size] for piece, name in enumerate(names)}
    digest = f"md5:{hashlib.md5(content).hexdigest()}" * checksum
    urls = [server.address + name for name in names]
    (workspace / "datasets").mkdir(exist_ok=True)
    download = (
        f"[download]\ngigabytes = 0.002\n[[download.archives]]\nurls = {urls}\nchecksum = '{digest}'\nkeep = ['{keep}']"
    )
    (workspace / "datasets/room.toml").write_text(f'licence = "Cats only."\ndefault_scene = "a"\n{CARD}{download}')


def on_disk(workspace):
    files = (path for path in workspace.glob("data/**/*") if path.is_file() and path.suffix != ".lock")
    return {path.relative_to(workspace / "data").as_posix(): path.read_bytes() for path in files}


def test_nothing_is_fetched_before_the_size_and_terms_are_accepted(server, workspace, cli):
    publish(server, workspace, "zip", {"a/x": PAYLOAD})
    refused = cli("data", "get", "room")
    assert refused.code == 2 and "2.0 MB" in refused.err and "Cats only." in refused.err
    with pytest.raises(BenchError, match="Cats only"):
        bench.get_data("room")
    assert not server.requests
    assert "Register at cityscapes-dataset.com" in cli("data", "get", "cityscapes").err


def test_cut_pieces_resume_and_only_the_scenes_files_are_kept(server, workspace, cli):
    members = {"./a/mesh.ply": PAYLOAD, "a/texture": b"big", "b/mesh.ply": b"other", "a/link.ply": "../../outside"}
    publish(server, workspace, "tar.gz", members, pieces=3, checksum=True, keep="{scene}/*.ply")
    server.cut_after = 4000
    assert cli("data", "get", "room", "--yes").code == 0
    assert on_disk(workspace) == {"room/a/mesh.ply": PAYLOAD}
    assert [start for _, start in server.requests] == [0, 4000, 8000] * 3

    (workspace / "data/room/a/mesh.ply").write_bytes(b"edited")
    bench.get_data("room:all", yes=True)
    assert on_disk(workspace) == {"room/a/mesh.ply": b"edited", "room/b/mesh.ply": b"other"}


@pytest.mark.parametrize("ranges", [True, False])
def test_a_second_attempt_goes_on_or_starts_again_as_the_server_allows(server, workspace, ranges):
    publish(server, workspace, "zip", {"a/x": PAYLOAD})
    server.cut_after, server.ranges = 5000, False
    with pytest.raises(BenchError, match="again to resume"):
        bench.get_data("room", yes=True)
    server.cut_after, server.ranges = None, ranges
    bench.get_data("room", yes=True)
    assert on_disk(workspace) == {"room/a/x": PAYLOAD} and server.requests[-1][1] == 5000 * ranges


@pytest.mark.parametrize(("kind", "checksum"), [("zip", True), ("zip", False), ("tar.gz", False)])
def test_wrong_bytes_are_found_and_leave_nothing(server, workspace, kind, checksum):
    publish(server, workspace, kind, {"a/x": PAYLOAD}, checksum=checksum)
    ((name, right),) = server.files.items()
    server.files[name] = right[:9000] + bytes([right[9000] ^ 1]) + right[9001:]
    with pytest.raises(BenchError, match="was deleted"):
        bench.get_data("room", yes=True)
    assert not (workspace / "data/room").exists()
    server.files[name] = right
    assert (bench.get_data("room", yes=True) / "a/x").read_bytes() == PAYLOAD


@pytest.mark.parametrize("kind", ["zip", "tar.gz"])
@pytest.mark.parametrize("name", ["../../../../escaped", "a/..\\..\\escaped", "{workspace}/escaped"])
def test_a_member_that_would_leave_the_folder_is_refused(server, workspace, kind, name):
    publish(server, workspace, kind, {"a/x": PAYLOAD, name.format(workspace=workspace): b"!"})
    with pytest.raises(BenchError, match="would land outside"):
        bench.get_data("room", yes=True)
    assert not list(workspace.rglob("*escaped")) and not (workspace / "data/room").exists()


def test_at_a_terminal_a_run_offers_its_missing_target(server, room, workspace, cli, monkeypatch):
    members = {name.removeprefix("room/"): content for name, content in on_disk(workspace).items()}
    (workspace / "data").rename(workspace / "gone")
    publish(server, workspace, "tar.gz", members)
    run = ["run", "--strategy=random", "--target=room", "--dry-run", *TINY_FLAGS]
    assert "`bench data get room` downloads it" in cli(*run).err and not server.requests

    monkeypatch.setattr(sys, "stdin", io.StringIO("y\n"))
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True, raising=False)
    offered = cli(*run)
    assert offered.code == 0 and "Cats only." in offered.err and "19 test frames" in offered.out


def test_weights_are_fetched_ahead(cli):
    assert "resnet18.tv_in1k" in cli("data", "weights", "imagenet+regconsist").out
