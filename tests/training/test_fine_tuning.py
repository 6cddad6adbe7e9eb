import json

import pytest
from sentences import JSONL, SALE, TINY, parse_records

from mln_srl.errors import UserError
from mln_srl.resources.model import load_model

pytest.importorskip("torch")


def test_fine_tuning_resumes_and_stores_the_encoder_in_the_model(output, workdir, labeller, monkeypatch):
    command = "train", TINY, "--from", "es", "--encoder-epochs", 1, "-o", "tuned"

    def fail_to_save(*_):
        raise UserError("the disk is full")

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="the disk is full"):
        patch.setattr("mln_srl.cli.train.save_model", fail_to_save)
        output(*command)
    assert len(list(workdir.glob("tuned.checkpoint-*/checkpoint.pt"))) == 1
    monkeypatch.setattr("mln_srl.training.encoder.trainer._run_step", lambda *_: pytest.fail("a step was repeated"))
    output(*command)
    assert not list(workdir.glob("tuned.checkpoint-*"))
    model = load_model(workdir / "tuned")
    identifier = json.loads((model.encoder / "encoder.json").read_bytes())["identifier"]
    assert model.metadata.parser == f"encoder-{identifier}" != labeller.parser.name
    (sentence,) = parse_records(output(*JSONL, "--model", "tuned", "--text", SALE))
    assert [argument["role"] for argument in sentence["frames"][0]["arguments"]] == ["arg0-agt", "arg1-pat"]
