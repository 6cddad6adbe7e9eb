"""First-order formulas, always in negation normal form: only atoms and comparisons carry a sign."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from mln_srl.errors import SourceLocation

NO_LOCATION = SourceLocation("", 0, 0, "")
# The comparison behind `#unique`: the left constant comes first in its domain, or is of another type.
PRECEDES = "precedes"


@dataclass(frozen=True)
class Variable:
    name: str
    location: SourceLocation = field(default=NO_LOCATION, compare=False, repr=False)
    # Distinguishes a quantified variable from others of the same name.
    scope: int = 0


@dataclass(frozen=True)
class Constant:
    name: str
    location: SourceLocation = field(default=NO_LOCATION, compare=False, repr=False)


Term = Variable | Constant


@dataclass(frozen=True)
class Atom:
    predicate: str
    terms: tuple[Term, ...]
    positive: bool = True
    location: SourceLocation = field(default=NO_LOCATION, compare=False, repr=False)


@dataclass(frozen=True)
class Comparison:
    """`left = right`, `<` or `<=`. An atom on either side stands for the real value of its fact."""

    operator: str
    left: Term | Atom
    right: Term | Atom
    positive: bool = True

    @property
    def numeric(self) -> bool:
        return self.operator in ("<", "<=") or isinstance(self.left, Atom) or isinstance(self.right, Atom)


@dataclass(frozen=True)
class And:
    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Formula", ...]


@dataclass(frozen=True)
class Count:
    """At least, or at most, `bound` bindings of `variables` make `body` true. Every quantifier is one of these."""

    variables: tuple[Variable, ...]
    body: "Formula"
    bound: int
    at_most: bool = False


Formula = Atom | Comparison | And | Or | Count
TRUE = And(())
FALSE = Or(())


def build_junction(junction_type: type[And] | type[Or], parts: Iterable[Formula]) -> Formula:
    """Return the `junction_type` of `parts`, flattened and with TRUE and FALSE simplified away."""
    flat: list[Formula] = []
    for part in parts:
        if isinstance(part, junction_type):
            flat += part.parts
        elif isinstance(part, And | Or) and not part.parts:
            return part
        else:
            flat.append(part)
    return flat[0] if len(flat) == 1 else junction_type(tuple(flat))


def negate_formula(formula: Formula) -> Formula:
    """Return the negation of `formula`, in negation normal form."""
    match formula:
        case And(parts):
            return Or(tuple(map(negate_formula, parts)))
        case Or(parts):
            return And(tuple(map(negate_formula, parts)))
        case Count(variables, body, bound, at_most):
            return Count(variables, body, bound + 1 if at_most else bound - 1, not at_most)
        case _:
            return replace(formula, positive=not formula.positive)


def get_conjuncts(formula: Formula) -> tuple[Formula, ...]:
    """Return the parts of `formula` if it is a conjunction, and else `formula` alone."""
    return formula.parts if isinstance(formula, And) else (formula,)


def walk(node: Formula | Term) -> Iterator[Formula | Term]:
    """Yield `node` and all its descendants, in written order."""
    yield node
    match node:
        case Atom(_, terms):
            yield from terms
        case Comparison(_, left, right):
            yield from walk(left)
            yield from walk(right)
        case And(parts) | Or(parts):
            for part in parts:
                yield from walk(part)
        case Count(_, body):
            yield from walk(body)


def iter_atoms(formula: Formula) -> Iterator[Atom]:
    """Yield the atoms of `formula`, in written order."""
    return (node for node in walk(formula) if isinstance(node, Atom))


def free_variables(formula: Formula) -> list[Variable]:
    """Return the distinct variables of `formula` that no quantifier binds, in written order."""
    nodes = list(walk(formula))
    quantified = {variable for node in nodes if isinstance(node, Count) for variable in node.variables}
    return list(dict.fromkeys(node for node in nodes if isinstance(node, Variable) and node not in quantified))


def parse_number(name: str) -> float | None:
    """Return the number that the constant `name` spells, or None."""
    return float(name) if re.fullmatch(r"[-+]?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?", name) else None


def format_constant(name: str) -> str:
    """Return `name` as a file writes it: quoted, unless it is a number or a capitalised word."""
    if parse_number(name) is not None or (name[:1].isupper() and re.fullmatch(r"\w+", name)):
        return name
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'
