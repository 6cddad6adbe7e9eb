import subprocess
import sys

import pytest
import spacy
from sentences import SALE
from spacy.tokens import Doc, DocBin

from mln_srl import UserError
from mln_srl.spacy_component import load_pipeline

ROLES = [("arg0-agt", "Ana"), ("arg1-pat", "su coche")]


@pytest.fixture(scope="module")
def nlp():
    return load_pipeline("es")


def list_roles(doc):
    assert [frame["predicate"]["lemma"] for frame in doc._.frames] == ["vender"]
    return [(span.label_, span.text) for span in doc.spans["roles"]]


def test_component_survives_docbin_disk_and_processes(nlp, tmp_path):
    assert list_roles(nlp(SALE)) == ROLES
    assert nlp("")._.frames == []
    (stored,) = DocBin().from_bytes(DocBin(docs=[nlp(SALE)]).to_bytes()).get_docs(nlp.vocab)
    assert list_roles(stored) == ROLES
    assert list(map(list_roles, nlp.pipe([SALE] * 4, n_process=2, batch_size=1))) == [ROLES] * 4
    nlp.to_disk(tmp_path)
    assert list_roles(spacy.load(tmp_path)(SALE)) == ROLES


@pytest.mark.parametrize("preset", ["accurate", "fast"])
def test_component_supplies_the_parse_on_a_blank_pipeline(preset):
    blank = spacy.blank("es")
    blank.add_pipe("mlnsrl", config={"preset": preset})
    doc = blank(SALE)
    assert list_roles(doc) == ROLES
    assert [(token.dep_, token.head.text) for token in doc[:2]] == [("nsubj", "vendió"), ("ROOT", "vendió")]


def test_component_rejects_a_parse_without_tags():
    blank = spacy.blank("es")
    blank.add_pipe("mlnsrl")
    with pytest.raises(UserError, match="needs a parse with tags"):
        blank(Doc(blank.vocab, ["Ana", "duerme"], heads=[1, 1], deps=["nsubj", "ROOT"]))


def test_import_does_not_register_the_frames_extension():
    script = "import mln_srl.spacy_component, spacy; assert not spacy.tokens.Doc.has_extension('frames')"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_component_keeps_another_librarys_frames_extension(nlp, monkeypatch):
    monkeypatch.setitem(spacy.tokens.underscore.Underscore.doc_extensions, "frames", None)
    Doc.set_extension("frames", default="other", force=True)
    with pytest.warns(UserWarning, match="mlnsrl_frames"):
        spacy.blank("es").add_pipe("mlnsrl")
    doc = nlp(SALE)
    assert doc._.frames == "other"
    assert doc._.mlnsrl_frames[0]["predicate"]["lemma"] == "vender"
