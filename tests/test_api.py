"""The Python API."""

import io

import pytest
from sentences import SALE, write_file

import mln_srl

ROLES = [("arg0-agt", "Ana"), ("arg1-pat", "su coche")]


@pytest.fixture(scope="module")
def srl():
    return mln_srl.load("es")


def test_string_many_strings_and_a_stream(srl):
    (sentence,) = srl(SALE)
    assert isinstance(sentence, mln_srl.Sentence)
    assert [(item.role, item.span.text) for item in sentence.frames[0].arguments] == ROLES
    assert [len(result) for result in srl.pipe(iter(["", f"{SALE}\n\n{SALE}", SALE]))] == [0, 2, 1]
    assert [item.start for item in srl.stream(io.StringIO(f"{SALE}\n\n{SALE}"))] == [0, 22]


def test_options_and_errors(tmp_path):
    rule = write_file(tmp_path / "mine.mln", '20 dep(p, a, OBJ) => assign(p, a, "argL")')
    assert mln_srl.load("es", rules=str(rule))(SALE)[0].frames[0].arguments[1].role == "argL"
    with pytest.raises(mln_srl.UserError, match="no language 'xx'"):
        mln_srl.load("xx")


def test_result_draws_itself_and_is_a_graph(srl):
    result = srl(SALE)
    assert "arg1-pat patient" in result._repr_html_()
    assert "su coche<small>arg1-pat" in result[0]._repr_html_()
    graph = result.graph()
    edges = [(graph.nodes[p]["lemma"], role, graph.nodes[a]["text"]) for p, a, role in graph.edges(data="role")]
    assert edges == [("vender", "arg0-agt", "Ana"), ("vender", "arg1-pat", "coche")]
