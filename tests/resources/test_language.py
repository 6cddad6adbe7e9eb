"""Languages as data: validation, older rules directories, and a language outside the repository."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest
from sentences import parse_records, write_file

from mln_srl.authoring.rules_directory import copy_rules
from mln_srl.errors import UserError
from mln_srl.resources.language import load_language
from mln_srl.syntax.download import find_parser_directory

GALICIAN = """name = "Galician"
parser = "parser"
inventory = "ancora.toml"
infinitive_endings = ["ar", "er", "ir"]
"""


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('agent_marker = ["por"]', "unknown field `agent_marker`"),
        ('enclitics = "me"', r"Expected `array`, got `str` - at `\$.enclitics`"),
        ('morphology = { nonfinite_suffix = "(" }', "`nonfinite_suffix` is not a regular expression"),
        ('irregular = [{ endings = "a", stems = "fix" }]', r"at `\$.irregular\[0\].stems`"),
    ],
)
def test_invalid_key_is_named(tmp_path, line, message):
    copy_rules(tmp_path)
    write_file(tmp_path / "gl/language.toml", GALICIAN + line)
    with pytest.raises(UserError, match=f"gl/language.toml: .*{message}"):
        load_language("gl", tmp_path)


@pytest.mark.parametrize("code", ["es", "ca", "it"])
def test_rules_directory_of_first_release_inherits_new_keys(shared, tmp_path, code):
    with tarfile.open(shared / "released/0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path, [item for item in archive if item.name.startswith("./rules")], filter="data")
    old = load_language(code, tmp_path / "rules")
    shipped = load_language(code)
    assert old.morphology.nonfinite_suffix
    for key in ("morphology", "links", "name_placeholder", "middle_dot_letters"):
        assert getattr(old, key) == getattr(shipped, key)
    assert old.role_inventory.scheme == {"es": "ancora", "ca": "ancora", "it": "framenet"}[code]
    assert bool(old.elements) == (code == "it")


def format_sale(seller, goods):
    text = f"{seller} vende {goods}."
    verb_start = len(seller) + 1
    predicate = {"start": verb_start, "end": verb_start + 5, "lemma": "vender"}
    arguments = [
        {"role": "arg0-agt", "start": 0, "end": len(seller)},
        {"role": "arg1-pat", "start": verb_start + 6, "end": len(text) - 1},
    ]
    return json.dumps({"text": text, "frames": [{"predicate": predicate, "frame": "A21", "arguments": arguments}]})


def test_fourth_language_trains_and_labels_from_a_rules_directory(output):
    output("rules", "init", "mine")
    write_file("mine/gl/language.toml", GALICIAN + 'replaces = ["corrections.mln", "features.mln"]')
    shutil.copy("mine/es.grammar", "mine/gl.grammar")
    # The Spanish pipeline parses these sentences well enough.
    Path("mine/gl/parser").symlink_to(find_parser_directory(load_language("es")))
    lines = [format_sale(name, goods) for name in ("Xoán", "María", "Antía") for goods in ("pan", "queixo", "peixe")]
    language = ("--lang", "gl", "--rules-dir", "mine")
    output("train", write_file("gl.jsonl", "\n".join(lines)), *language, "-o", "mine/gl/model")
    output("check", "mine", "--lang", "gl")
    (record,) = parse_records(output("run", *language, "--format", "jsonl", "--text", "Brais vende millo."))
    arguments = record["frames"][0]["arguments"]
    assert [(item["role"], item["text"]) for item in arguments] == [("arg0-agt", "Brais"), ("arg1-pat", "millo")]
