import subprocess
import sys
from pathlib import Path

import pytest
from sentences import write_file

from mln_srl.errors import UserError
from mln_srl.runtime.atomic_write import create_temporary_directory, open_output, reject_overwriting_input

pytestmark = pytest.mark.usefixtures("workdir")


@pytest.mark.parametrize(
    ("output_path", "input_path"),
    [
        ("d/e/b.txt", "d"),
        ("d/e/b.txt", "d/e/b.txt"),
        ("d", "d/e/b.txt"),
        ("d", "d"),
        ("a.txt", "d"),
        ("d/link", "a.txt"),
    ],
)
def test_output_that_would_replace_an_input_is_rejected(output_path, input_path):
    write_file("d/e/b.txt", "text")
    Path("d/link").symlink_to("../a.txt")
    with pytest.raises(UserError, match="would overwrite the input"):
        reject_overwriting_input(Path(output_path), [Path("missing"), Path(input_path)])


def test_failed_write_keeps_the_old_file():
    write_file("b.txt", "old")
    with pytest.raises(KeyboardInterrupt), open_output(Path("b.txt")) as file:
        file.write("new")
        raise KeyboardInterrupt
    assert {path.name for path in Path().iterdir()} == {"a.txt", "b.txt"}
    assert Path("b.txt").read_text() == "old"


def test_directory_of_a_killed_process_is_removed_and_a_live_one_is_kept(workdir):
    script = f"""
import os, pathlib
from mln_srl.runtime.atomic_write import create_temporary_directory
with create_temporary_directory(pathlib.Path({str(workdir)!r})):
    os._exit(0)
"""
    with create_temporary_directory(workdir) as live:
        for _ in range(2):
            subprocess.run([sys.executable, "-c", script], check=True)
        assert live.is_dir()
        assert len(list(workdir.glob(".mlnsrl-*"))) == 2
