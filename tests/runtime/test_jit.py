import importlib
import sys

import pytest

CALLEE = """
from typing import NamedTuple
from mln_srl.runtime.jit import jit_compile

OFFSET = 1
SCALE = 10

class Pair(NamedTuple):
    first: int
    second: int

@jit_compile
def add_offset(value):
    "A docstring."
    return value + OFFSET
"""
CALLER = """
import jit_callee
from jit_callee import Pair, add_offset
from mln_srl.runtime.jit import jit_compile

@jit_compile
def compute(pair: Pair):
    return add_offset(pair.first) * jit_callee.SCALE
"""


@pytest.fixture
def run_caller(tmp_path, monkeypatch):
    """Import both modules afresh, and return the result and whether the machine code came from the cache."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(callee, caller=CALLER):
        for name, text in {"jit_callee": callee, "jit_caller": caller}.items():
            (tmp_path / f"{name}.py").write_text(text)
            monkeypatch.delitem(sys.modules, name, raising=False)
        importlib.invalidate_caches()
        module = importlib.import_module("jit_caller")
        return module.compute(module.Pair(first=2, second=5)), bool(module.compute.stats.cache_hits)

    return run


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("value + OFFSET", "value - OFFSET", 10),
        ("OFFSET = 1", "OFFSET = 2", 40),
        ("SCALE = 10", "SCALE = 100", 300),
        ("first: int\n    second: int", "second: int\n    first: int", 30),
    ],
)
def test_edit_to_a_dependency_recompiles_the_caller(run_caller, tmp_path, old, new, expected):
    assert run_caller(CALLEE) == (30, False)
    assert run_caller(CALLEE.replace(old, new)) == (expected, False)
    assert len(list(tmp_path.rglob("jit_caller.compute-*.nbi"))) == 1


def test_unrelated_edits_keep_the_cache(run_caller):
    assert run_caller(CALLEE) == (30, False)
    edited = "# A comment.\nUNUSED = 3\n" + CALLEE.replace("A docstring", "Another docstring")
    assert run_caller(edited, "\n\n" + CALLER) == (30, True)
