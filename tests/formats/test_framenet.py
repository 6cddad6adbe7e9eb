from xml.etree import ElementTree

import pytest

from mln_srl.errors import UserError
from mln_srl.formats.framenet import read_framenet

TEXT = "The rumour spread that he left , sadly"


def parse_frame(labels, lexical_unit="spread.v"):
    root = ElementTree.fromstring(
        f"""<lexUnit xmlns="http://framenet.icsi.berkeley.edu" name="{lexical_unit}" frame="Dispersal">
        <sentence><text>{TEXT}</text><annotationSet status="MANUAL"><layer name="FE">{labels}</layer>
        <layer name="FE" rank="2">{format_label("Source", "The")}</layer>
        <layer name="Target">{format_label("Target", "spread")}</layer></annotationSet></sentence></lexUnit>"""
    )
    (sentence,) = read_framenet(root, "lu.xml", False)
    return sentence.frames[0]


def format_label(name, phrase):
    return f'<label name="{name}" start="{TEXT.index(phrase)}" end="{TEXT.index(phrase) + len(phrase) - 1}"/>'


@pytest.mark.parametrize(
    ("segments", "expected"),
    [
        (["The rumour"], "The rumour"),
        (["The rumour", "that he left"], "that he left"),
        (["sadly", "The rumour"], "The rumour"),
        (["that he left", "sadly"], "that he left , sadly"),
    ],
)
def test_frame_element_is_one_argument(segments, expected):
    (argument,) = parse_frame("".join(format_label("Individuals", segment) for segment in segments)).arguments
    assert argument.role == "Individuals"
    assert TEXT[argument.span.start : argument.span.end] == expected


def test_null_instantiation_and_out_of_range_label_are_skipped():
    assert parse_frame('<label name="Time" itype="INI"/><label name="Place" start="30" end="99"/>').arguments == []


@pytest.mark.parametrize(("suffix", "expected"), [("v", "VERB"), ("n", "NOUN"), ("a", "ADJ"), ("prep", None)])
def test_pos_follows_lexical_unit(suffix, expected):
    frame = parse_frame("", f"spread.{suffix}")
    assert (frame.lemma, frame.name, frame.pos) == ("spread", "Dispersal", expected)


def test_non_numeric_offset_raises():
    with pytest.raises(UserError, match=r"lu\.xml: the label Time"):
        parse_frame('<label name="Time" start="x" end="2"/>')
