"""One workbench and one Chromium for all the tests of this directory."""

import shutil
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright
from sentences import TINY

from mln_srl.cli.arguments import build_parser
from mln_srl.cli.serve import create_service
from mln_srl.workbench.annotation_queue import AnnotationQueue
from mln_srl.workbench.server import create_application, open_listener

TIMEOUT_MS = 30_000
expect.set_options(timeout=TIMEOUT_MS)


@dataclass
class Server:
    port: int
    key: str

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}/#{self.key}"


@pytest.fixture(scope="session")
def build_service():
    return lambda *arguments: create_service(build_parser().parse_args(["serve", *map(str, arguments)]))


@pytest.fixture(scope="session")
def start_server():
    @contextmanager
    def start(service, port=0, key="first-key"):
        listener = open_listener(port)
        port = listener.getsockname()[1]
        server = uvicorn.Server(uvicorn.Config(create_application(service, port, key), log_level="warning"))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield Server(port, key)
        finally:
            server.should_exit = True
            thread.join()

    return start


@pytest.fixture(scope="session")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("workbench")


@pytest.fixture(scope="session")
def shared_service(build_service, directory):
    return build_service(TINY, "--lang", "es", "--rules", "mine.mln", "-o", directory / "corpus.jsonl")


@pytest.fixture
def service(shared_service, directory, monkeypatch):
    """The shared service, with no files and an empty queue. mine.mln is relative to the working directory."""
    monkeypatch.chdir(directory)
    for path in directory.iterdir():
        path.unlink()
    shared_service.queue = AnnotationQueue()
    return shared_service


@pytest.fixture(scope="session")
def shared_server(start_server, shared_service):
    with start_server(shared_service) as server:
        yield server


@pytest.fixture
def server(service, shared_server):
    return shared_server


@pytest.fixture
def client(server):
    base_url = f"http://127.0.0.1:{server.port}"
    with httpx.Client(base_url=base_url, headers={"X-Key": server.key}, trust_env=False, timeout=60) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@pytest.fixture
def blank_page(browser):
    """A page that must raise no script error and request nothing from the network."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        errors = []
        urls = []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: urls.append(request.url))
        yield page
    assert errors == []
    assert all(url.startswith(("http://127.0.0.1:", "file:", "data:")) for url in urls)


@pytest.fixture
def page(blank_page, server):
    blank_page.goto(server.url)
    expect(blank_page.locator("#score")).to_contain_text("on 10 sentences")
    return blank_page


@pytest.fixture(scope="session")
def find_low_contrast():
    """A function that returns the texts of a page that are below WCAG AA, in the light and the dark theme."""
    script = Path(__file__).with_name("contrast.js").read_text(encoding="utf-8")

    def find(page):
        failures = []
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            failures += page.evaluate(script)
        return failures

    return find
