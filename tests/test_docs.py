"""Runs the examples of the manual, in their order on each page.

A `console` block must print what it shows, where a line of `...` matches any lines. A command must exit with status 0,
unless it shows an error ("mlnsrl: ...") or is followed by `$ echo $?` and a status. A block whose first line is a
comment with a file's name, as in `// payment.mln` or `<!-- page.html -->`, is saved as that file.
"""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from mln_srl.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r"^\$ mlnsrl (.*)\n((?:(?!\$ ).*\n)*)(?:\$ echo \$\?\n(\d+)\n)?", re.MULTILINE)
DECIMAL = re.compile(r"\b\d+\.\d+")
# The last digits of a probability differ between processors.
ABSOLUTE_TOLERANCE = 0.021
RELATIVE_TOLERANCE = 0.01


def find_blocks(page):
    pattern = r"^```(console|python|mln|html)\n(.*?)^```"
    return re.findall(pattern, page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def matches_output(expected, actual):
    parts = [" ".join(part.split()) for part in re.split(r"(?m)^ *\.\.\.$", expected)]
    pattern = ".*?".join(f"({DECIMAL.pattern})".join(map(re.escape, DECIMAL.split(part))) for part in parts)
    match = re.fullmatch(pattern, " ".join(actual.split()))
    expected_numbers = pytest.approx(
        list(map(float, DECIMAL.findall(expected))), RELATIVE_TOLERANCE, ABSOLUTE_TOLERANCE
    )
    return match is not None and list(map(float, match.groups())) == expected_numbers


def run_command(command, capsys):
    """Return the exit status, and the standard output or else the error message."""
    try:
        main(shlex.split(command))
    except SystemExit as stop:
        output = capsys.readouterr().out
        return (1, stop.code) if isinstance(stop.code, str) else (stop.code or 0, output)
    return 0, capsys.readouterr().out


@pytest.mark.parametrize(
    ("actual", "is_match"), [("a 0.91\nb\nc", True), ("a 0.50\nc", False), ("a 0.90", False), ("b 0.90\nc", False)]
)
def test_output_comparison_checks_decimals(actual, is_match):
    assert matches_output("a 0.90\n...\nc\n", actual) == is_match


@pytest.mark.parametrize("page", [page for page in PAGES if find_blocks(page)], ids=lambda page: page.name)
def test_examples(page, capsys, monkeypatch, tmp_path):
    for name in ("examples", "data"):
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for kind, block in find_blocks(page):
        if kind == "python":
            exec(block, namespace)
        elif kind != "console":
            Path(block.split()[1]).write_text(block, encoding="utf-8")
        for command, expected, expected_status in COMMAND.findall(block):
            status, actual = run_command(command, capsys)
            assert status == int(expected_status or (1 if expected.startswith("mlnsrl: ") else 0)), (command, actual)
            assert matches_output(expected, actual), f"mlnsrl {command}\n{actual}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_link_targets_exist(page):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_generated_pages_are_current(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts" / "write_reference.py", tmp_path], check=True)
    pages = {page.name: page.read_bytes() for page in tmp_path.iterdir()}
    assert pages == {name: (ROOT / "docs" / name).read_bytes() for name in ("roles.md", "vocabulary.md")}
