"""Finds the first condition of a correction that fails, for each variable that the correction does not reach."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mln_srl.logic.language.formulas import TRUE, Formula, Or, build_junction, iter_atoms, negate_formula
from mln_srl.logic.language.program import Rule
from mln_srl.pipeline.labeller import Labeller
from mln_srl.pipeline.stages import Analysis
from mln_srl.rules.layer import Layer
from mln_srl.rules.lint import get_conditions
from mln_srl.rules.loader import find_decision


class Failure(NamedTuple):
    """The condition `literal` fails, after `passed_count` conditions that hold."""

    literal: Formula
    passed_count: int


def find_failures(labeller: Labeller, rule: Rule, analysis: Analysis) -> dict[tuple[int, ...], Failure]:
    """Return the first condition of `rule` that cannot hold with those before it, by the tokens of each variable.

    `analysis` is that of `labeller` after all stages. A variable on which the rule fires has no entry.
    """
    decision = find_decision(rule) or "assign"
    if decision == "assign":
        facts = analysis.get_decisions().facts
        scope_name = "candidate"
    else:
        facts = analysis.outcomes[decision].facts
        scope_name = analysis.outcomes[decision].layer.scope_name
    conclusion = [atom for atom in iter_atoms(rule.formula) if atom.predicate == decision][-1]
    guards = [guard for guard in (rule.filter, rule.factor or TRUE) if guard != TRUE]
    conditions = [*get_conditions(rule, [decision]), *guards]
    prefixes = [
        replace(
            rule,
            weight=1.0,
            formula=build_junction(Or, [*map(negate_formula, conditions[:count]), conclusion]),
            filter=TRUE,
            factor=None,
        )
        for count in range(1, len(conditions) + 1)
    ]
    program = replace(labeller.corrections.program, rules=prefixes)
    network = Layer(decision, program, labeller.loader, scope=scope_name).tracing_grounder.ground(facts).network
    scope = facts.tables[scope_name].rows[:, 1:].tolist()
    is_reached = np.zeros((len(scope), len(conditions) + 1), bool)
    is_reached[network.variable, network.rule[network.gate]] = True
    return {
        tuple(tokens): Failure(conditions[count], count)
        for tokens, count in zip(scope, is_reached.argmin(axis=1).tolist(), strict=True)
        if count < len(conditions)
    }
