"""Joins annotated sentences into one text, with a paragraph for each, as a user's file would reach the labeller."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from mln_srl.document import Frame, Sentence, Span
from mln_srl.formats.paragraphs import Paragraph, split_paragraphs


class GoldDocument:
    """The `sentences` of a corpus as one text."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.text = "".join(f"{sentence.text}\n\n" for sentence in sentences)
        # With offsets into the whole text.
        self.sentences: list[Sentence] = []
        start = 0
        for sentence in sentences:
            self.sentences.append(shift_sentence(sentence, start))
            start += len(sentence.text) + 2
        self.frames = [frame for sentence in self.sentences for frame in sentence.frames]
        self.starts = [sentence.start for sentence in self.sentences]

    @cached_property
    def owner(self) -> dict[int, int]:
        """For each offset inside a predicate, the index of its frame."""
        spans = enumerate(frame.predicate for frame in self.frames)
        return {offset: index for index, span in spans for offset in range(span.start, span.end)}

    @cached_property
    def argument_starts(self) -> set[int]:
        """The start offset of every argument."""
        return {argument.span.start for frame in self.frames for argument in frame.arguments}

    @cached_property
    def heads_only(self) -> bool:
        """Whether the corpus marks only the heads of arguments."""
        return any(not argument.bounded for frame in self.frames for argument in frame.arguments)

    def split_paragraphs(self) -> list[Paragraph]:
        """Return the paragraphs of the text."""
        return list(split_paragraphs([self.text], "corpus"))


def shift_sentence(sentence: Sentence, start: int) -> Sentence:
    """Return a copy of `sentence` whose offsets begin at `start`."""
    shift = start - sentence.start

    def shift_span(old: Span) -> Span:
        return Span(old.start + shift, old.end + shift)

    frames = [
        Frame(
            shift_span(frame.predicate),
            frame.lemma,
            frame.name,
            [
                replace(argument, span=shift_span(argument.span), head=argument.head and shift_span(argument.head))
                for argument in frame.arguments
            ],
            negated=frame.negated,
            pos=frame.pos,
            modality=frame.modality,
            tense=frame.tense,
        )
        for frame in sentence.frames
    ]
    words = [word._replace(start=word.start + shift, end=word.end + shift) for word in sentence.words]
    return Sentence(sentence.source, start, sentence.text, frames, words)


def rename_legacy_frames(sentences: Sequence[Sentence], renamed: Mapping[str, str]) -> Sequence[Sentence]:
    """Return `sentences` with the current names of frames and elements, which `renamed` maps the old ones to."""

    def rename_frame(old: Frame) -> Frame:
        name = old.name and renamed.get(old.name, old.name)
        arguments = [
            replace(argument, role=renamed.get(f"{name}.{argument.role}", argument.role)) for argument in old.arguments
        ]
        return replace(old, name=name, arguments=arguments)

    return (
        [replace(sentence, frames=list(map(rename_frame, sentence.frames))) for sentence in sentences]
        if renamed
        else sentences
    )
