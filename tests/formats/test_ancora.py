import gzip
import json
from xml.etree import ElementTree

from mln_srl.corpus.reader import read_corpus
from mln_srl.formats.ancora import read_ancora

PERIPHRASIS = """
  <sn arg="arg0" tem="agt" elliptic="yes"/>
  <grup.verb><v wd="Va" lem="ir"/><s wd="a"/>
    <infinitiu><v wd="llevar_a_cabo" lem="llevar_a_cabo" lss="A21.x"/></infinitiu>
  </grup.verb>
  <sn arg="arg1" tem="pat"><f wd='"'/><d wd="el"/><n wd="plan"/><sp arg="arg0" tem="agt"><s wd="de"/><n wd="Ana"/></sp>
  <f wd='"'/></sn><sadv arg="argL"><f wd=","/><r wd="ya"/></sadv><f wd="."/>"""
DEVERBAL_NOUN = """
  <sn arg="arg1" tem="tem"><spec arg="arg0" tem="agt"><d wd="Su"/></spec>
    <grup.nom><n wd="compra" lem="compra" origin="deverbal"/>
      <sp arg="arg1" tem="pat"><prep><s wd="de"/></prep><n wd="pan"/></sp></grup.nom></sn>
  <grup.verb><v wd="acabó" lem="acabar" lss="B21.x"/></grup.verb>"""


def parse_sentence(content, syntax=False):
    (sentence,) = read_ancora(ElementTree.fromstring(f"<article><sentence>{content}</sentence></article>"), "a", syntax)
    return sentence


def summarize_frames(sentence):
    return [
        (
            sentence.slice(frame.predicate),
            frame.pos,
            frame.name,
            [(a.role, sentence.slice(a.span)) for a in frame.arguments],
        )
        for frame in sentence.frames
    ]


def test_arguments_exclude_dropped_subjects_and_edge_punctuation():
    sentence = parse_sentence(PERIPHRASIS)
    assert sentence.text == 'Va a llevar a cabo "el plan de Ana", ya.'
    assert summarize_frames(sentence) == [
        ("llevar a cabo", None, "A21", [("arg1-pat", "el plan de Ana"), ("argL", "ya")])
    ]


def test_deverbal_noun_takes_possessive_and_complements():
    assert summarize_frames(parse_sentence(DEVERBAL_NOUN)) == [
        ("compra", "NOUN", None, [("arg0-agt", "Su"), ("arg1-pat", "de pan")]),
        ("acabó", None, "B21", [("arg1-tem", "Su compra de pan")]),
    ]


def test_noun_with_incorporated_role_is_not_a_predicate():
    sentence = parse_sentence(DEVERBAL_NOUN.replace('origin="deverbal"', 'origin="deverbal" arg="arg1"'))
    assert [frame.lemma for frame in sentence.frames] == ["acabar"]


def test_dependency_heads_are_content_words():
    assert [word.head for word in parse_sentence(DEVERBAL_NOUN, syntax=True).words] == [1, 4, 3, 1, 4]


def test_dev_nouns_match_the_reference(shared):
    sentences = read_corpus([shared / "corpora/es/ancora-dev.zip"], nouns=True)
    actual = [
        (frame.lemma, [(argument.role, sentence.slice(argument.span)) for argument in frame.arguments])
        for sentence in sentences
        for frame in sentence.frames
        if frame.pos == "NOUN"
    ]
    with gzip.open(shared / "corpora/es/ancora-dev-nouns.jsonl.gz") as lines:
        expected = [
            (frame["predicate"]["lemma"], sorted(frame["arguments"], key=lambda a: a["start"]), record["text"])
            for record in map(json.loads, lines)
            for frame in record["frames"]
        ]
    assert actual == [
        (lemma, [(argument["role"], text[argument["start"] : argument["end"]]) for argument in arguments])
        for lemma, arguments, text in expected
        # The reference also has one verb that AnCora marks as deverbal.
        if lemma != "permitir"
    ]
