"""Builds the rules of a weighted or hard formula from its parse tree."""

import itertools
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

from lark import Token

from mln_srl.errors import Diagnostic
from mln_srl.logic.language.formula_builder import FormulaBuilder, Node
from mln_srl.logic.language.formulas import PRECEDES, And, Comparison, build_junction, negate_formula
from mln_srl.logic.language.program import HARD, Rule
from mln_srl.logic.language.source import Statement

MAX_WEIGHT = 1e9
MAX_VARIANTS = 256

FUNCTIONS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "log": math.log,
    "logx": lambda x: math.log(x) if x else -100.0,
    "exp": math.exp,
    "sqrt": math.sqrt,
}


class Directives(NamedTuple):
    """What `#fixweight` and `#unique` say about the next formula."""

    fixed: bool = False
    unique: Sequence[str] = ()


def build_rules(statement: Statement, tree: Node, marked_variables: bool, directives: Directives) -> Iterator[Rule]:
    """Yield the rule of `statement`, whose parse is `tree`; with `*literal`s, one for each choice of their signs.

    If `marked_variables`, only `?x` is a variable. Raises a `Diagnostic` for an invalid weight, template or
    `directives`.
    """
    fixed_mark, weight_node, formula, _, factor, period = tree.children
    if period and weight_node:
        raise statement.problem(period, "a final '.' makes a formula hard, so it takes no weight; drop one of them")
    if fixed_mark and not weight_node:
        raise statement.problem(fixed_mark, "'@' fixes a weight, so a weight must follow it")
    sized_types = tuple(str(node.children[1]) for node in weight_node.find_data("domain_size")) if weight_node else ()
    weight = HARD if period else evaluate_weight(statement, weight_node, {}) if weight_node and not sized_types else 0.0
    if factor and math.isinf(weight):
        raise Diagnostic(statement.location(), "a hard formula has no weight for a factor to multiply")
    stars = sorted(token.start_pos for token in formula.scan_values(lambda token: token and token.type == "STAR"))
    if 2 ** len(stars) > MAX_VARIANTS:
        raise Diagnostic(statement.location(), f"this template stands for over {MAX_VARIANTS} formulas; split it")
    for signs in itertools.product((True, False), repeat=len(stars)):
        builder = FormulaBuilder(statement, marked_variables, iter(signs))
        built = builder.build_formula(formula)
        factor_atom = builder.build_atom(factor) if factor else None
        characters = list(statement.text)
        for star, sign in zip(stars, signs, strict=True):
            characters[star] = "" if sign else "!"
        text = "".join(characters[_find_weight_end(statement, weight_node) if weight_node else 0 :])
        text = re.sub(r'("(?:[^"\\]|\\.)*")|\s+', lambda match: match[1] or " ", text).strip()
        # pracmln's way to forbid a formula is a weight of -float('inf').
        if weight == -HARD:
            built = negate_formula(built)
            text = f"!({text})"
        unique = [variable for variable in builder.expanded if variable.name in directives.unique]
        if len(unique) != len(directives.unique):
            raise Diagnostic(statement.location(), "#unique names a variable that is no + variable of this formula")
        ordered = [Comparison(PRECEDES, *pair) for pair in itertools.combinations(unique, 2)]
        yield Rule(
            HARD if math.isinf(weight) else weight,
            built,
            statement.location(),
            text,
            build_junction(And, [builder.filter, *ordered]),
            factor_atom,
            tuple(builder.expanded),
            directives.fixed or bool(fixed_mark),
            weighted=bool(weight_node or period),
            weight_function=partial(evaluate_weight, statement, weight_node) if sized_types else None,
            sized_types=sized_types,
        )


def evaluate_weight(statement: Statement, node: Node, domain_sizes: Mapping[str, int]) -> float:
    """Return the value of the expression `node`, in which `domSize(t)` is `domain_sizes[t]`.

    Raises a `Diagnostic` at `statement` if the value is undefined or too large.
    """

    def evaluate(node: Node) -> float:
        if isinstance(node, Token):
            return math.inf if node.type == "INFINITY" else float(node)
        first, *rest = node.children
        if node.data == "domain_size":
            return domain_sizes[rest[0]]
        if node.data == "call":
            return FUNCTIONS[first](evaluate(rest[0]))
        if node.data == "signed":
            return evaluate(node.children[-1]) * (-1 if node.children[:-1].count("-") % 2 else 1)
        steps = zip(rest[::2], rest[1::2], strict=True)
        return reduce(lambda total, step: FUNCTIONS[step[0]](total, evaluate(step[1])), steps, evaluate(first))

    try:
        weight = evaluate(node)
    except (ArithmeticError, ValueError):
        message = "this weight has no value: it divides by 0, overflows, or takes a log or root out of range"
        raise Diagnostic(statement.location(), message) from None
    if not (abs(weight) <= MAX_WEIGHT or (math.isinf(weight) and "float(" in statement.text)):
        raise Diagnostic(
            statement.location(), f"a weight is at most {MAX_WEIGHT:g}; end a hard formula with '.' instead"
        )
    return weight


def _find_weight_end(statement: Statement, weight: Node) -> int:
    """Return the offset after the last token of `weight` and any brackets that close there."""
    last: int = max(token.end_pos for token in weight.scan_values(lambda token: isinstance(token, Token)))
    return len(statement.text) - len(statement.text[last:].lstrip(") \t\n"))
