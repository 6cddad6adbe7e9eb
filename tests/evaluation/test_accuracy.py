"""The shipped models on held-out corpora. The floors lie just under the measured figures."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

import pytest
from sentences import MLNSRL, RUN

# Of the two large corpora, one sentence in this many is scored.
SAMPLE_STEP = 4


@pytest.fixture(scope="module")
def corpora(shared, tmp_path_factory):
    """By language: the samples of AnCora dev, and the Italian corpus."""
    paths = {"it": shared / "corpora/it/multiberkeley-dev.xml"}
    for code in ("es", "ca"):
        lines = gzip.decompress((shared / f"corpora/{code}/ancora-dev.jsonl.gz").read_bytes()).splitlines(True)
        paths[code] = tmp_path_factory.mktemp(code) / "sample.jsonl"
        paths[code].write_bytes(b"".join(lines[::SAMPLE_STEP]))
    return paths


@pytest.fixture
def report(corpora, output):
    return lambda code, *options: json.loads(
        output("evaluate", corpora[code], "--lang", code, "--format", "json", *options)
    )


def test_spanish_by_an_independent_scorer(shared, corpora, report):
    command = [sys.executable, shared / "tools/score.py", corpora["es"], "--"]
    theirs = json.loads(subprocess.check_output([*command, *MLNSRL, *RUN]))
    ours = report("es")
    for kind in ("head", "span", "predicates"):
        assert {name: ours[kind][name] for name in theirs[kind]} == theirs[kind]
    assert ours["frame_accuracy"] == theirs["frame_accuracy"]
    assert theirs["head"]["P"] >= 87
    assert theirs["head"]["F1"] >= 82
    assert theirs["span"]["F1"] >= 74.5
    assert theirs["frame_accuracy"] >= 88.5


@pytest.mark.parametrize("precision", [90, 95])
def test_requested_precision_is_delivered(report, precision):
    assert precision - 1 <= report("es", "--precision", precision)["head"]["P"] <= precision + 2.5


@pytest.mark.parametrize(("code", "floor"), [("es", 82), ("ca", 80)])
def test_corrections_keep_the_accuracy_on_news(report, code, floor):
    corrected, plain = (report(code, *more)["head"] for more in ((), ("--no-rules",)))
    assert corrected["F1"] >= max(floor, plain["F1"] - 0.3)
    assert corrected["P"] >= plain["P"]


@pytest.mark.parametrize("code", ["es", "ca"])
def test_corrections_help_outside_news(output, code):
    corpus = Path(__file__).parents[2] / f"benchmarks/data/other-domains-{code}-test.jsonl"
    corrected, plain = (
        json.loads(output("evaluate", corpus, "--lang", code, "--format", "json", *more))["head"]
        for more in ((), ("--no-rules",))
    )
    assert corrected["F1"] > plain["F1"] + 5


def test_spanish_with_the_fast_preset(report):
    assert report("es", "--preset", "fast")["head"]["F1"] >= 78.5


@pytest.mark.parametrize(
    ("preset", "given", "floor"), [("accurate", (), 47), ("accurate", ("--given", "spans"), 77), ("fast", (), 46)]
)
def test_italian_frames_and_elements(report, preset, given, floor):
    assert report("it", "--preset", preset, *given)["head"]["F1"] >= floor


def test_italian_precision_is_delivered_on_real_text_or_refused(report):
    assert report("it", "--preset", "fast", "--precision", 70)["head"]["P"] >= 70
    with pytest.raises(SystemExit, match="cannot promise a precision of 90"):
        report("it", "--precision", 90)
