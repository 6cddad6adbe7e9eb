import os
import signal
import tempfile
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from sentences import SALE

from mln_srl.cli import main
from mln_srl.pipeline.labeller import Labeller, LabellerConfig
from mln_srl.runtime.files import get_cache_directory

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")

# A background job starts with SIGINT ignored, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session", autouse=True)
def isolated_cache():
    """Replace the user's cache by a temporary one, which links to the pipelines that are already downloaded."""
    pipelines = [path.parent for path in get_cache_directory().absolute().glob("*/config.cfg")]
    with tempfile.TemporaryDirectory() as directory, pytest.MonkeyPatch.context() as monkeypatch:
        for pipeline in pipelines:
            Path(directory, pipeline.name).symlink_to(pipeline)
        monkeypatch.setenv("MLNSRL_CACHE", directory)
        yield


def pytest_sessionfinish(session):
    """Fail a CI run that has the shared material and still skips a test, since all its dependencies are installed."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and SHARED.is_dir() and reporter and (skipped := reporter.stats.get("skipped")):
        reporter.write_line(f"\n{len(skipped)} skipped tests fail this run, because CI is set and {SHARED} exists.")
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the directory ../shared, with corpora and reference programs, is absent")
    return SHARED


@pytest.fixture(scope="session")
def labellers():
    return cache(lambda code: Labeller(LabellerConfig(code)))


@pytest.fixture(scope="session")
def labeller(labellers):
    return labellers("es")


@pytest.fixture
def workdir(tmp_path, monkeypatch):
    """The working directory, which contains only a.txt."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.delenv("NO_COLOR", raising=False)
    Path("a.txt").write_text(SALE, encoding="utf-8")
    return tmp_path


@pytest.fixture
def output(capsys, workdir):
    """A function that runs a command and returns its standard output."""

    def run(*arguments):
        main([str(argument) for argument in arguments])
        return capsys.readouterr().out

    return run
