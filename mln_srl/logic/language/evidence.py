"""Reads `.db` files: one ground atom a line, with `---` between worlds.

`!a(X)` is a false atom, `0.3 a(X)` is soft evidence, and `a(X) = 0.7` is a fact with a real value.
"""

import math
import re
from dataclasses import dataclass, field

from mln_srl.errors import Diagnostic, SourceError
from mln_srl.logic.language.formulas import Comparison, iter_atoms, parse_number, walk
from mln_srl.logic.language.program import Declaration, Program
from mln_srl.logic.language.reader import CONTINUED, DOMAIN, read_domain
from mln_srl.logic.language.source import Statement, split_statements, unquote_constant
from mln_srl.logic.language.typecheck import check_signature

# A regular expression, not the lark grammar, because evidence runs to millions of lines.
CONSTANT = re.compile(r'"(?:[^"\\\n]|\\.)*"|[“”][^“”\n]*[“”]|[^\s,()"“”?!][^\s,()"“”]*')
LINE = re.compile(
    rf"""\s*(?:(?P<probability>[0-9.]+(?:[eE]-?[0-9]+)?)\s+)?(?P<negated>!)?\s*(?P<name>[^\W\d][\w'.:·-]*)?\s*
    (?:\(\s*(?P<constants>(?:{CONSTANT.pattern})(?:\s*,\s*(?:{CONSTANT.pattern}))*)?\s*
    (?P<closed>\)\s*(?:=\s*(?P<value>\S+)|\.)?\s*)?)?""",
    re.VERBOSE,
)
SEPARATOR = re.compile(r"\s*-{3,}\s*")
FUNCTION_VALUE = re.compile(r"\s*\w+\s*=\s*\w+\(")
TRUTH_VALUES = {"true": "1", "false": "0"}

Constants = tuple[str, ...]


@dataclass
class World:
    """What is known in one world, by predicate. A true atom has a real value, which is 1 unless given."""

    true: dict[str, dict[Constants, float]] = field(default_factory=dict)
    false: dict[str, dict[Constants, float]] = field(default_factory=dict)
    # Atoms with a probability strictly between 0 and 1.
    soft: dict[str, dict[Constants, float]] = field(default_factory=dict)
    # By type, constants that exist here even if no atom has them.
    domains: dict[str, dict[Constants, float]] = field(default_factory=dict)


def find_compared_predicates(program: Program) -> set[str]:
    """Return the predicates whose real values a comparison of `program` reads."""
    comparisons = [node for rule in program.rules for node in walk(rule.whole) if isinstance(node, Comparison)]
    return {atom.predicate for comparison in comparisons for atom in iter_atoms(comparison)}


def find_valued_predicates(program: Program) -> set[str]:
    """Return the predicates whose real values a comparison or a factor of `program` reads."""
    return find_compared_predicates(program) | {rule.factor.predicate for rule in program.rules if rule.factor}


def read_evidence(program: Program, text: str, name: str = "<text>") -> list[World]:
    """Return the worlds in `text`. Raises a `SourceError`, which calls the file `name`, with all its errors."""
    reader = _EvidenceReader(program)
    diagnostics = []
    for statement in split_statements(text, name, CONTINUED if "{" in text else None):
        try:
            reader.read_statement(statement)
        except Diagnostic as diagnostic:
            diagnostics.append(diagnostic)
    if diagnostics:
        raise SourceError(diagnostics)
    # A `---` before the first world or after the last one opens no other.
    return [world for world in reader.worlds if world != World()] or [World()]


