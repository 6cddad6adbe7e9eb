"""Matches predicted frames and arguments with gold ones. Every figure of a report derives from these matches.

A predicate matches when its characters overlap the gold predicate's. On a matched predicate an argument is correct by
head when its role is equal and its head starts inside the gold span, and correct by span when the spans are equal too,
ignoring punctuation at the edges. The arguments of a spurious predicate are false positives.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mln_srl.corpus.gold_document import GoldDocument
from mln_srl.document import Argument, Frame, Span

# The stages that an error can be attributed to.
STAGES = {
    "predicate": "the predicate is missing or spurious, or its roles depend on a wrong frame",
    "parse": "the parser attached the phrase to another word",
    "candidate": "no candidate lies inside the argument",
    "role": "the candidate got the wrong role, or none",
    "boundary": "the head and role are correct, and the span is not",
}
# By the start of each predicate: the start of each candidate's head, and whether the parse makes it a dependent.
Candidates = Mapping[int, Sequence[tuple[int, bool]]]


class ArgumentMatch(NamedTuple):
    """A predicted argument, a gold one, or both if the predicted head is inside the gold span."""

    predicted: Argument | None
    gold: Argument | None
    is_correct: bool = False
    is_exact: bool = False
    # A key of `STAGES`, or empty if there is no error.
    stage: str = ""


class Proposition(NamedTuple):
    """A predicted frame, a gold one, or both, in the sentence with the index `sentence`."""

    sentence: int
    predicted: Frame | None
    gold: Frame | None
    is_frame_correct: bool
    matches: list[ArgumentMatch]
    is_nominal: bool = False

    @property
    def frame(self) -> Frame:
        """The predicted frame, or else the gold one."""
        frame = self.predicted or self.gold
        assert frame
        return frame


@dataclass(frozen=True)
class Scorer:
    """Matches predictions with the annotation of `gold`.

    If `targets_only`, the corpus annotates only some predicates: the others are ignored, and a role is correct only
    under the correct frame. If `predicates_given`, the corpus and not the tagger says which predicates are nouns.
    """

    gold: GoldDocument
    targets_only: bool = False
    predicates_given: bool = False

    @cached_property
    def has_nouns(self) -> bool:
        """Whether the corpus annotates nominal predicates, which are scored apart from verbs."""
        return any(map(self._is_nominal, self.gold.frames))

    @cached_property
    def has_only_nouns(self) -> bool:
        """Whether the corpus annotates no verbs, so that the headline figures are those of nouns."""
        return self.has_nouns and all(map(self._is_nominal, self.gold.frames))

    def select_headline(self, propositions: Iterable[Proposition]) -> list[Proposition]:
        """Return those of `propositions` that the headline figures count: the verbs, if the corpus has any."""
        return [proposition for proposition in propositions if proposition.is_nominal == self.has_only_nouns]

    def match_frames(self, predicted: Iterable[Frame], candidates: Candidates) -> list[Proposition]:
        """Return the `predicted` frames paired with the gold ones, in sentence order.

        Predicted nouns are omitted unless the corpus annotates nouns, and so are verbs. `candidates` decide the stage
        of each false negative.
        """
        owner = self.gold.owner
        unmatched = dict(enumerate(self.gold.frames))
        propositions = []
        for frame in predicted:
            offsets = range(frame.predicate.start, frame.predicate.end)
            index = next((owner[offset] for offset in offsets if offset in owner), -1)
            if index < 0 and self.targets_only:
                continue
            gold = unmatched.get(index)
            is_nominal = self._is_nominal(gold if gold and (self.predicates_given or self.targets_only) else frame)
            if not (self.has_nouns if is_nominal else not self.has_only_nouns):
                continue
            gold = unmatched.pop(index) if gold and self._is_nominal(gold) == is_nominal else None
            propositions.append(self._build_proposition(frame, gold, is_nominal, candidates))
        for gold in unmatched.values():
            propositions.append(self._build_proposition(None, gold, self._is_nominal(gold), candidates))
        return sorted(propositions, key=lambda proposition: proposition.sentence)

    def is_same_span(self, first: Span, second: Span) -> bool:
        """Return whether the spans `first` and `second` are equal, ignoring punctuation at their edges."""
        return first == second or self._trim_span(first) == self._trim_span(second)

    def _is_nominal(self, frame: Frame) -> bool:
        # A FrameNet target is scored with the others, whatever its part of speech.
        return frame.pos == "NOUN" and not (self.targets_only and frame.name)

    def _build_proposition(
        self, predicted: Frame | None, gold: Frame | None, is_nominal: bool, candidates: Candidates
    ) -> Proposition:
        frame = gold or predicted
        assert frame
        # A coarse class (A2) is matched by any of its subclasses (A21).
        is_same = bool(predicted and gold and gold.name and gold.name in (predicted.name, (predicted.name or "")[:2]))
        if predicted and gold and (is_same or not gold.name or not self.targets_only):
            matches = list(self._match_arguments(predicted, gold, candidates.get(predicted.predicate.start, ())))
        else:
            false_positives = predicted.arguments if predicted else []
            false_negatives = gold.arguments if gold else []
            matches = [ArgumentMatch(argument, None, stage="predicate") for argument in false_positives]
            matches += [ArgumentMatch(None, argument, stage="predicate") for argument in false_negatives]
        sentence = bisect_right(self.gold.starts, frame.predicate.start) - 1
        return Proposition(sentence, predicted, gold, is_same, matches, is_nominal)

    def _match_arguments(
        self, frame: Frame, gold_frame: Frame, candidates: Sequence[tuple[int, bool]]
    ) -> Iterator[ArgumentMatch]:
        unmatched = list(gold_frame.arguments)
        incorrect = []
        for argument in frame.arguments:
            # A gold role without a theme (arg2) is matched by any theme (arg2-ben).
            roles = argument.role, argument.role.partition("-")[0]
            head = (argument.head or argument.span).start
            for index, gold in enumerate(unmatched):
                if gold.role in roles and gold.span.start <= head < gold.span.end:
                    is_exact = self.is_same_span(argument.span, unmatched.pop(index).span)
                    stage = "boundary" if gold.bounded and not is_exact else ""
                    yield ArgumentMatch(argument, gold, True, is_exact, stage)
                    break
            else:
                incorrect.append((argument, head))
        for argument, head in incorrect:
            index = next((index for index, gold in enumerate(unmatched) if _contains_offset(gold.span, head)), -1)
            if index >= 0:
                yield ArgumentMatch(argument, unmatched.pop(index), stage="role")
                continue
            is_nested = any(_contains_offset(gold.span, head) for gold in gold_frame.arguments)
            is_misattached = is_nested or argument.span.start in self.gold.argument_starts
            yield ArgumentMatch(argument, None, stage="parse" if is_misattached else "role")
        for gold in unmatched:
            flags = [is_dependent for head, is_dependent in candidates if _contains_offset(gold.span, head)]
            yield ArgumentMatch(None, gold, stage="role" if any(flags) else "parse" if flags else "candidate")

    def _trim_span(self, span: Span) -> tuple[int, int]:
        text = self.gold.text
        start, end = span.start, span.end
        while start < end and not (text[start].isalnum() or text[start] == "%"):
            start += 1
        while start < end and not (text[end - 1].isalnum() or text[end - 1] == "%"):
            end -= 1
        return start, end


def _contains_offset(span: Span, offset: int) -> bool:
    return span.start <= offset < span.end
