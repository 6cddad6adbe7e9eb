"""Annotated sentences, from a corpus or from the labeller. Offsets count code points in the source."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

# The value of `Argument.decided_by` when no correction changed the first layer's role.
LEARNED = "learned"
# The value of `Frame.modality` for an event that is stated as a fact.
ASSERTED = "asserted"
# Two values of `Extra.kind`.
ANTECEDENT = "antecedent"
DROPPED_SUBJECT = "dropped subject"


@dataclass(slots=True)
class Span:
    """The characters from offset `start` up to, but excluding, offset `end`."""

    start: int
    end: int
    # Set by the labeller, and empty in a corpus.
    text: str = field(default="", compare=False)


class Token(NamedTuple):
    """A token of a parse, in the terms of Universal Dependencies. A root is its own head."""

    start: int
    end: int
    lemma: str
    pos: str
    morphology: str
    label: str
    # An index into the sentence's words.
    head: int
    # The FORM that a corpus gives, or "" if it is the text from `start` to `end`. In "del", "de" spans only "d".
    form: str = ""


class MultiwordToken(NamedTuple):
    """One written token, such as "del", that holds the words from index `first` to `last`, inclusive."""

    first: int
    last: int


@dataclass(slots=True)
class Argument:
    """A phrase that has `role` in a frame."""

    role: str
    span: Span
    # A corpus may omit these.
    head: Span | None = None
    confidence: float = 1.0
    decided_by: str = ""
    # False where a corpus marks only the head, which then stands for the span.
    bounded: bool = True
    # The line of the corpus file that gives the role, or 0 if it is unknown.
    line: int = field(default=0, compare=False, repr=False)
    # What the role means, in a few English words. Empty in a corpus.
    gloss: str = field(default="", compare=False, repr=False)
    # The role's column in the events table. Empty in a corpus.
    column: str = field(default="", compare=False, repr=False, kw_only=True)


@dataclass(slots=True)
class Extra:
    """An implicit argument: what stands for a role that no phrase of the clause has. No score counts it."""

    # "antecedent", "shared subject", "shared object", "enclitic", "dropped subject" or "other".
    kind: str
    role: str | None
    span: Span
    head: Span
    gloss: str = field(default="", compare=False, repr=False, kw_only=True)
    column: str = field(default="", compare=False, repr=False, kw_only=True)
    # Only for a dropped subject, whose span is empty and whose head is the verb that agrees with it.
    person: int | None = None
    # "singular" or "plural".
    number: str | None = None

    def describe_agreement(self) -> str:
        """Return the person and number of a dropped subject for display, such as "[3sg]"."""
        number = {"singular": "sg", "plural": "pl"}.get(self.number or "", "")
        return f"[{self.person or '?'}{number}]"


@dataclass(slots=True)
class Frame:
    """A predicate with its arguments. `name` is its verb class or FrameNet frame."""

    predicate: Span
    lemma: str
    name: str | None
    # The probability that `name` is right. None for a verb class, in a corpus, and for a model that lacks it.
    confidence: float | None = field(default=None, kw_only=True)
    gloss: str = field(default="", compare=False, repr=False, kw_only=True)
    arguments: list[Argument] = field(default_factory=list)
    extras: list[Extra] = field(default_factory=list)
    negated: bool = False
    # The Universal Dependencies tag of the predicate, or None if a corpus does not give it.
    pos: str | None = None
    # "asserted", "question", "command", "conditional" or "modal", or None if a corpus does not give it.
    modality: str | None = None
    # "past", "present" or "future", or None if the clause has no tense.
    tense: str | None = None
    # Whether a correction made the token a predicate, so that no output omits it.
    is_forced: bool = field(default=False, compare=False, repr=False, kw_only=True)
    # Whether the events table has a row for it.
    is_event: bool = field(default=True, compare=False, repr=False, kw_only=True)

    def list_phrases(self) -> list[Argument | Extra]:
        """Return the arguments, and then the extras."""
        return [*self.arguments, *self.extras]


class SourceMap(NamedTuple):
    """A paragraph without its markup, and the offsets at which each of its characters starts and ends in the source."""

    plain_text: str
    starts: Sequence[int]
    ends: Sequence[int]
    # The source from `starts[0]` to `ends[-1]`.
    source_text: str


class ConlluLines(NamedTuple):
    """A sentence as its CoNLL-U file has it."""

    comments: list[str]
    rows: list[list[str]]


@dataclass(slots=True)
class Sentence:
    """The sentence `text`, at offset `start` of the input that `source` names."""

    source: str
    start: int
    text: str
    frames: list[Frame] = field(default_factory=list)
    # Empty unless the syntax was asked for.
    words: list[Token] = field(default_factory=list)
    # The other fields of the record that the text came from.
    fields: Mapping[str, Any] | None = None
    multiword_tokens: list[MultiwordToken] = field(default_factory=list)
    # Set if the input is markup, which `text` then includes.
    source_map: SourceMap | None = field(default=None, repr=False)
    # Set if the input is CoNLL-U, so that CoNLL-U output loses none of it.
    conllu_lines: ConlluLines | None = field(default=None, repr=False)

    def _repr_html_(self) -> str:
        from mln_srl.formats import html

        return html.render_notebook([self])

    @property
    def span(self) -> Span:
        """The span of the whole sentence."""
        return Span(self.start, self.start + len(self.text))

    def slice(self, span: Span) -> str:
        """Return the text of `span`, exactly as the input has it."""
        return self.text[span.start - self.start : span.end - self.start]

    def describe_phrase(self, phrase: Argument | Extra) -> str:
        """Return the plain text of `phrase`, or the person and number of a dropped subject."""
        if isinstance(phrase, Extra) and phrase.kind == DROPPED_SUBJECT:
            return phrase.describe_agreement()
        return self.get_plain_text(phrase.span)

    def get_plain_text(self, span: Span) -> str:
        """Return the text of `span` for display, without the markup of the input format."""
        if self.source_map is None:
            return self.slice(span)
        plain_text, starts, ends, _ = self.source_map
        return plain_text[bisect_left(starts, span.start) : bisect_right(ends, span.end)]
