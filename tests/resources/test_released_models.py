"""Models that release 0.1.0 wrote give the roles that they gave then."""

import tarfile

import pytest
from sentences import parse_records


def list_roles(lines):
    return {
        (frame["predicate"]["start"], frame["frame"], argument["role"], argument["start"], argument["end"])
        for sentence in parse_records(lines)
        for frame in sentence["frames"]
        for argument in frame["arguments"]
    }


@pytest.mark.parametrize("model", ["es-mln", "es-timbl", "it-adapted"])
def test_released_model_with_released_rules_reproduces_its_output(shared, output, workdir, model):
    if model == "es-timbl":
        pytest.importorskip("timblapi")
    with tarfile.open(shared / "released/0.1.0.tar.xz") as archive:
        archive.extractall(workdir, filter="data")
    code = model[:2]
    actual = output("run", f"{code}.txt", "--lang", code, "--model", model, "--rules-dir", "rules", "--format", "jsonl")
    assert list_roles(actual) == list_roles((workdir / f"{model}.jsonl").read_text(encoding="utf-8"))
