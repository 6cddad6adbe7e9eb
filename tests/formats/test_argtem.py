import gzip

import pytest

from mln_srl.formats.conllu import read_conllu


def summarize_frames(sentence):
    return {
        sentence.slice(frame.predicate): {sentence.slice(argument.span): argument.role for argument in frame.arguments}
        for frame in sentence.frames
    }


def parse_tokens(tokens):
    """Each token is form/UPOS/head/relation, then optionally /role. A lemma follows its form after `=`."""
    lines = []
    for number, token in enumerate(tokens.split(), 1):
        word, pos, head, relation, *role = token.split("/")
        form, _, lemma = word.partition("=")
        misc = f"ArgTem={role[0]}" if role else "_"
        lines.append("\t".join([str(number), form, lemma or form, pos, "_", "_", head, relation, "_", misc]))
    (sentence,) = read_conllu(lines, "a.conllu")
    return sentence


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        pytest.param(
            "El/DET/2/det pont/NOUN/5/nsubj/arg1:tem és/AUX/5/cop molt/ADV/5/advmod estret/ADJ/0/root/arg2:atr",
            {"és": {"El pont": "arg1-tem", "molt estret": "arg2-atr"}},
            id="copula",
        ),
        pytest.param(
            "Ana/PROPN/2/nsubj/arg0:agt sigue/VERB/0/root cantando/VERB/2/xcomp",
            {"cantando": {"Ana": "arg0-agt"}},
            id="periphrasis",
        ),
        pytest.param(
            "Teme/VERB/0/root que/SCONJ/4/mark Ana/PROPN/4/nsubj/arg0:agt siga/VERB/1/ccomp "
            "cantando/VERB/4/xcomp/arg1:pat",
            {"Teme": {"que Ana siga cantando": "arg1-pat"}, "cantando": {"Ana": "arg0-agt"}},
            id="periphrasis_with_role_of_clause",
        ),
        pytest.param(
            "Anunció/VERB/0/root su/DET/3/det/arg0:agt compra/NOUN/1/obj/arg1:pat",
            {"Anunció": {"su compra": "arg1-pat"}},
            id="role_of_noun",
        ),
        pytest.param(
            "Es/AUX/3/cop la/DET/3/det compra/NOUN/0/root/arg2:atr de/ADP/5/case pan/NOUN/3/nmod/arg1:pat",
            {"Es": {"la compra de pan": "arg2-atr"}},
            id="role_of_noun_in_attribute",
        ),
        pytest.param(
            "Nació/VERB/0/root hace=hacer/VERB/1/advcl/argM:tmp años/NOUN/2/obj",
            {"Nació": {"hace años": "argM-tmp"}},
            id="temporal_hacer",
        ),
        pytest.param(
            "Obras/NOUN/2/nsubj/arg1:pat,arg1:tem caen/VERB/0/root", {"caen": {"Obras": "arg1-tem"}}, id="two_roles"
        ),
    ],
)
def test_roles_attach_to_predicates(tokens, expected):
    assert summarize_frames(parse_tokens(tokens)) == expected


def test_role_under_copula_without_frame_is_read(shared):
    with gzip.open(shared / "corpora/ud/ca_ancora-ud-train.conllu.gz", "rt", encoding="utf-8") as file:
        block = next(block for block in file.read().split("\n\n") if "CESS-CAT-AAP-19990601-100-s8\n" in block)
    (sentence,) = read_conllu(block.splitlines(), "ca")
    assert any(frame.arguments for frame in sentence.frames)
