"""Edits the text of an annotated sentence and keeps its spans aligned."""

import re
from collections.abc import Callable

from mln_srl.document import Sentence, Span

Replacement = str | Callable[[re.Match[str]], str]


def replace_range(sentence: Sentence, start: int, end: int, replacement: str) -> None:
    """Replace `sentence.text[start:end]`. A span with an edge inside the range grows to include `replacement`."""
    shift = len(replacement) - (end - start)
    sentence.text = sentence.text[:start] + replacement + sentence.text[end:]

    def move_span(span: Span) -> Span:
        return Span(
            span.start + shift if span.start >= end else min(span.start, start),
            span.end if span.end <= start else max(span.end, end) + shift,
        )

    for frame in sentence.frames:
        frame.predicate = move_span(frame.predicate)
        for argument in frame.arguments:
            argument.span = move_span(argument.span)


def replace_matches(sentence: Sentence, pattern: re.Pattern[str], replacement: Replacement) -> None:
    """Apply `replace_range` to each match of `pattern`. `replacement` is a template or a function, as in `re.sub`."""
    for match in reversed(list(pattern.finditer(sentence.text))):
        new_text = match.expand(replacement) if isinstance(replacement, str) else replacement(match)
        if new_text != match[0]:
            replace_range(sentence, match.start(), match.end(), new_text)


def trim_spans(sentence: Sentence) -> None:
    """Strip spaces from the edges of each span, and delete the frames and arguments that are then empty."""

    def trim_span(span: Span) -> Span:
        text = sentence.slice(span)
        start = span.end - len(text.lstrip())
        return Span(start, start + len(text.strip()))

    for frame in sentence.frames:
        frame.predicate = trim_span(frame.predicate)
        for argument in frame.arguments:
            argument.span = trim_span(argument.span)
        frame.arguments = [argument for argument in frame.arguments if argument.span.start < argument.span.end]
    sentence.frames = [frame for frame in sentence.frames if frame.predicate.start < frame.predicate.end]
