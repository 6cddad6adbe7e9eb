"""Checks a rule against the declarations, and gives each variable its type."""

from collections import Counter
from collections.abc import Iterator, Mapping

from mln_srl.errors import Diagnostic, SourceLocation, suggest_name
from mln_srl.logic.language.formulas import (
    Atom,
    Comparison,
    Constant,
    Count,
    Variable,
    format_constant,
    iter_atoms,
    parse_number,
    walk,
)
from mln_srl.logic.language.program import Declaration, Rule

ALCHEMY_BUILT_INS = {"greaterThan", "lessThan", "greaterThanEq", "lessThanEq", "substr"}


def check_signature(
    declarations: Mapping[str, Declaration], name: str, arity: int, location: SourceLocation
) -> Diagnostic | None:
    """Return a diagnostic at `location` unless `declarations` has a predicate `name` of this `arity`."""
    if name not in declarations and name in ALCHEMY_BUILT_INS:
        return Diagnostic(
            location, f"Alchemy's built-in predicate {name} is not supported; use a comparison such as x < y"
        )
    if name not in declarations:
        return Diagnostic(location, f"{name} is not a declared predicate{suggest_name(name, declarations)}")
    types = declarations[name].types
    if arity != len(types):
        return Diagnostic(location, f"{name} takes {len(types)} arguments, not {arity}: {name}({', '.join(types)})")
    return None


def assign_types(rule: Rule, declarations: Mapping[str, Declaration]) -> Iterator[Diagnostic]:
    """Fill `rule.types` from `declarations`, and yield the type errors."""
    signatures_match = True
    for atom in iter_atoms(rule.whole):
        if diagnostic := check_signature(declarations, atom.predicate, len(atom.terms), atom.location):
            signatures_match = False
            yield diagnostic
            continue
        for term, type_name in zip(atom.terms, declarations[atom.predicate].types, strict=True):
            if isinstance(term, Variable) and rule.types.setdefault(term, type_name) != type_name:
                message = f"{term.name} is a variable of type {rule.types[term]}, but {type_name} is needed here"
                yield Diagnostic(term.location, f"{message}; for the constant, write {format_constant(term.name)}")
    if not signatures_match:
        return
    nodes = list(walk(rule.whole))
    free = {node.name for node in nodes if isinstance(node, Variable) and not node.scope}
    for node in nodes:
        if isinstance(node, Comparison):
            yield from _check_comparison(node, rule)
        elif isinstance(node, Count):
            for variable in node.variables:
                if variable not in rule.types:
                    yield Diagnostic(
                        variable.location, f"{variable.name} is quantified, but no atom in the scope uses it"
                    )
                elif variable.name in free:
                    message = f"{variable.name} is also used outside this quantifier; widen the brackets or rename it"
                    yield Diagnostic(variable.location, message)


def _check_comparison(comparison: Comparison, rule: Rule) -> Iterator[Diagnostic]:
    sides = comparison.left, comparison.right
    for side in sides:
        if isinstance(side, Variable) and side not in rule.types:
            yield Diagnostic(
                side.location, f"{side.name} is in no atom; for the constant, write {format_constant(side.name)}"
            )
        elif isinstance(side, Constant) and comparison.numeric and parse_number(side.name) is None:
            yield Diagnostic(side.location, f"{format_constant(side.name)} is not a number")
    type_names = {rule.types[side] for side in sides if isinstance(side, Variable) and side in rule.types}
    if len(type_names) > 1 and comparison.operator == "=" and not comparison.numeric:
        yield Diagnostic(comparison.left.location, f"the types {' and '.join(sorted(type_names))} cannot be compared")


def iter_constants(rule: Rule, declarations: Mapping[str, Declaration]) -> Iterator[tuple[str, Constant, bool]]:
    """Yield the type of each constant of a well-typed `rule`, the constant, and whether it occurs in an atom."""
    for node in walk(rule.whole):
        if isinstance(node, Atom):
            for term, type_name in zip(node.terms, declarations[node.predicate].types, strict=True):
                if isinstance(term, Constant):
                    yield type_name, term, True
        elif isinstance(node, Comparison) and not node.numeric:
            for side, opposite in ((node.left, node.right), (node.right, node.left)):
                if isinstance(side, Variable) and isinstance(opposite, Constant):
                    yield rule.types[side], opposite, False


def find_singleton_variables(rule: Rule) -> Iterator[tuple[Variable, Diagnostic]]:
    """Yield each variable of `rule` that may be an unquoted constant, as in `prep(a, durante)`, with a warning."""
    for variable, count in Counter(node for node in walk(rule.whole) if isinstance(node, Variable)).items():
        if count == 1 and not variable.scope and variable not in rule.expanded and variable.name[0] not in "_?":
            message = (
                f"{variable.name} is a variable used once; for the constant, write {format_constant(variable.name)}"
            )
            yield variable, Diagnostic(variable.location, f"{message}, and for any value, _{variable.name}")
