"""Explains the role of each candidate: the first layer's terms, the corrections and the meta-rules."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np

from mln_srl.authoring.records import Reason, RoleScore
from mln_srl.document import LEARNED
from mln_srl.pipeline.labeller import Labeller
from mln_srl.pipeline.stages import Analysis
from mln_srl.rules.layer import ScoreTerm, get_options

# Besides the winner and the runner-up, a role or frame is listed if it is this probable.
MIN_RIVAL_PROBABILITY = 0.05


def sort_reasons(reasons: Iterable[Reason]) -> list[Reason]:
    """Return `reasons` with the largest absolute weight first."""
    return sorted(reasons, key=lambda reason: -abs(reason.weight))


def group_terms(terms: Iterable[ScoreTerm]) -> defaultdict[tuple[int, str], list[Reason]]:
    """Return `terms` as sorted reasons, by variable and value."""
    reasons = defaultdict(list)
    for term in sorted(terms, key=lambda term: -abs(term.weight)):
        reasons[term.variable, term.value].append(Reason(term.weight, term.location, term.text))
    return reasons


class RoleExplainer:
    """Explains the roles in `analysis`, which `labeller` made."""

    def __init__(self, labeller: Labeller, analysis: Analysis) -> None:
        self._labeller = labeller
        self._output = analysis.get_first_layer_output()
        self._decisions = analysis.get_decisions()
        _, first_layer = labeller.learned_layers
        self._learned_reasons = group_terms(first_layer.explain_roles(analysis.parse, analysis.facts))
        self._meta_reasons = group_terms(labeller.corrections.meta_layer.explain_scores(self._decisions.facts))

    def explain_candidate(self, candidate: int, requested_roles: Collection[str]) -> dict[str, Any]:
        """Return the fields about roles of the `CandidateExplanation` of `candidate`, with any `requested_roles`."""
        decisions = self._decisions
        codes = get_options(decisions.facts, "role")[candidate].tolist()
        roles = [self._labeller.loader.roles[code] for code in codes if code >= 0]
        beliefs = decisions.beliefs[candidate, : len(roles)]
        final = int(decisions.role[candidate])
        ranking = np.argsort(-beliefs, kind="stable").tolist()
        columns = [
            final,
            *ranking[:2],
            int(self._output.learned[candidate]),
            *(column for column in ranking if beliefs[column] >= MIN_RIVAL_PROBABILITY),
            *decisions.contributions.role[decisions.contributions.candidate == candidate].tolist(),
            *(roles.index(role) for role in requested_roles if role in roles),
        ]
        return {
            "role": roles[final],
            "confidence": float(beliefs[final]),
            "decided_by": decisions.decided_by.get(candidate, LEARNED),
            "rivals": [self._score_role(candidate, column, roles[column]) for column in dict.fromkeys(columns)],
            "impossible": [role for role in requested_roles if role not in roles],
            "settled_by": self._find_deciding_meta_rule(candidate, roles[final], roles[ranking[0]]),
        }

    def _score_role(self, candidate: int, column: int, role: str) -> RoleScore:
        contributions = self._decisions.contributions
        mask = (contributions.candidate == candidate) & (contributions.role == column)
        rules = [self._labeller.corrections.program.rules[index] for index in contributions.rule[mask].tolist()]
        corrections = sort_reasons(
            Reason(weight, str(rule.location), rule.text)
            for rule, weight in zip(rules, contributions.weight[mask].tolist(), strict=True)
        )
        weights = self._learned_reasons[candidate, role]
        score = max(float(self._output.scores[candidate, column]), 0.0)
        return RoleScore(
            role=role,
            weights=weights,
            adjustment=score - sum(reason.weight for reason in weights),
            score=score,
            first_layer=float(self._output.probabilities[candidate, column]),
            corrections=corrections,
            total=score + sum(reason.weight for reason in corrections),
            belief=float(self._decisions.beliefs[candidate, column]),
            meta=self._meta_reasons[candidate, role],
        )

    def _find_deciding_meta_rule(self, candidate: int, role: str, most_probable_role: str) -> Reason | None:
        """Prefer a meta-rule that lowered a more probable role to one that raised the final `role`."""
        rival_reasons = self._meta_reasons[candidate, most_probable_role] if most_probable_role != role else []
        lowering = [reason for reason in rival_reasons if reason.weight < 0]
        raising = [reason for reason in self._meta_reasons[candidate, role] if reason.weight > 0]
        return next(iter(lowering or raising), None)
