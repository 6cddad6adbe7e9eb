"""Recognises "at most one" where a formula says "no two", which is the only form that other engines have.

As pairs it takes n^2 groundings, and hides the small state that makes exact marginals cheap.
"""

from dataclasses import replace

from mln_srl.logic.language.formulas import (
    TRUE,
    Atom,
    Comparison,
    Count,
    Or,
    Variable,
    build_junction,
    free_variables,
    get_conjuncts,
    negate_formula,
)
from mln_srl.logic.language.program import Rule


def rewrite_pairwise_exclusion(rule: Rule) -> Rule:
    """Rewrite the hard formula `C ^ F(a) ^ F(b) => a = b` as `C => ATMOST 1 a (F(a))`. Return any other as is."""
    if not rule.hard or not isinstance(rule.formula, Or):
        return rule
    parts = [*rule.formula.parts, *map(negate_formula, get_conjuncts(rule.filter))]
    for equality in parts:
        if not (isinstance(equality, Comparison) and equality.positive and equality.operator == "="):
            continue
        left, right = equality.left, equality.right
        if not (isinstance(left, Variable) and isinstance(right, Variable)) or left == right:
            continue
        rest = [part for part in parts if part != equality]
        left_parts = [part for part in rest if left in free_variables(part)]
        right_parts = [part for part in rest if right in free_variables(part)]
        mirrored = [
            replace(part, terms=tuple(right if term == left else term for term in part.terms))
            for part in left_parts
            if isinstance(part, Atom) and right not in part.terms
        ]
        if left_parts and len(mirrored) == len(left_parts) and set(mirrored) == set(right_parts):
            at_most_one = Count((left,), negate_formula(build_junction(Or, left_parts)), 1, at_most=True)
            common = [part for part in rest if part not in left_parts and part not in right_parts]
            return replace(rule, formula=build_junction(Or, [*common, at_most_one]), filter=TRUE)
    return rule
