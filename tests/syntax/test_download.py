"""Downloading the parser, from a channel that the test serves on loopback."""

import asyncio
import hashlib
import io
import json
import tarfile
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from mln_srl.errors import UserError
from mln_srl.syntax import download
from mln_srl.syntax.download import find_pipeline

PACKAGE = "spacy-model-xx_tiny-1.0.0-0.tar.bz2"


class SilentHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def channel(tmp_path, monkeypatch):
    directory = tmp_path / "served" / "channel" / "noarch"
    directory.mkdir(parents=True)
    with tarfile.open(directory / PACKAGE, "w:bz2") as archive:
        member = tarfile.TarInfo("site-packages/xx_tiny/xx_tiny-1.0.0/meta.json")
        member.size = 2
        archive.addfile(member, io.BytesIO(b"{}"))
    content = (directory / PACKAGE).read_bytes()
    record = {"name": "spacy-model-xx_tiny", "version": "1.0.0", "build": "0", "build_number": 0, "depends": []}
    record |= {"subdir": "noarch", "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}
    (directory / "repodata.json").write_text(json.dumps({"info": {"subdir": "noarch"}, "packages": {PACKAGE: record}}))
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SilentHandler, directory=tmp_path / "served"))
    threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01}).start()
    monkeypatch.setenv("MLNSRL_CHANNEL", f"http://127.0.0.1:{server.server_port}/channel")
    monkeypatch.setenv("MLNSRL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(download, "RETRY_DELAYS_SECONDS", (0, 0))
    yield directory
    server.shutdown()
    server.server_close()


def test_pipeline_is_downloaded_once(channel):
    path = find_pipeline("xx_tiny", "1.0.0")
    assert (path / "meta.json").read_text() == "{}"
    (channel / PACKAGE).unlink()
    assert find_pipeline("xx_tiny", "1.0.0") == path


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [
        (lambda directory: (directory / PACKAGE).write_bytes(b"junk"), "checksum"),
        (lambda directory: (directory / PACKAGE).unlink(), "404"),
        (lambda directory: (directory / "repodata.json").unlink(), "could not be downloaded"),
    ],
)
def test_failed_download_is_explained_and_leaves_no_directory(channel, tmp_path, corrupt, cause):
    corrupt(channel)
    with pytest.raises(UserError, match=rf"(?s){cause}.*python -m spacy download xx_tiny"):
        find_pipeline("xx_tiny", "1.0.0")
    assert [path for path in (tmp_path / "cache").iterdir() if path.is_dir()] == []


def test_installed_pipeline_is_preferred(channel, tmp_path, monkeypatch):
    installed = tmp_path / "site" / "xx_tiny" / "xx_tiny-1.0.0"
    installed.mkdir(parents=True)
    (installed.parent / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert find_pipeline("xx_tiny", "1.0.0") == installed


def test_download_works_inside_a_running_event_loop(channel):
    async def find():
        return find_pipeline("xx_tiny", "1.0.0")

    assert (asyncio.run(find()) / "meta.json").read_text() == "{}"


def test_truncated_download_is_retried(channel, monkeypatch, capsys):
    content = (channel / PACKAGE).read_bytes()
    (channel / PACKAGE).write_bytes(content[:20])
    monkeypatch.setattr(download.time, "sleep", lambda _: (channel / PACKAGE).write_bytes(content))
    assert (find_pipeline("xx_tiny", "1.0.0") / "meta.json").read_text() == "{}"
    assert capsys.readouterr().err.count("Retrying") == 1


def test_directory_of_a_killed_download_is_removed(channel, tmp_path):
    abandoned = tmp_path / "cache" / ".mlnsrl-killed"
    (abandoned / "content").mkdir(parents=True)
    find_pipeline("xx_tiny", "1.0.0")
    assert not abandoned.exists()
