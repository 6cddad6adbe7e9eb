"""The benchmarks and scripts are too slow to run here, but must keep up with the package's names."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PROGRAMS = [
    path
    for directory in ("benchmarks", "scripts")
    for path in sorted((ROOT / directory).glob("*.py"))
    if "\ndef main(" in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_program_imports(path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    assert callable(runpy.run_path(str(path))["main"])
