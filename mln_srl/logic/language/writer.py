"""Writes formulas, declarations and weights back as `.mln` text."""

import re
from collections.abc import Mapping

from mln_srl.logic.language.formulas import (
    And,
    Atom,
    Comparison,
    Constant,
    Count,
    Formula,
    Term,
    Variable,
    format_constant,
)
from mln_srl.logic.language.program import Declaration, Rule


def format_declaration(declaration: Declaration) -> str:
    """Return `declaration` as a line of a program."""
    types = list(declaration.types)
    if declaration.functional is not None:
        types[declaration.functional] += "?" if declaration.optional else "!"
    return f"{'*' if declaration.closed else ''}{declaration.name}({', '.join(types)})"


def rewrite_weights(text: str, weights: Mapping[Rule, float]) -> str:
    """Return `text`, the source of some rules, with their `weights` replaced. Comments and alignment stay."""
    lines = text.splitlines(keepends=True)
    for rule, weight in weights.items():
        line = lines[rule.location.line - 1]
        start = rule.location.column - 1
        if weight != rule.weight and (old := re.match(r"[-+]?[\d.]+(?:[eE][-+]?\d+)? +(?![-+*/])", line[start:])):
            lines[rule.location.line - 1] = line[:start] + f"{weight:g} ".ljust(old.end()) + line[start + old.end() :]
    return "".join(lines)


def format_formula(formula: Formula | Term) -> str:
    """Return `formula` in the rule language, fully bracketed."""
    match formula:
        case Variable(name):
            return name
        case Constant(name):
            return format_constant(name)
        case Atom(predicate, terms, positive):
            return f"{'' if positive else '!'}{predicate}({', '.join(map(format_formula, terms))})"
        case Comparison(operator, left, right, positive):
            text = f"{format_formula(left)} {operator} {format_formula(right)}"
            return text if positive else f"!({text})"
        case Count(variables, body, bound, at_most):
            keyword = {(1, False): "EXIST", (0, True): "!EXIST"}.get((bound, at_most))
            keyword = keyword or f"{'ATMOST' if at_most else 'ATLEAST'} {bound}"
            return f"{keyword} {', '.join(map(format_formula, variables))} ({format_formula(body)})"
        case _:
            return f"({(' ^ ' if isinstance(formula, And) else ' v ').join(map(format_formula, formula.parts))})"
