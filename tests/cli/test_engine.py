import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from mln_srl.cli import main

COMPLETE_GRAPH = "p(n)\n0.01 p(x) <=> p(y)"


@pytest.fixture
def infer_arguments(workdir):
    Path("graph.mln").write_text(COMPLETE_GRAPH)
    Path("graph.db").write_text("n = {1, ..., 30}")
    return ["infer", "graph.mln", "graph.db"]


def test_sampled_marginals_have_standard_errors(output, infer_arguments):
    comment, line = output(*infer_arguments, "--query", "p(7)").splitlines()
    probability, atom, sign, error = line.split()
    assert comment == f"// Some probabilities are sampled, with seed 0. The largest standard error is {error}."
    assert (atom, sign) == ("p(7)", "±")
    assert float(probability) == pytest.approx(0.5, abs=0.02)


def test_time_limit_fails_without_printing_marginals(capsys, infer_arguments):
    with pytest.raises(SystemExit, match="The time limit came before the marginals"):
        main([*infer_arguments, "--query", "p", "--tolerance", "1e-9", "--time-limit", "0.1"])
    assert capsys.readouterr().out == ""


def test_map_with_a_query_file_and_a_time_limit(output, infer_arguments):
    Path("graph.db").write_text("n = {1, ..., 30}\np(1)")
    Path("query.db").write_text("p(2)\np(3)\n")
    printed = output(*infer_arguments, "--query-file", "query.db", "--map", "--time-limit", "600")
    assert printed == "// Proven optimal: score 0.0000.\np(2)\np(3)\n"


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_progress_is_shown_on_a_terminal_and_interrupt_exits(infer_arguments):
    controller, terminal = os.openpty()
    command = [sys.executable, "-m", "mln_srl", *infer_arguments, "--query", "p", "--tolerance", "1e-9"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        while b"Sampling 30 variables" not in shown:
            shown += os.read(controller, 4096)
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=30) == 130
        assert process.stdout.read() == b""
    os.close(controller)
