"""Applies a phrase grammar: each rule that matches a head yields label(head, left, right)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mln_srl.encoder.scores import ArgumentEvidence
from mln_srl.spans.grammar import Pattern, PhraseRule
from mln_srl.syntax.parse import Parse

PAIRED_PUNCTUATION = {"(": ")", "[": "]", '"': '"', "¿": "?", "¡": "!"}

# Added to the encoder's logit of an edge that is also the edge of a phrase of the grammar.
PHRASE_EDGE_WEIGHT = 2.0

# The first and the last token of a phrase.
Extent = tuple[int, int]


class Phrase(NamedTuple):
    """The match of one rule, as token indexes."""

    label: str
    head: int
    left: int
    right: int


class _TokenFilter(dict[tuple[str, str, str], bool]):
    """Memoizes whether a list of patterns admits a (relation, tag, lemma)."""

    def __init__(self, patterns: Sequence[Pattern]) -> None:
        self.patterns = patterns

    def __missing__(self, key: tuple[str, str, str]) -> bool:
        relation, tag, lemma = key
        matches = (
            pattern.admits
            for pattern in reversed(self.patterns)
            if pattern.relation in (None, relation, relation.partition(":")[0])
            and pattern.tag in (None, tag)
            and pattern.lemma in (None, lemma)
        )
        self[key] = next(matches, False)
        return self[key]


class Grammar:
    """The phrase `rules`, compiled for matching."""

    def __init__(self, rules: Sequence[PhraseRule]) -> None:
        self.rules = rules
        self.filters = [
            (rule.label, _TokenFilter(rule.left), _TokenFilter(rule.head), _TokenFilter(rule.right)) for rule in rules
        ]
        patterns = (pattern for rule in rules for pattern in (*rule.left, *rule.head, *rule.right))
        self.lemmas = {pattern.lemma for pattern in patterns if pattern.lemma}


class Phrases:
    """The phrases of `parse` under `grammar`."""

    def __init__(self, grammar: Grammar, parse: Parse) -> None:
        self.grammar = grammar
        self.parse = parse
        self._firsts, self._lasts = (edge.tolist() for edge in parse.edges)
        lemmas = [lemma if lemma in grammar.lemmas else "" for lemma in parse.lemma]
        self._keys = list(zip(parse.label, parse.pos, lemmas, strict=True))
        # An edit of the corrections leaves most predicates with the same heads.
        self._extent_cache: dict[tuple[int, str | None, tuple[int, ...]], list[Extent]] = {}

    def match_rules(self, head: int) -> Iterator[Phrase]:
        """Yield each rule's phrase of `head`, extended by whole dependents until the rule does not admit one."""
        keys = self._keys
        children = self.parse.children[head]
        left_children = [child for child in reversed(children) if child < head]
        right_children = children[len(left_children) :]
        for label, left_filter, head_filter, right_filter in self.grammar.filters:
            if head_filter[keys[head]]:
                left = right = head
                for child in left_children:
                    if not left_filter[keys[child]]:
                        break
                    left = min(left, self._firsts[child])
                for child in right_children:
                    if not right_filter[keys[child]]:
                        break
                    right = max(right, self._lasts[child])
                yield Phrase(label, head, left, right)

    def find_bare_extent(self, predicate: int, head: int) -> Extent:
        """Return the phrase of `head`, which is outside the clause of `predicate`, without its leading markers."""
        left, right = self._find_longest_extent(head, predicate)
        while left < head and self.parse.label[left] in ("case", "fixed", "mark", "cc"):
            left += 1
        return self._trim_punctuation(head, left, right)

    def find_argument_extents(self, predicate: int, frame: str | None, heads: tuple[int, ...]) -> list[Extent]:
        """Return the phrase of each of the ordered `heads`. They neither overlap nor contain `predicate`.

        If the parse has scores, the encoder chooses the edges within the grammar's phrase, given the `frame`.
        """
        key = predicate, frame, heads
        if key not in self._extent_cache:
            if self.parse.scores:
                (evidence,) = self.parse.scores.score_arguments([predicate], [frame])
                extents = [self._find_best_extent(head, predicate, heads, evidence) for head in heads]
            else:
                extents = [self._find_longest_extent(head, predicate) for head in heads]
            self._extent_cache[key] = self._resolve_overlaps(heads, extents)
        return self._extent_cache[key]

    def _find_best_extent(self, head: int, predicate: int, heads: Sequence[int], evidence: ArgumentEvidence) -> Extent:
        """Return the best edges within the phrases of `head` that enclose neither `predicate` nor other `heads`."""
        extents = {(phrase.left, phrase.right) for phrase in self.match_rules(head)} or {(head, head)}
        left = min(first for first, _ in extents)
        right = max(last for _, last in extents)
        start = evidence.start
        if head == predicate or left < start or right >= start + len(evidence.edges):
            return self._find_longest_extent(head, predicate)
        for token in (predicate, *heads):
            if token < head:
                left = max(left, token + 1)
            elif token > head:
                right = min(right, token - 1)
        left_scores, right_scores = evidence.edges[head - start].astype(np.float32)
        firsts, lasts = zip(*(self._strip_punctuation(head, *extent) for extent in extents), strict=True)
        left_scores[[first - start for first in firsts]] += PHRASE_EDGE_WEIGHT
        right_scores[[last - start for last in lasts]] += PHRASE_EDGE_WEIGHT
        best_left = left + int(left_scores[left - start : head - start + 1].argmax())
        return best_left, head + int(right_scores[head - start : right - start + 1].argmax())

    def _resolve_overlaps(self, heads: Sequence[int], extents: list[Extent]) -> list[Extent]:
        # Of two overlapping phrases, the one that contains the other's head is shortened.
        for index in range(1, len(heads)):
            (left, right), (next_left, next_right) = extents[index - 1 : index + 1]
            if right >= next_left:
                boundary = next_left if next_left > heads[index - 1] else min(right + 1, heads[index])
                extents[index - 1] = left, boundary - 1
                extents[index] = boundary, next_right
        return [self._trim_punctuation(head, *extent) for head, extent in zip(heads, extents, strict=True)]

    def _find_longest_extent(self, head: int, predicate: int) -> Extent:
        longest = head, head
        for _, _, left, right in self.match_rules(head):
            if not left <= predicate <= right and right - left > longest[1] - longest[0]:
                longest = left, right
        return longest

    def _strip_punctuation(self, head: int, left: int, right: int) -> Extent:
        while left < head and self.parse.pos[left] == "PUNCT":
            left += 1
        while right > head and self.parse.pos[right] == "PUNCT":
            right -= 1
        return left, right

    def _trim_punctuation(self, head: int, left: int, right: int) -> Extent:
        """A bracket or quote at an edge is kept if its partner is inside."""
        forms = self.parse.form
        first, last = self._strip_punctuation(head, left, right)
        if (first, last) == (left, right):
            return left, right
        inside = forms[first : last + 1]
        for opening, closing in PAIRED_PUNCTUATION.items():
            excess = inside.count(opening) % 2 if opening == closing else inside.count(opening) - inside.count(closing)
            if excess > 0 and closing in forms[last + 1 : right + 1]:
                last = forms.index(closing, last + 1)
            elif excess and first > left and forms[first - 1] == opening:
                first -= 1
        return first, last
