"""Labelled sentences as the page shows and edits them. Phrases are ranges of a sentence's tokens."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from mln_srl.document import Argument, Extra, Frame, Sentence, Span
from mln_srl.errors import UserError
from mln_srl.pipeline.labeller import Labeller
from mln_srl.pipeline.stages import Analysis
from mln_srl.syntax.parse import Parse


@dataclass(frozen=True)
class TokenView:
    """A token, with offsets into its sentence and the index of its head."""

    start: int
    end: int
    head: int
    lemma: str
    pos: str


@dataclass(frozen=True)
class PhraseView:
    """The tokens from `first` to `last`, inclusive. `kind` is empty for an argument, and names an extra."""

    role: str | None
    first: int
    last: int
    head: int
    confidence: float | None = None
    decided_by: str = ""
    kind: str = ""


@dataclass(frozen=True)
class FrameView:
    """The frame of the token `predicate`. `candidates` are the heads that the labeller considered."""

    predicate: int
    name: str | None
    arguments: list[PhraseView]
    pos: str | None = None
    negated: bool = False
    modality: str | None = None
    tense: str | None = None
    extras: list[PhraseView] = field(default_factory=list)
    candidates: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class SentenceView:
    """A sentence with its tokens and frames."""

    text: str
    tokens: list[TokenView]
    frames: list[FrameView]


def build_views(analysis: Analysis) -> list[SentenceView]:
    """Return a view of each sentence of `analysis`, on which every stage has run."""
    parse = analysis.parse
    candidates = defaultdict(list)
    for sentence, predicate, head in analysis.facts.tables["candidate"].rows.tolist():
        candidates[predicate].append(head - int(parse.bounds[sentence]))
    sentences = [parse.build_sentence(index, True) for index in range(len(parse.paragraph))]
    views = [SentenceView(sentence.text, _build_token_views(sentence), []) for sentence in sentences]
    for token, frame in analysis.frames.items():
        index = int(parse.sentence[token])
        view = views[index]
        view.frames.append(build_frame_view(frame, view.tokens, sentences[index].start, candidates[token]))
    return views


def build_frame_view(frame: Frame, tokens: Sequence[TokenView], offset: int, candidates: list[int]) -> FrameView:
    """Return the view of `frame`, with `candidates`, in the sentence of `tokens` that starts at `offset`."""

    def find_first_token(span: Span) -> int:
        return min(bisect_right(tokens, span.start - offset, key=lambda token: token.end), len(tokens) - 1)

    def build_phrase_view(phrase: Argument | Extra) -> PhraseView:
        first = find_first_token(phrase.span)
        last = max(first, bisect_left(tokens, phrase.span.end - offset, key=lambda token: token.start) - 1)
        head = find_first_token(phrase.head or phrase.span)
        if isinstance(phrase, Extra):
            return PhraseView(phrase.role, first, last, head, kind=phrase.kind)
        confidence = phrase.confidence if phrase.decided_by else None
        return PhraseView(phrase.role, first, last, head, confidence, phrase.decided_by)

    return FrameView(
        find_first_token(frame.predicate),
        frame.name,
        list(map(build_phrase_view, frame.arguments)),
        frame.pos,
        frame.negated,
        frame.modality,
        frame.tense,
        list(map(build_phrase_view, frame.extras)),
        candidates,
    )


def build_gold_sentence(parse: Parse, frames: Sequence[FrameView], labeller: Labeller) -> Sentence:
    """Return the only sentence of `parse` with the edited `frames`, and with offsets from its own start.

    Raises `UserError` if a token is out of range, or a role or frame is unknown to `labeller`.
    """
    sentence = parse.build_sentence(0, True)
    tokens = _build_token_views(sentence)

    def build_span(first: int, last: int) -> Span:
        if not 0 <= first <= last < len(tokens):
            raise UserError(f"The tokens {first} to {last} are not in this sentence of {len(tokens)} tokens.")
        return Span(tokens[first].start, tokens[last].end)

    def build_argument(view: PhraseView) -> Argument:
        if view.role is None or view.role not in labeller.loader.roles[1:]:
            raise UserError(f"{view.role!r} is not a known role.")
        return Argument(view.role, build_span(view.first, view.last), build_span(view.head, view.head))

    def build_frame(view: FrameView) -> Frame:
        if view.name is not None and view.name not in labeller.loader.frames[1:]:
            raise UserError(f"{view.name!r} is not a known frame.")
        predicate = build_span(view.predicate, view.predicate)
        arguments = [build_argument(argument) for argument in sorted(view.arguments, key=lambda item: item.first)]
        lemma = tokens[view.predicate].lemma
        return Frame(predicate, lemma, view.name, arguments, [], view.negated, view.pos, view.modality)

    gold_frames = [build_frame(view) for view in sorted(frames, key=lambda view: view.predicate)]
    return Sentence(sentence.source, 0, sentence.text, gold_frames)


def _build_token_views(sentence: Sentence) -> list[TokenView]:
    offset = sentence.start
    return [
        TokenView(word.start - offset, word.end - offset, word.head, word.lemma, word.pos) for word in sentence.words
    ]
