import gzip
from dataclasses import replace

import conllu
import pytest
from sentences import RUN, write_file

from mln_srl.formats.conllu import format_conllu, read_conllu, read_trees

TREE = """# sent_id = s1
# text = Ana salió del cine.
1 Ana Ana PROPN np _ 2 nsubj 2:nsubj Entity=e1
2 salió salir VERB vm VerbForm=Fin 0 root 0:root _
2.1 _ _ PRON _ _ _ _ 2:obl _
3-4 del _ _ _ _ _ _ _ _
3 de de ADP sp _ 5 case 5:case _
4 el el DET da _ 5 det 5:det _
5 cine cine NOUN nc _ 2 obl 2:obl SpaceAfter=No
6 . . PUNCT fp _ 2 punct 2:punct _
"""


def test_multiword_token_keeps_its_forms_and_range():
    (sentence,) = read_conllu(TREE.splitlines(), "f")
    assert sentence.text == "Ana salió del cine."
    (parsed,) = conllu.parse(format_conllu(sentence))
    assert [(token["id"], token["form"]) for token in parsed[2:5]] == [((3, "-", 4), "del"), (3, "de"), (4, "el")]


def test_rules_see_the_preposition_of_a_multiword_token(output):
    rule = write_file("r.mln", '30 prep(a, "de") ^ candidate(p, a) => assign(p, a, "argL")')
    (sentence,) = conllu.parse(output(*RUN, write_file("b.conllu", TREE), "--rules", rule, "--format", "conllu"))
    assert sentence.filter(form="cine")[0]["misc"] == {"ArgTem": "argL", "SpaceAfter": "No"}


def test_labelling_changes_only_misc(output):
    lines = output(*RUN, write_file("b.conllu", TREE), "--format", "conllu").splitlines()
    assert lines.pop(2) == "# labeller = mlnsrl"
    assert [line.split()[:9] for line in lines if line] == [line.split()[:9] for line in TREE.splitlines()]
    assert lines[2].endswith("|Entity=e1")


def test_every_ud_file_survives_a_round_trip(shared):
    def describe(sentence):
        frames = [(frame.predicate, [(item.role, item.span) for item in frame.arguments]) for frame in sentence.frames]
        return sentence.text, sentence.words, sentence.multiword_tokens, frames

    paths = sorted((shared / "corpora" / "ud").glob("*.conllu.gz"))
    assert paths
    for path in paths:
        # A sample, since all of them take a minute.
        blocks = gzip.decompress(path.read_bytes()).decode().split("\n\n")[::25]
        lines = "\n\n".join(blocks).split("\n")
        for tree, annotated in zip(read_trees(lines, "f", pytest.fail), read_conllu(lines, "f"), strict=True):
            (restored,) = read_conllu(format_conllu(replace(tree, frames=annotated.frames)).split("\n"), "f")
            assert describe(restored) == describe(annotated)
