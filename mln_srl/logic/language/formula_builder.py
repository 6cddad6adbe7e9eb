"""Builds the formula of one statement from its parse tree."""

from collections.abc import Iterator
from typing import Any

from lark import Token, Tree

from mln_srl.errors import Diagnostic
from mln_srl.logic.language.formulas import (
    TRUE,
    And,
    Atom,
    Comparison,
    Constant,
    Count,
    Formula,
    Or,
    Term,
    Variable,
    build_junction,
    negate_formula,
    walk,
)
from mln_srl.logic.language.source import Statement, unquote_constant

# The grammar fixes the shape of each node; the type checker cannot know it.
Node = Any

MAX_DEPTH = 40
MAX_SYMBOLS = 5_000

# What each written comparison is: an operator, whether its sides swap, and its sign.
COMPARISONS = {
    **dict.fromkeys(["=", "=="], ("=", False, True)),
    **dict.fromkeys(["!=", "=/=", "<>"], ("=", False, False)),
    "<": ("<", False, True),
    "<=": ("<=", False, True),
    ">": ("<", True, True),
    ">=": ("<=", True, True),
}


class FormulaBuilder:
    """Builds one formula, and gathers its `+` variables and `[...]` filters on the way."""

    def __init__(self, statement: Statement, marked_variables: bool, signs: Iterator[bool]) -> None:
        self.statement = statement
        # In a file that writes variables as `?x`, a lower-case word is a constant.
        self.marked_variables = marked_variables
        # The sign to give each `*literal`, in order.
        self.signs = signs
        self.expanded: dict[Variable, None] = {}
        self.filter: Formula = TRUE
        self.quantified: dict[str, Variable] = {}
        self.quantifier_count = 0

    def build_formula(self, node: Node) -> Formula:
        """Return the formula of a `formula` node. Raises a `Diagnostic` if it is ambiguous or too large."""
        return self._build_sequence(node.children)

    def _build_sequence(self, items: list[Any]) -> Formula:
        """Return the formula of `items`, which alternate between operands and operators."""
        parts: list[Formula] = []
        operators: list[Token] = []
        connectives = [None, *items[1::2]]
        for position, (connective, operand) in enumerate(zip(connectives, items[::2], strict=True)):
            *prefixes, core = operand.children
            if core.data == "filter":
                self._add_filter(core, prefixes)
                # The operator between the filter and its neighbour is dropped with the filter.
                if parts and connective in ("=>", "<=>"):
                    raise self.statement.problem(connective, "a [...] filter cannot stand alone on one side")
                continue
            if parts and connective:
                operators.append(connective)
            elif connective in ("=>", "<=>"):
                raise self.statement.problem(connective, "a [...] filter cannot stand alone on one side")
            # Without brackets a quantifier reaches as far right as it can, as in Alchemy and Tuffy.
            extends_right = core.data != "group" and any(isinstance(prefix, Tree) for prefix in prefixes)
            parts.append(self._build_operand(prefixes, core, items[2 * position + 1 :] if extends_right else []))
            if extends_right:
                break
        if not parts:
            raise Diagnostic(self.statement.location(), "a [...] filter needs a formula beside it")
        return self._combine_parts(parts, operators)

    def _combine_parts(self, parts: list[Formula], operators: list[Token]) -> Formula:
        for arrow in ("<=>", "=>"):
            positions = [position for position, symbol in enumerate(operators) if symbol == arrow]
            if len(positions) > 1:
                raise self.statement.problem(operators[positions[1]], f"two {arrow} in a row; add brackets")
            if positions:
                left = self._combine_parts(parts[: positions[0] + 1], operators[: positions[0]])
                right = self._combine_parts(parts[positions[0] + 1 :], operators[positions[0] + 1 :])
                implication = build_junction(Or, [negate_formula(left), right])
                if arrow == "=>":
                    return implication
                return self._check_size(
                    build_junction(And, [implication, build_junction(Or, [left, negate_formula(right)])])
                )
        for symbol in operators:
            if (symbol == "v") != (operators[0] == "v"):
                message = "'^' and 'v' are mixed, and dialects disagree on which binds tighter; add brackets"
                raise self.statement.problem(symbol, message)
        return build_junction(Or if "v" in operators else And, parts)

    def _check_size(self, formula: Formula) -> Formula:
        """Return `formula` unless it is too large. `<=>` and EXACTLY double its size each time that they nest."""
        if sum(1 for _ in walk(formula)) > MAX_SYMBOLS:
            raise Diagnostic(self.statement.location(), f"this formula unfolds to over {MAX_SYMBOLS} symbols; split it")
        return formula

    def _build_operand(self, prefixes: list[Any], core: Node, rest: list[Any]) -> Formula:
        positive = True
        for position, prefix in enumerate(prefixes):
            if isinstance(prefix, Tree):
                formula = self._build_quantifier(prefix, [Tree("operand", [*prefixes[position + 1 :], core]), *rest])
                break
            positive ^= prefix == "!" or not next(self.signs)
        else:
            if core.data == "group":
                formula = self.build_formula(core.children[0])
            else:
                formula = self.build_atom(core) if core.data == "atom" else self._build_comparison(core)
        return formula if positive else negate_formula(formula)

    def _build_quantifier(self, node: Node, body_items: list[Any]) -> Formula:
        keyword, *names = node.children
        bound = int(names.pop(0)) if keyword.type == "COUNTER" else 1
        self.quantifier_count += 1
        if self.quantifier_count > MAX_DEPTH:
            raise self.statement.problem(keyword, f"more than {MAX_DEPTH} quantifiers in one formula; split it")
        outer = dict(self.quantified)
        for name in names:
            if not isinstance(self._build_term(name), Variable):
                raise self.statement.problem(name, f"{name} is a constant; {keyword} takes variables")
            self.quantified[name] = Variable(str(name), self.statement.location(name.start_pos), self.quantifier_count)
        variables = tuple(dict.fromkeys(self.quantified[name] for name in names))
        body = self._build_sequence(body_items)
        self.quantified = outer
        if keyword.upper() == "FORALL":
            return Count(variables, negate_formula(body), 0, at_most=True)
        if keyword == "EXACTLY":
            return self._check_size(And((Count(variables, body, bound), Count(variables, body, bound, at_most=True))))
        return Count(variables, body, bound, at_most=keyword == "ATMOST")

    def _add_filter(self, node: Node, prefixes: list[Any]) -> None:
        alternatives: list[list[Formula]] = [[]]
        for child in node.children:
            if isinstance(child, Tree):
                alternatives[-1].append(self._build_comparison(child))
            elif child == "OR":
                alternatives.append([])
        condition = build_junction(Or, [build_junction(And, tests) for tests in alternatives])
        if prefixes or any(isinstance(term, Variable) and term.scope for term in walk(condition)):
            message = "a [...] filter takes no prefix and no quantified variable; write it without the brackets"
            raise Diagnostic(self.statement.location(), message)
        self.filter = build_junction(And, [self.filter, condition])

    def _build_comparison(self, node: Node) -> Comparison:
        left, symbol, right = node.children
        name, swapped, positive = COMPARISONS[symbol]
        sides = [self.build_atom(side) if isinstance(side, Tree) else self._build_term(side) for side in (left, right)]
        if swapped:
            sides.reverse()
        return Comparison(name, sides[0], sides[1], positive)

    def build_atom(self, node: Node) -> Atom:
        """Return the atom of an `atom` node, and record its `+` variables."""
        name, *arguments = node.children
        terms = []
        for argument in filter(None, arguments):
            plus, symbol, second, mark = argument.children
            if second:
                raise self.statement.problem(second, "expected ',' or ')'; put quotes around a constant with spaces")
            if mark:
                raise self.statement.problem(mark, f"'{mark}' belongs in the declaration of {name}")
            terms.append(term := self._build_term(symbol))
            if plus:
                if not isinstance(term, Variable) or term.scope:
                    raise self.statement.problem(plus, "'+' goes before a variable that is not quantified")
                self.expanded[term] = None
        return Atom(str(name), tuple(terms), location=self.statement.location(name.start_pos))

    def _build_term(self, token: Token) -> Term:
        location = self.statement.location(token.start_pos)
        is_lowercase = token[0] == "_" or token[0].islower()
        if token[0] == "?" or (is_lowercase and not self.marked_variables):
            return Variable(str(token), location, self.quantified[token].scope if token in self.quantified else 0)
        return Constant(unquote_constant(str(token)), location)
