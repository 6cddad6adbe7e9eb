import pytest
from sentences import build_parse

from mln_srl.errors import SourceError
from mln_srl.resources.paths import GRAMMARS
from mln_srl.spans.grammar import read_grammar
from mln_srl.spans.phrases import Grammar, Phrase, Phrases

TAGS = ["ADJ", "ADP", "ADV", "AUX", "DET", "NOUN", "NUM", "PRON", "PROPN", "PUNCT", "SYM", "VERB"]
COPULA = (
    "El/DET/det/1 puente/NOUN/nsubj/5 no/ADV/advmod/5 es/AUX/cop/5 muy/ADV/advmod/5 estrecho/ADJ/ROOT/5 ./PUNCT/punct/5"
)
MISATTACHED = "Vio/VERB/ROOT/0 los/DET/det/2 barcos/NOUN/obj/0 desde/ADP/case/4 casa/NOUN/nmod/2"
BRACKETS = (
    "Vino/VERB/ROOT/0 ,/PUNCT/punct/2 Ana/PROPN/nsubj/0 "
    "(/PUNCT/punct/4 UE/PROPN/appos/2 )/PUNCT/punct/4 ,/PUNCT/punct/2"
)
RELATIVE = "La/DET/det/1 casa/NOUN/ROOT/1 azul/ADJ/amod/1 que/PRON/obj/4 compré/VERB/acl/1"


def load_grammar(tmp_path, text):
    (tmp_path / "g").write_text(text, encoding="utf-8")
    return Grammar(read_grammar(tmp_path / "g", TAGS))


@pytest.mark.parametrize(
    ("description", "predicate", "heads", "expected"),
    [
        (COPULA, 3, [1, 5], ["el puente", "muy estrecho"]),
        (MISATTACHED, 0, [2], ["los barcos desde casa"]),
        (MISATTACHED, 0, [2, 4], ["los barcos", "desde casa"]),
        (BRACKETS, 0, [2], ["ana ( ue )"]),
        (RELATIVE, 4, [1, 3], ["la casa azul", "que"]),
    ],
)
def test_spanish_spans(description, predicate, heads, expected):
    parse = build_parse(description)
    spans = Phrases(Grammar(read_grammar(GRAMMARS / "es.grammar", TAGS)), parse).find_argument_extents(
        predicate, None, tuple(heads)
    )
    assert [" ".join(parse.form[left : right + 1]) for left, right in spans] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("NP: det [NOUN] amod", [("NP", 1, 0, 2)]),
        ("NP: [NOUN] acl", [("NP", 1, 1, 1)]),
        ("VP: * [VERB] *", []),
        ('A: * [*] * -*/VERB\nB: det"otro" [*] *', [("A", 1, 0, 2), ("B", 1, 1, 4)]),
        ("@after = amod // a comment\n    acl\nA: [*] @after\nB: [*] * -@after", [("A", 1, 1, 4), ("B", 1, 1, 1)]),
    ],
)
def test_rules_yield_label_head_left_right(tmp_path, text, expected):
    assert list(Phrases(load_grammar(tmp_path, text), build_parse(RELATIVE)).match_rules(1)) == [
        Phrase(*item) for item in expected
    ]


def test_all_errors_are_reported_at_once(tmp_path):
    with pytest.raises(SourceError) as caught:
        load_grammar(tmp_path, "A: amdo [NOUN]\nB: [conj/VERV]\nC: @none [*]\nD: det NOUN")
    first, second, third, fourth = map(str, caught.value.diagnostics)
    assert "g:1:4: amdo is neither a relation nor a tag; did you mean amod?" in first
    assert "did you mean VERB?" in second
    assert "@none is not defined" in third
    assert "'['" in fourth
