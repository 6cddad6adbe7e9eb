"""A batch of parsed sentences, with one column for each property of a token."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from mln_srl.document import Sentence, Span, Token
from mln_srl.encoder.scores import EncoderScores
from mln_srl.formats.paragraphs import Paragraph
from mln_srl.resources.language import NONE
from mln_srl.runtime.arrays import Ints
from mln_srl.runtime.jit import jit_compile

# The fields of `Parse` that have a value for each token.
STRING_COLUMNS = ("form", "lemma", "pos", "morphology", "label")
INTEGER_COLUMNS = ("head", "start", "end")
# The relations of Universal Dependencies. Each also stands for its subtypes, such as expl:pv.
RELATIONS = str.split(
    "ROOT acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det discourse dislocated expl "
    "fixed flat goeswith iobj list mark nmod nsubj nummod obj obl orphan parataxis punct reparandum vocative xcomp"
)


@dataclass(frozen=True)
class Parse:
    """Tokens are numbered through the whole batch. Tags and labels are those of Universal Dependencies.

    Derived columns are cached for the whole batch, so never modify a column: build a new parse with `replace`.
    """

    # By sentence. Sentence s has the tokens from bounds[s] to before bounds[s + 1].
    paragraph: list[Paragraph]
    bounds: Ints
    # By token. A form is in lower case. A root is its own head.
    form: list[str]
    lemma: list[str]
    pos: list[str]
    morphology: list[str]
    label: list[str]
    head: Ints
    start: Ints
    end: Ints
    scores: EncoderScores | None = None

    @cached_property
    def sentence(self) -> Ints:
        """The sentence index of each token."""
        return np.repeat(np.arange(len(self.paragraph)), np.diff(self.bounds))

    @cached_property
    def children(self) -> list[list[int]]:
        """The dependents of each token, in text order."""
        children: list[list[int]] = [[] for _ in self.form]
        for token, head in enumerate(self.head.tolist()):
            if head != token:
                children[head].append(token)
        return children

    @cached_property
    def edges(self) -> tuple[Ints, Ints]:
        """The first and the last token of each token's subtree."""
        return _find_subtree_edges(self.head)

    @cached_property
    def verb_form(self) -> list[str]:
        """The feature VerbForm of each token."""
        return self.get_feature("VerbForm")

    @cached_property
    def _offset_lists(self) -> tuple[list[int], list[int], list[int]]:
        # Indexing a list is several times faster than indexing an array.
        return self.start.tolist(), self.end.tolist(), self.sentence.tolist()

    def get_token_range(self, sentence: int) -> tuple[int, int]:
        """Return the first token of `sentence`, and the index after its last token."""
        return int(self.bounds[sentence]), int(self.bounds[sentence + 1])

    def get_span(self, left: int, right: int) -> Span:
        """Return the span from the start of token `left` to the end of token `right`, in the same sentence."""
        starts, ends, sentences = self._offset_lists
        paragraph = self.paragraph[sentences[left]]
        text = paragraph.text[starts[left] - paragraph.start : ends[right] - paragraph.start]
        return Span(starts[left], ends[right], text)

    def build_sentence(self, index: int, include_words: bool) -> Sentence:
        """Return the sentence at `index` without frames, and with its tokens if `include_words`."""
        start, end = self.get_token_range(index)
        span = self.get_span(start, end - 1)
        paragraph = self.paragraph[index]
        sentence = Sentence(paragraph.source, span.start, span.text, fields=paragraph.fields)
        if include_words:
            columns = *self._offset_lists[:2], self.lemma, self.pos, self.morphology, self.label
            heads = (self.head[start:end] - start).tolist()
            sentence.words = list(map(Token, *(column[start:end] for column in columns), heads))
        return sentence

    def select_sentence(self, index: int) -> "Parse":
        """Return a parse of only the sentence at `index`."""
        start, end = self.get_token_range(index)
        columns = {name: getattr(self, name)[start:end] for name in (*STRING_COLUMNS, *INTEGER_COLUMNS)}
        columns["head"] = columns["head"] - start
        columns["scores"] = None if self.scores is None else self.scores.select_tokens(start, end)
        return Parse([self.paragraph[index]], np.array([0, end - start]), **columns)

    def get_feature(self, name: str) -> list[str]:
        """Return each token's value of the morphological feature `name`, or "None"."""
        values = {morphology: parse_morphology(morphology).get(name, NONE) for morphology in set(self.morphology)}
        return [values[morphology] for morphology in self.morphology]


@cache
def parse_morphology(morphology: str) -> dict[str, str]:
    """Return the features of a `morphology` such as "Number=Sing|Person=3", by name."""
    return dict(feature.split("=", 1) for feature in morphology.split("|") if "=" in feature)


@jit_compile
def _find_subtree_edges(head: Ints) -> tuple[Ints, Ints]:
    first = np.full(len(head), -1, np.int64)
    last = np.full(len(head), -1, np.int64)
    # The first token whose path to the root visits a node is that node's edge, so later paths can stop there.
    for token in range(len(head)):
        for edge, origin in ((first, token), (last, len(head) - 1 - token)):
            node = origin
            while edge[node] < 0:
                edge[node] = origin
                node = head[node]
    return first, last
