import io

import pytest
from sentences import summarize_frames

from mln_srl.document import Argument, Frame, Sentence, Span
from mln_srl.errors import UserError
from mln_srl.formats import brat

TEXT = "Hola.\r\nAna vendió su\r\ncoche rojo.\r\n"
SPANS = "T1\tSell 11 17\tvendió\nT2\tPerson 7 10\tAna\nT3\tThing 18 20;22 27\tsu coche\n"


def read_annotations(annotations):
    return brat.read_brat(TEXT, annotations.splitlines(keepends=True), "f.ann")


def test_written_files_follow_the_specification_and_read_back():
    arguments = [Argument("arg0", Span(10, 13)), Argument("argM", Span(22, 26)), Argument("argM", Span(27, 29))]
    frame = Frame(Span(17, 21), "venir", None, arguments, negated=True, pos="VERB")
    sentences = [Sentence("s", 0, "Hola."), Sentence("s", 10, "Ana\nno vino ayer ya", [frame])]
    files = io.StringIO(), io.StringIO()
    brat.write_files(map(brat.create_writer(None).render, sentences), files)
    text, annotations = (file.getvalue() for file in files)
    assert text == "Hola.\nAna no vino ayer ya\n"
    assert annotations.splitlines() == [
        "T1\tPredicate 13 17\tvino",
        "T2\tArgument 6 9\tAna",
        "T3\tArgument 18 22\tayer",
        "T4\tArgument 23 25\tya",
        "E1\tPredicate:T1 arg0_:T2 argM:T3 argM2:T4",
        "A1\tNegated E1",
        "#1\tAnnotatorNotes E1\tlemma=venir; pos=VERB; source=s 17-21",
    ]
    restored = brat.read_brat(text, annotations.splitlines(), "f.ann")
    roles = [("arg0", "Ana"), ("argM", "ayer"), ("argM", "ya")]
    assert summarize_frames(restored) == [("Ana no vino ayer ya", "vino", None, roles)]
    (frame,) = restored[1].frames
    assert (frame.lemma, frame.pos, frame.negated, frame.arguments[0].line) == ("venir", "VERB", True, 5)


@pytest.mark.parametrize(
    "links",
    [
        "E1\tSell:T1 ARG1:T3 ARG0:T2 \n*\tEquiv T2 T3\nN1\tReference T2 Wikipedia:1\tAna\n",
        "R1\tARG0 Arg1:T1 Arg2:T2\t\r\nR2\tARG1 Arg1:T1 Arg2:T3\r\n",
    ],
)
def test_events_and_relations_are_frames_and_join_the_lines_that_they_span(links):
    sentences = read_annotations(links + SPANS)
    assert sentences[0].text == "Hola."
    assert summarize_frames(sentences) == [
        ("Ana vendió su  coche rojo.", "vendió", "Sell", [("ARG0", "Ana"), ("ARG1", "su  coche")])
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("T4\tX 0 4\tAna", "the offsets give 'Hola', but the text is 'Ana'"),
        ("T4\tX 0 400\tHola", "the span 0 400 is not inside"),
        ("T4 X 0 4 Hola", "expected an identifier"),
        ("T4\tX 0\tHola", "expected 'type start end'"),
        ("T1\tX 0 4\tHola", "T1 is already defined on line 1"),
        ("E1\tSell:T1 ARG0:T9", "'T9' is not the identifier"),
    ],
)
def test_invalid_annotation_is_reported_with_its_line(line, message):
    with pytest.raises(UserError, match=f"^f.ann:4: {message}"):
        read_annotations(SPANS + line)
