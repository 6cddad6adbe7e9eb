"""Paragraphs extracted from markup, and the mapping of their results back to offsets in the input."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby, repeat

from mln_srl.document import Sentence, SourceMap, Span
from mln_srl.formats.markup import BLOCK_BREAK, SOFT_BREAK, Segment
from mln_srl.formats.paragraphs import Paragraph, split_paragraphs


def build_paragraphs(segments: Iterable[Segment], source_text: str, source: str, lines: bool) -> Iterator[Paragraph]:
    """Yield the paragraphs that the `segments` of `source_text` display, each with its source map.

    `source` names the input. If `lines` is true, each line end of the input ends a paragraph.
    """
    for is_break, block in groupby(segments, lambda segment: segment.text == BLOCK_BREAK):
        if is_break:
            continue
        text, starts, ends = _join_segments(block, "\n" if lines else " ")
        for paragraph in split_paragraphs([text], source, lines):
            indices = slice(paragraph.start, paragraph.start + len(paragraph.text))
            excerpt = source_text[starts[indices.start] : ends[indices.stop - 1]]
            source_map = SourceMap(paragraph.text, starts[indices], ends[indices], excerpt)
            yield Paragraph(source, 0, paragraph.text, source_map=source_map)


def _join_segments(segments: Iterable[Segment], soft_break: str) -> tuple[str, "array[int]", "array[int]"]:
    texts: list[str] = []
    starts = array("q")
    ends = array("q")
    for start, end, text in segments:
        text = soft_break if text == SOFT_BREAK else text
        if not text or (text == " " and (not texts or texts[-1][-1] in " \n")):
            continue
        texts.append(text)
        is_verbatim = len(text) == end - start
        starts.extend(range(start, end) if is_verbatim else repeat(start, len(text)))
        ends.extend(range(start + 1, end + 1) if is_verbatim else repeat(end, len(text)))
    return "".join(texts), starts, ends


def relocate_sentence(sentence: Sentence, source_map: SourceMap) -> Sentence:
    """Return `sentence`, which was labelled in `source_map.plain_text`, with offsets and texts of the input."""
    starts = source_map.starts
    ends = source_map.ends

    def relocate(span: Span) -> Span:
        start = starts[span.start]
        end = ends[span.end - 1]
        return Span(start, end, source_map.source_text[start - starts[0] : end - starts[0]])

    frames = [
        replace(
            frame,
            predicate=relocate(frame.predicate),
            arguments=[
                replace(argument, span=relocate(argument.span), head=argument.head and relocate(argument.head))
                for argument in frame.arguments
            ],
            extras=[replace(extra, span=relocate(extra.span), head=relocate(extra.head)) for extra in frame.extras],
        )
        for frame in sentence.frames
    ]
    words = [word._replace(start=starts[word.start], end=ends[word.end - 1]) for word in sentence.words]
    whole = relocate(sentence.span)
    return replace(sentence, start=whole.start, text=whole.text, frames=frames, words=words, source_map=source_map)
