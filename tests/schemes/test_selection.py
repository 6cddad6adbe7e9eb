"""Selecting a role scheme: by option, by model, and in a rules directory."""

import json
import tarfile

import pytest
import spacy
from sentences import parse_records, write_file

import mln_srl
from mln_srl.errors import UserError
from mln_srl.resources.language import load_language
from mln_srl.resources.paths import RULES

TEXT = "Il tecnico ha riparato ieri la caldaia."
ROLES = ["arg0-agt", "argM-tmp", "arg1-pat"]


def list_roles(frame):
    return [argument["role"] for argument in frame["arguments"]]


@pytest.fixture(scope="module")
def ancora():
    return mln_srl.load("it", scheme="ancora")


def test_each_scheme_reads_its_own_rule_files():
    framenet = load_language("it")
    ancora = load_language("it", scheme="ancora")
    assert (framenet.scheme, ancora.scheme) == ("framenet", "ancora")
    assert framenet.find_rule_files("corrections.mln") == [RULES / "it/corrections.mln"]
    assert ancora.find_rule_files("corrections.mln") == [RULES / "corrections.mln", RULES / "it/ancora/corrections.mln"]
    assert ancora.find_rule_files("assign.mln") == [RULES / "assign.mln"]
    assert ancora.find_rule_files("events.mln") == framenet.find_rule_files("events.mln")
    assert not ancora.elements


@pytest.mark.parametrize(
    ("text", "lemma", "expected"),
    [
        ("Il medico ha prescritto un farmaco al paziente.", "prescrivere", ["arg0", "arg1", "arg2"]),
        ("La legge è stata approvata dal Senato.", "approvare", ["arg1", "arg0"]),
        ("Il servizio era lentissimo.", "essere", ["arg1", "arg2"]),
        ("Il cuoco affetta le cipolle.", "affettare", ["arg0", "arg1"]),
    ],
)
def test_every_italian_verb_gets_ancora_roles(ancora, text, lemma, expected):
    (sentence,) = ancora(text)
    (frame,) = (frame for frame in sentence.frames if frame.lemma == lemma)
    assert [argument.role[:4] for argument in frame.arguments] == expected


def test_model_knows_its_scheme(output):
    model = load_language("it").data_directory / "ancora/encoder-model"
    command = ("run", "--lang", "it", "--format", "jsonl", "--text", TEXT, "--model", model)
    (record,) = parse_records(output(*command))
    assert list_roles(record["frames"][0]) == ROLES
    with pytest.raises(SystemExit, match="has the scheme ancora, not framenet"):
        output(*command, "--scheme", "framenet")


def test_component_takes_a_scheme():
    nlp = spacy.blank("it")
    nlp.add_pipe("mlnsrl", config={"scheme": "ancora"})
    assert list_roles(nlp(TEXT)._.mlnsrl_frames[0]) == ROLES


def test_adapted_model_keeps_the_scheme_of_its_base(output):
    lines = []
    for noun in ("la caldaia", "il tetto", "la porta", "il motore", "le scarpe"):
        arguments = [{"role": "arg0-agt", "text": "Luca"}, {"role": "arg1-pat", "text": noun}]
        frame = {"predicate": {"text": "ripara", "lemma": "riparare"}, "frame": "A21", "arguments": arguments}
        lines.append(json.dumps({"text": f"Luca ripara {noun}.", "frames": [frame]}))
    output("train", write_file("train.jsonl", "\n".join(lines)), "--from", "it", "--scheme", "ancora", "-o", "mine")
    (record,) = parse_records(output("run", "--lang", "it", "--format", "jsonl", "--text", TEXT, "--model", "mine"))
    assert list_roles(record["frames"][0]) == ROLES


def test_rules_directory_of_first_release_has_both_schemes(shared, tmp_path):
    with tarfile.open(shared / "released/0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, [item for item in archive if item.name.startswith("./rules")], filter="data")
    (sentence,) = mln_srl.load("it", scheme="ancora", rules_dir=tmp_path / "rules")(TEXT)
    assert [argument.role for argument in sentence.frames[0].arguments] == ROLES


@pytest.mark.parametrize(
    ("language", "options", "message"),
    [
        ("es", {"scheme": "framenet"}, "Spanish has no scheme 'framenet'. Its schemes are: ancora"),
        ("it", {"scheme": "propbank"}, "Its schemes are: framenet, ancora"),
        ("it", {"scheme": "ancora", "preset": "fast"}, "no model for the preset fast in the scheme ancora"),
        ("it", {"scheme": "ancora", "precision": 80}, "too unlike real text"),
    ],
)
def test_combination_without_a_model_is_refused(language, options, message):
    with pytest.raises(UserError, match=message):
        mln_srl.load(language, **options)
