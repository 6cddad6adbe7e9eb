"""Explains every decision about a text: predicates, frames, candidates, roles and events."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from msgspec.structs import replace

from mln_srl.authoring.fact_listing import FactListing, name_tokens
from mln_srl.authoring.firing import find_failures
from mln_srl.authoring.records import (
    CandidateExplanation,
    FrameScore,
    ImplicitArgument,
    PredicateExplanation,
    Reason,
    SentenceExplanation,
    UnfiredRule,
    WordExplanation,
)
from mln_srl.authoring.role_explanation import MIN_RIVAL_PROBABILITY, RoleExplainer, group_terms, sort_reasons
from mln_srl.errors import UserError, suggest_name
from mln_srl.events.stage import PAIR_DECISIONS
from mln_srl.formats.paragraphs import Paragraph
from mln_srl.logic.grounding.facts import Facts
from mln_srl.logic.language.formulas import iter_atoms
from mln_srl.logic.language.program import Rule
from mln_srl.logic.language.writer import format_formula
from mln_srl.pipeline.labeller import Labeller
from mln_srl.pipeline.stages import Analysis
from mln_srl.resources.language import NONE
from mln_srl.rules.layer import get_options
from mln_srl.rules.loader import EVENT_DECISIONS, TARGET_DECISIONS, find_decision
from mln_srl.syntax.parse import Parse

MAX_CHARACTERS = 2_000
# The facts that are listed in place of a condition that fails.
MAX_RELATED_FACTS = 4


def explain_paragraphs(
    labeller: Labeller, paragraphs: Sequence[Paragraph], roles: Collection[str] = (), rules: Sequence[Rule] = ()
) -> list[SentenceExplanation]:
    """Parse `paragraphs` and return as `explain_parse`. Also raises `UserError` past `MAX_CHARACTERS`."""
    if sum(len(paragraph.text) for paragraph in paragraphs) > MAX_CHARACTERS:
        raise UserError(f"An explanation is of a few sentences: give at most {MAX_CHARACTERS:,} characters.")
    if not paragraphs or not (parse := labeller.parser.parse(paragraphs)).form:
        return []
    return explain_parse(labeller, parse, roles, rules)


def explain_parse(
    labeller: Labeller, parse: Parse, roles: Collection[str] = (), rules: Sequence[Rule] = ()
) -> list[SentenceExplanation]:
    """Return why `labeller` labels each sentence of `parse` as it does.

    `roles` are scored for every candidate. For each of the corrections `rules`, the result says why it did not fire.
    Raises `UserError` if a role is unknown.
    """
    if unknown := next((role for role in roles if role not in labeller.loader.roles), None):
        raise UserError(f"{unknown} is not a known role{suggest_name(unknown, labeller.loader.roles)}")
    explainer = _Explainer(labeller, labeller.analyze_parse(parse), roles, rules)
    return [explainer.explain_sentence(index) for index in range(len(parse.paragraph))]


class _Explainer:
    def __init__(self, labeller: Labeller, analysis: Analysis, roles: Collection[str], rules: Sequence[Rule]) -> None:
        self._labeller = labeller
        self._analysis = analysis
        self._parse = analysis.parse
        self._requested_roles = roles
        self._role_explainer = RoleExplainer(labeller, analysis)
        last = analysis.outcomes[EVENT_DECISIONS[-1]]
        self._facts = Facts(last.facts.symbols, last.facts.worlds, last.facts.tables | {"implicit": last.build_table()})
        self._names = name_tokens(self._parse, self._facts)
        self._listing = FactListing(self._facts, labeller.loader.vocabulary.declarations, self._names)
        self._failures = [(rule, find_decision(rule), find_failures(labeller, rule, analysis)) for rule in rules]
        predicate_layer, _ = labeller.learned_layers
        targets = analysis.facts.tables["verbal"].rows[:, 1].tolist()
        _, probabilities = predicate_layer.infer_marginals(analysis.facts)
        self._predicate_probabilities = dict(zip(targets, probabilities[:, 1].tolist(), strict=True))
        # By decision and first token.
        self._reasons: defaultdict[tuple[str, int], list[Reason]] = defaultdict(list)
        for (index, _), reasons in group_terms(predicate_layer.explain_scores(analysis.facts)).items():
            self._reasons["predicate", targets[index]] += reasons
        frame_layer = labeller.get_frame_layer()
        self._frame_reasons = group_terms(frame_layer.explain_scores(analysis.facts) if frame_layer else [])
        self._frame_probabilities = labeller.compute_frame_probabilities(analysis)
        self._rule_reasons = self._trace_outcomes()

    def explain_sentence(self, index: int) -> SentenceExplanation:
        sentence = self._parse.build_sentence(index, False)
        rows = np.flatnonzero(self._facts.tables["predicate"].rows[:, 0] == index).tolist()
        return SentenceExplanation(
            sentence.start,
            sentence.text,
            [self._explain_word(token) for token in range(*self._parse.get_token_range(index))],
            [fact.text for fact in self._listing.get_facts(index)],
            [self._explain_predicate(row) for row in rows],
        )

    def _trace_outcomes(self) -> defaultdict[tuple[str, int], list[Reason]]:
        reasons = defaultdict(list)
        for name, outcome in self._analysis.outcomes.items():
            terms = outcome.explain_scores()
            if name in PAIR_DECISIONS:
                # Constraints count against nearly every pair, which says nothing unless another rule favours it.
                favoured = {(term.variable, term.value) for term in terms if term.weight > 0 and term.value != NONE}
                variables = {variable for variable, _ in favoured}
                terms = [
                    term
                    for term in terms
                    if (term.variable, term.value) in favoured or (term.value == NONE and term.variable in variables)
                ]
            for term in terms:
                token, *others = outcome.scope[term.variable, 1:].tolist()
                values = [self._names[other] for other in others] + ([term.value] if outcome.layer.value_type else [])
                reasons[name, token].append(Reason(term.weight, term.location, term.text, " ".join(values)))
        return reasons

    def _get_reasons(self, decision: str, token: int) -> list[Reason]:
        """Rules come before learned weights, which may be many."""
        return sort_reasons(self._rule_reasons[decision, token]) + self._reasons[decision, token]

    def _describe_word(self, token: int) -> dict[str, Any]:
        parse = self._parse
        span = parse.get_span(token, token)
        head = int(parse.head[token])
        return {
            "name": self._names[token],
            "start": span.start,
            "text": span.text,
            "lemma": parse.lemma[token],
            "pos": parse.pos[token],
            "label": parse.label[token],
            "head": self._names[head] if head != token else "",
        }

    def _explain_word(self, token: int) -> WordExplanation:
        word = WordExplanation(
            **self._describe_word(token), predicate_probability=self._predicate_probabilities.get(token)
        )
        if token in self._analysis.predicates:
            return word
        unfired = self._find_unfired_rules(["predicate"], token)
        return replace(word, reasons=self._get_reasons("predicate", token), unfired=unfired)

    def _explain_predicate(self, row: int) -> PredicateExplanation:
        _, token, code = self._facts.tables["frame"].rows[row].tolist()
        frame_name = self._labeller.loader.frames[code]
        self._reasons["frame", token] = self._frame_reasons[row, frame_name]
        frame = self._analysis.frames.get(token)
        extras = [
            ImplicitArgument(extra.kind, extra.role, extra.span.text or extra.describe_agreement())
            for extra in (frame.extras if frame else [])
        ]
        outcomes = self._analysis.outcomes
        tense = outcomes["tense"].get_values()[row]
        decisions = (*TARGET_DECISIONS, *EVENT_DECISIONS)
        candidates = np.flatnonzero(self._facts.tables["candidate"].rows[:, 1] == token).tolist()
        return PredicateExplanation(
            **self._describe_word(token),
            frame=frame_name,
            candidates=[self._explain_candidate(candidate) for candidate in candidates],
            predicate_probability=self._predicate_probabilities.get(token),
            frames=self._score_frames(row, token, frame_name),
            negated=bool(outcomes["negated"].columns[row]),
            modality=outcomes["modality"].get_values()[row],
            tense=None if tense == NONE else tense,
            extras=extras,
            is_reported=frame is not None,
            reasons={decision: self._get_reasons(decision, token) for decision in decisions},
            unfired=self._find_unfired_rules(decisions, token),
        )

    def _score_frames(self, row: int, token: int, final_frame: str) -> list[FrameScore]:
        codes = get_options(self._analysis.facts, "frame")[row].tolist()
        pairs = zip(codes, self._frame_probabilities[row].tolist(), strict=True)
        probabilities = {self._labeller.loader.frames[code]: probability for code, probability in pairs if code >= 0}
        ranking = sorted(probabilities, key=lambda name: -probabilities[name])
        gains: defaultdict[str, float] = defaultdict(float)
        for reason in self._rule_reasons["frame", token]:
            gains[reason.value] += reason.weight
        rivals = [name for name in ranking if probabilities[name] >= MIN_RIVAL_PROBABILITY]
        names = dict.fromkeys([final_frame, *ranking[:2], *rivals, *gains])
        return [FrameScore(name, probabilities.get(name, 0.0), gains[name]) for name in names]

    def _explain_candidate(self, candidate: int) -> CandidateExplanation:
        sentence, predicate, head = self._facts.tables["candidate"].rows[candidate].tolist()
        facts = [fact.text for fact in self._listing.get_facts(sentence) if fact.tokens in ([head], [predicate, head])]
        return CandidateExplanation(
            **self._describe_word(head),
            **self._role_explainer.explain_candidate(candidate, self._requested_roles),
            facts=facts,
            unfired=self._find_unfired_rules(["assign"], predicate, head),
        )

    def _find_unfired_rules(self, decisions: Collection[str], *tokens: int) -> list[UnfiredRule]:
        """Of the variables that start with `tokens`, report the one for which most conditions hold."""
        sentence = int(self._parse.sentence[tokens[0]])
        unfired = []
        for rule, decision, failures in self._failures:
            if decision is None or decision not in decisions:
                continue
            keys = [tokens]
            if decision != "assign":
                scope = self._analysis.outcomes[decision].scope[:, 1:]
                keys = list(map(tuple, scope[scope[:, 0] == tokens[0]].tolist()))
            if not keys or not all(key in failures for key in keys):
                continue
            key = max(keys, key=lambda key: failures[key].passed_count)
            literal, passed_count = failures[key]
            names = dict.fromkeys(atom.predicate for atom in iter_atoms(literal))
            related = self._listing.find_related(sentence, names, key)[:MAX_RELATED_FACTS]
            unfired.append(UnfiredRule(str(rule.location), format_formula(literal), passed_count, related))
        return unfired