class _EvidenceReader:
    def __init__(self, program: Program) -> None:
        self.worlds = [World()]
        self._declarations = program.declarations
        self._compared = find_compared_predicates(program)
        self._valued = find_valued_predicates(program)
        self._boolean = {atom.predicate for rule in program.rules for atom in iter_atoms(rule.whole)} - self._valued
        # For each functional argument of the current world: its true atom, and the total of its soft evidence.
        self._functional_atoms: dict[tuple[str, Constants], Constants] = {}
        self._functional_totals: dict[tuple[str, Constants], float] = {}

    def read_statement(self, statement: Statement) -> None:
        if SEPARATOR.fullmatch(statement.text):
            self.worlds.append(World())
            self._functional_atoms.clear()
            self._functional_totals.clear()
        elif DOMAIN.match(statement.text):
            type_name, members = read_domain(statement)
            self.worlds[-1].domains.setdefault(type_name, {}).update({(member,): 1.0 for member in members})
        else:
            self._read_atom(statement)

    def _read_atom(self, statement: Statement) -> None:
        match = LINE.match(statement.text)
        assert match
        if not match["name"] or not match["closed"] or match.end() < len(statement.text):
            message = 'expected one atom of constants, such as likes(Ann, "café")'
            if FUNCTION_VALUE.match(statement.text):
                message = (
                    "Alchemy's functions are not supported; write an atom of a predicate with a ! argument instead"
                )
            raise Diagnostic(statement.location(match.end()), message)
        name = match["name"]
        constants = tuple(map(unquote_constant, CONSTANT.findall(match["constants"] or "")))
        declaration = self._declarations.get(name)
        if declaration is None or len(declaration.types) != len(constants):
            diagnostic = check_signature(
                self._declarations, name, len(constants), statement.location(match.start("name"))
            )
            assert diagnostic
            raise diagnostic
        probability = value = 1.0
        if match["probability"] or match["value"]:
            probability, value = self._read_numbers(statement, match)
        self._add_atom(statement, declaration, constants, 1 - probability if match["negated"] else probability, value)

    def _read_numbers(self, statement: Statement, match: re.Match[str]) -> tuple[float, float]:
        """Return the probability and the real value of an atom."""
        name = match["name"]
        probability = parse_number(f"0{match['probability'] or 1}")
        if probability is None or probability > 1:
            raise Diagnostic(statement.location(), f"a probability is in [0, 1], got {match['probability']}")
        value_text = (match["value"] or "1").lower()
        value = parse_number(TRUTH_VALUES.get(value_text, value_text))
        if value is None or not math.isfinite(value):
            raise Diagnostic(statement.location(match.start("value")), "expected a number, such as 0.7")
        if 0 < probability < 1 and (match["value"] or name in self._valued):
            message = f"a fact with a real value cannot be soft evidence; give the value as {name}(...) = 0.7"
            raise Diagnostic(statement.location(), message)
        if 0 < value < 1 and name in self._boolean:
            message = f"no formula reads the real value of {name}; for a probability, write {value:g} {name}(...)"
            raise Diagnostic(statement.location(match.start("value")), message)
        # Only a comparison can tell a fact whose value is 0 from a false one.
        if value == 0 and name not in self._compared:
            return 1 - probability, 1.0
        return probability, value

    def _add_atom(
        self, statement: Statement, declaration: Declaration, constants: Constants, probability: float, value: float
    ) -> None:
        name = declaration.name
        world = self.worlds[-1]
        atoms = world.true if probability == 1 else world.false if probability == 0 else world.soft
        number = probability if atoms is world.soft else value
        for earlier_atoms in (world.true, world.false, world.soft):
            if constants in earlier_atoms.get(name, ()):
                if earlier_atoms is not atoms or atoms[name][constants] != number:
                    raise Diagnostic(statement.location(), "this contradicts an earlier line about the same atom")
                return
        atoms.setdefault(name, {})[constants] = number
        if probability == 0 or declaration.functional is None:
            return
        key = name, tuple(constants[position] for position in declaration.key)
        if probability == 1 and (earlier := self._functional_atoms.setdefault(key, constants)) != constants:
            message = f"{name} has one value here, and an earlier line gives it {earlier[declaration.functional]}"
            raise Diagnostic(statement.location(), message)
        total = self._functional_totals[key] = self._functional_totals.get(key, 0.0) + probability
        if total > 1.001:
            raise Diagnostic(statement.location(), f"{name} has one value here, but the probabilities sum to {total:g}")
