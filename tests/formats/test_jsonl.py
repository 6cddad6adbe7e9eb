import json

import pytest

from mln_srl.document import Span
from mln_srl.errors import UserError
from mln_srl.formats.jsonl import read_jsonl

TEXT = "El hijo del panadero dio el pan y el vino."


def format_line(**argument):
    frame = {"predicate": {"text": "dio"}, "frame": "A32", "arguments": [{"role": "arg1-pat", **argument}]}
    return json.dumps({"text": TEXT, "frames": [frame]})


@pytest.mark.parametrize(
    ("argument", "span", "head"),
    [
        ({"text": "pan"}, Span(28, 31), None),
        ({"text": "el vino", "head": {"text": "el"}}, Span(34, 41), Span(34, 36)),
        ({"text": "el", "start": 25, "end": 27}, Span(25, 27), None),
        ({"head": {"text": "hijo"}}, Span(3, 7), Span(3, 7)),
    ],
)
def test_span_may_be_given_by_unambiguous_text(argument, span, head):
    (sentence,) = read_jsonl([format_line(**argument)], "f")
    (frame,) = sentence.frames
    assert (frame.predicate, frame.arguments[0].span, frame.arguments[0].head) == (Span(21, 24), span, head)


def test_every_invalid_span_is_reported_with_its_line():
    arguments = [{"text": "el"}, {"text": "pan"}, {"text": "agua"}, {"text": "pan", "start": 0, "end": 2}]
    with pytest.raises(UserError) as error:
        list(read_jsonl([format_line(**argument) for argument in arguments], "f"))
    assert str(error.value).splitlines() == [
        "f:1: the text 'el' occurs 2 times. Give start and end, one of: 25-27, 34-36.",
        f"f:3: the text 'agua' does not occur in {TEXT!r}.",
        "f:4: the span 0-2 is 'El', but its text is 'pan'. Correct one, or remove start and end.",
    ]
