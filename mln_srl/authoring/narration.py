"""Formats an explanation for the terminal."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from mln_srl.authoring.records import (
    CandidateExplanation,
    PredicateExplanation,
    Reason,
    SentenceExplanation,
    UnfiredRule,
    Word,
    WordExplanation,
)
from mln_srl.formats.table import sanitize_for_terminal
from mln_srl.resources.language import NONE

SHIPPED_MODEL_PREFIX = re.compile(r"\Adata/.*/")
IMPLICIT_DECISIONS = ("addressee", "subject", "object", "implicit")
MAX_WEIGHTS = 4
LINE_WIDTH = 116
PREDICATE_FACTS = ("lemma", "frame", "voice", "pattern")
HIDDEN_CANDIDATE_FACTS = str.split(
    "candidate score belief gain assign role typical suits ending first last dependent attachment next_mark usual_role "
    "modality tense implicit"
)
# A word that is no predicate is explained unasked if the first layer gives it this probability.
MIN_PREDICATE_PROBABILITY = 0.05


def format_explanation(sentences: Sequence[SentenceExplanation], word: str | None, is_verbose: bool) -> str:
    """Return `sentences` as text.

    If `word` is given, explain only that word: as a candidate, and as a predicate or not. If `is_verbose`, include
    every fact and weight.
    """
    formatter = _Formatter(word and word.lower(), is_verbose)
    lines = (line for sentence in sentences for line in formatter.format_sentence(sentence))
    # Sanitizing a whole line would collapse the spaces that align its columns.
    return "\n".join(" ".join(map(sanitize_for_terminal, line.split(" "))).rstrip() for line in lines).rstrip()


class _Formatter:
    def __init__(self, word: str | None, is_verbose: bool) -> None:
        self._word = word
        self._is_verbose = is_verbose

    def format_sentence(self, sentence: SentenceExplanation) -> Iterator[str]:
        yield from (sanitize_for_terminal(sentence.text), "")
        width = max(len(word.name) for word in sentence.words) + 2
        for word in sentence.words:
            yield f"  {word.name:<{width}}{word.lemma:<{width}}{word.pos:<7}{word.label:<11}{word.head}"
        if self._is_verbose:
            yield from ("", "Facts", *_wrap_facts(sentence.facts, "  "))
        if not sentence.predicates:
            yield from ("", "No word is a predicate here, so no role is considered.")
        predicate_names = {predicate.name for predicate in sentence.predicates}
        for word in sentence.words:
            if word.name not in predicate_names and self._is_notable(word, sentence):
                yield from self._format_other_word(word)
        for predicate in sentence.predicates:
            yield from self._format_predicate(predicate, sentence.facts)
        yield ""

    def _is_selected(self, word: Word) -> bool:
        return self._word in (None, word.text.lower(), word.name)

    def _is_notable(self, word: WordExplanation, sentence: SentenceExplanation) -> bool:
        if self._word:
            names = {candidate.name for predicate in sentence.predicates for candidate in predicate.candidates}
            return self._is_selected(word) and (word.name not in names or word.predicate_probability is not None)
        is_probable = (word.predicate_probability or 0) >= MIN_PREDICATE_PROBABILITY
        is_corrected = word.predicate_probability is None and bool(word.reasons)
        return is_probable or is_corrected or any(rule.passed for rule in word.unfired)

    def _format_other_word(self, word: WordExplanation) -> Iterator[str]:
        yield from ("", f"Not a predicate: {word.name}, {_describe_probability(word.predicate_probability, word)}")
        yield from self._format_reasons(word.reasons)
        yield from map(_format_unfired_rule, word.unfired)

    def _format_predicate(self, predicate: PredicateExplanation, facts: Sequence[str]) -> Iterator[str]:
        prefixes = tuple(f"{name}({predicate.name}," for name in PREDICATE_FACTS)
        yield from ("", f"Predicate {predicate.name}")
        yield from _wrap_facts([fact for fact in facts if fact.startswith(prefixes)], "  ")
        if self._is_selected(predicate):
            yield from self._format_decisions(predicate)
            if self._word:
                return
        selected = [candidate for candidate in predicate.candidates if self._is_selected(candidate)]
        if not selected:
            heads = ", ".join(candidate.name for candidate in predicate.candidates) or "none"
            prefix = f"{self._word} is not a candidate of this predicate. " if self._word else ""
            yield f"  {prefix}Its candidates are: {heads}."
        if not selected and self._word:
            yield from map(_format_reason, predicate.reasons["candidate"])
        for candidate in selected:
            yield from self._format_candidate(candidate)

    def _format_decisions(self, predicate: PredicateExplanation) -> Iterator[str]:
        reasons = predicate.reasons
        yield from ("", f"  A predicate: {_describe_probability(predicate.predicate_probability, predicate)}")
        yield from self._format_reasons(reasons["predicate"])
        rivals = ", ".join(f"{frame.frame} {frame.first_layer:.2f}" for frame in predicate.frames)
        yield f"  Frame {predicate.frame}: the first layer's probabilities are {rivals}"
        yield from self._format_reasons(reasons["frame"])
        if not predicate.is_reported:
            yield "  The output omits this predicate, since it has no probable frame."
        extras = "; ".join(f"{extra.role} {extra.text} ({extra.kind})" for extra in predicate.extras)
        titles = {
            "candidate": "Rules on its candidates",
            "addressee": "Rules on its addressee",
            "negated": f"Negated: {'yes' if predicate.negated else 'no'}",
            "modality": f"Modality: {predicate.modality}",
            "tense": f"Tense: {predicate.tense or 'none'}",
            "subject": "Rules on its subject",
            "object": "Rules on its object",
            "implicit": f"Implicit arguments: {extras or 'none'}",
        }
        for decision, title in titles.items():
            if reasons[decision] and (decision not in IMPLICIT_DECISIONS or predicate.extras or self._is_verbose):
                yield f"  {title}"
                yield from map(_format_reason, reasons[decision])
        yield from map(_format_unfired_rule, predicate.unfired)

    def _format_candidate(self, candidate: CandidateExplanation) -> Iterator[str]:
        role = "no role" if candidate.role == NONE else f"{candidate.role}, {candidate.confidence:.2f}"
        yield from ("", f"  Candidate {candidate.name}: {role}, decided by {candidate.decided_by}")
        facts = [fact for fact in candidate.facts if fact.partition("(")[0] not in HIDDEN_CANDIDATE_FACTS]
        yield from _wrap_facts(facts, "    ")
        for rival in candidate.rivals:
            yield f"    {rival.role}: total {rival.total:.2f}, probability {rival.belief:.2f}"
            yield from self._format_reasons(rival.weights)
            probability = f"the first layer's probability is {rival.first_layer:.2f}"
            yield f"      {rival.adjustment:+6.2f}  scaling and calibration against the rivals: {probability}"
            yield from (_format_reason(reason, "correction ") for reason in rival.corrections)
        for role in candidate.impossible:
            yield f"    {role}: impossible, since this frame has no such element"
        if candidate.settled_by:
            yield f"    settled by {candidate.settled_by.location}  {candidate.settled_by.text}"
        yield from map(_format_unfired_rule, candidate.unfired)

    def _format_reasons(self, reasons: Sequence[Reason]) -> Iterator[str]:
        shown = reasons if self._is_verbose else reasons[:MAX_WEIGHTS]
        yield from map(_format_reason, shown)
        if omitted := reasons[len(shown) :]:
            yield f"      {sum(reason.weight for reason in omitted):+6.2f}  {len(omitted)} smaller, which --all lists"


def _describe_probability(probability: float | None, word: Word) -> str:
    if probability is None:
        return f"the first layer does not consider this {word.pos}, so only a rule can make it one"
    return f"the first layer's probability is {probability:.2f}"


def _wrap_facts(facts: Sequence[str], indent: str) -> Iterator[str]:
    text = "  ".join(fact.replace(" ", "\0") for fact in facts)
    wrapper = textwrap.TextWrapper(LINE_WIDTH, indent, indent, break_long_words=False, break_on_hyphens=False)
    return (line.replace("\0", " ") for line in wrapper.wrap(text))


def _format_reason(reason: Reason, prefix: str = "") -> str:
    # A shipped model's directory is long, and the same for all its templates.
    location = SHIPPED_MODEL_PREFIX.sub("", reason.location)
    parts = [reason.value and f"for {reason.value}", prefix + location, " ".join(reason.text.split())]
    return f"      {reason.weight:+6.2f}  " + "  ".join(filter(None, parts))


def _format_unfired_rule(rule: UnfiredRule) -> str:
    instead = f"; here {', '.join(rule.instead)}" if rule.instead else ""
    return f"    {rule.location} did not fire: {rule.literal} fails{instead}"
