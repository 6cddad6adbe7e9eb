"""Compiles conditions on observed facts into nested index joins for the machine."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mln_srl.errors import Diagnostic
from mln_srl.logic.grounding import machine
from mln_srl.logic.grounding.facts import DOMAIN, Symbols
from mln_srl.logic.grounding.store import MAX_COLUMNS
from mln_srl.logic.language.formulas import (
    And,
    Atom,
    Comparison,
    Constant,
    Count,
    Formula,
    Or,
    Term,
    Variable,
    free_variables,
    get_conjuncts,
    negate_formula,
)
from mln_srl.logic.language.program import Declaration, Rule

MAX_PLAN_LENGTH = 200_000
MAX_JOIN_DEPTH = 100

# Every fact of a world carries this variable as its first column, so that no join crosses worlds.
WORLD = Variable("#world")
# Tables that the grounder derives: the worlds, and the numbers that the constants of a type spell.
WORLDS, NUMBERS = "#worlds", "#numbers "


class Index(NamedTuple):
    table: str
    key: int
    width: int


@dataclass
class Code:
    """The instructions of all rules, and the registers and indexes that they use."""

    # The first word is no instruction, since its address is END.
    words: list[int] = field(default_factory=lambda: [0])
    ints: list[int] = field(default_factory=list)
    reals: list[float] = field(default_factory=list)
    indexes: dict[Index, int] = field(default_factory=dict)
    entries: list[int] = field(default_factory=list)
    # For each scan that can yield many rows: its rule, its index, and the loop that it runs in.
    loops: list[tuple[int, int, int]] = field(default_factory=list)
    has_units: bool = False

    def allocate_register(self, integer: int = 0, real: float = 1.0) -> int:
        """Return a new register that starts with the values `integer` and `real`."""
        self.ints.append(integer)
        self.reals.append(real)
        return len(self.ints) - 1


@dataclass(frozen=True)
class Context:
    """A point in a plan: the registers of the bound variables and matched atoms, and where to backtrack."""

    registers: Mapping[Variable | Atom, int]
    fail: int
    loop: int = -1
    depth: int = 0


# Emits the code that follows a match, and returns its address.
Continuation = Callable[[Context], int]


class JoinPlanner:
    """Plans for one rule. Each method emits instructions and returns the address to enter them at.

    The order of joins depends on the formula alone, never on the data, so a world's weights are summed in the
    same order in any batch.
    """

    def __init__(
        self,
        code: Code,
        rule: Rule,
        declarations: Mapping[str, Declaration],
        symbols: Symbols,
        shared: Collection[str],
    ) -> None:
        self.code = code
        self.rule = rule
        self.declarations = declarations
        self.symbols = symbols
        self.shared = shared
        self.start = len(code.words)

    def emit(self, operation: int, success: int, failure: int, *operands: int) -> int:
        """Append one instruction, and return its address. Raises a `Diagnostic` if the plan is too long."""
        address = len(self.code.words)
        if address - self.start > MAX_PLAN_LENGTH:
            raise self.build_complexity_error()
        self.code.words += operation, success, failure, *operands
        return address

    def build_complexity_error(self) -> Diagnostic:
        return Diagnostic(self.rule.location, "this formula has too many conditions or alternatives; split it")

    def plan_join(
        self, conditions: Sequence[Formula], required: Sequence[Variable], context: Context, continuation: Continuation
    ) -> int:
        """Reach `continuation` once for each binding of the `required` variables that satisfies `conditions`."""
        if context.depth > MAX_JOIN_DEPTH:
            raise self.build_complexity_error()
        bound = context.registers
        pending = [part for condition in conditions for part in get_conjuncts(condition)]
        pending = [
            condition
            for condition in dict.fromkeys(pending)
            if not (isinstance(condition, Atom) and condition in bound)
        ]
        generators = [condition for condition in pending if isinstance(condition, Atom) and condition.positive]
        others = [condition for condition in pending if condition not in generators]
        generators = generators or [
            atom for condition in others for atom in _get_compared_atoms(condition) if atom not in bound
        ]
        tests = [
            condition for condition in others if WORLD in bound and all(v in bound for v in free_variables(condition))
        ]
        if tests:
            rest = self.plan_join(
                [condition for condition in pending if condition not in tests], required, context, continuation
            )
            return self.plan_test(And(tuple(tests)), context, rest, context.fail)

        def resume(inner: Context) -> int:
            return self.plan_join(pending, required, inner, continuation)

        if generators:
            return self.plan_scan(min(generators, key=lambda atom: self.estimate_cost(atom, context)), context, resume)
        if choice := next(
            (condition for condition in others if isinstance(condition, Or) and any(map(_can_bind, condition.parts))),
            None,
        ):
            # Each alternative excludes those before it, so that no grounding is reached twice.
            address = context.fail
            for position in reversed(range(len(choice.parts))):
                case = [choice.parts[position], *map(negate_formula, choice.parts[:position])]
                remaining = [condition for condition in pending if condition is not choice]
                address = self.plan_join(
                    [*case, *remaining], required, replace(context, fail=address, depth=context.depth + 1), continuation
                )
            return address
        if unbound := next((variable for variable in required if variable not in bound), None):
            return self.plan_scan(Atom(DOMAIN + self.rule.types[unbound], (unbound,)), context, resume)
        return continuation(context) if WORLD in bound else self.plan_scan(Atom(WORLDS, ()), context, resume)

    def estimate_cost(self, atom: Atom, context: Context) -> tuple[int, ...]:
        """Return a sort key: look-ups of one row first, then atoms with bound variables, then the most selective."""
        variables = [term for term in atom.terms if isinstance(term, Variable)]
        unbound = sum(variable not in context.registers for variable in variables)
        is_connected = unbound < len(variables)
        constants = len(atom.terms) - len(variables)
        if self.is_unique(atom, context):
            return 0, unbound > 0, -constants
        if is_connected:
            return 1, unbound, -constants
        # With no bound variable, an atom that binds more variables spares more joins.
        return 2, atom.predicate in self.shared, -constants, -unbound

    def is_unique(self, atom: Atom, context: Context) -> bool:
        """Return whether at most one fact can match `atom` in `context`."""
        declaration = self.declarations.get(atom.predicate)
        key = [atom.terms[position] for position in declaration.key] if declaration else list(atom.terms)
        key += [] if self.is_shared(atom) else [WORLD]
        return all(isinstance(term, Constant) or term in context.registers for term in key)

    def is_shared(self, atom: Atom) -> bool:
        return atom.predicate in self.shared

    def get_term_register(self, term: Term, type_name: str, context: Context) -> int:
        if isinstance(term, Variable):
            return context.registers[term]
        return self.code.allocate_register(self.symbols.encode_name(type_name, term.name))

    def plan_scan(self, atom: Atom, context: Context, continuation: Continuation, first_only: bool = False) -> int:
        """Loop over the facts that match `atom`, or take only the first if `first_only`, binding its new variables."""
        declaration = self.declarations.get(atom.predicate)
        columns = list(zip(atom.terms, declaration.types if declaration else [""] * len(atom.terms), strict=True))
        if not self.is_shared(atom):
            columns.insert(0, (WORLD, ""))
        if len(columns) > MAX_COLUMNS:
            raise Diagnostic(self.rule.location, f"an atom or a template has {MAX_COLUMNS} variables or more; split it")
        row = self.code.allocate_register()
        registers = {**context.registers, atom: row}
        keys, outputs, repeats = [], [], []
        for column, (term, type_name) in enumerate(columns):
            if isinstance(term, Constant) or term in context.registers:
                keys += [column, self.get_term_register(term, type_name, context)]
                continue
            outputs += [column, register := self.code.allocate_register()]
            if registers.setdefault(term, register) != register:
                repeats.append((registers[term], register))
        specification = Index(atom.predicate, sum(1 << column for column in keys[::2]), len(columns))
        index = self.code.indexes.setdefault(specification, len(self.code.indexes))
        address = self.emit(
            machine.SCAN, 0, context.fail, index, row, len(keys) // 2, len(outputs) // 2, *keys, *outputs
        )
        inner = Context(registers, context.fail, context.loop, context.depth + 1)
        if not first_only and not self.is_unique(atom, context):
            self.code.loops.append((len(self.code.entries), index, context.loop))
            inner = replace(inner, fail=self.emit(machine.NEXT, address, 0), loop=len(self.code.loops) - 1)
        following = continuation(inner)
        for left, right in repeats:
            following = self.emit(machine.EQUAL, following, inner.fail, left, right)
        self.code.words[address + 1] = following
        return address

    def plan_test(self, condition: Formula, context: Context, on_true: int, on_false: int) -> int:
        """Branch to `on_true` or `on_false` on a `condition` whose free variables are all bound."""
        match condition:
            case And(parts):
                for part in reversed(parts):
                    on_true = self.plan_test(part, context, on_true, on_false)
                return on_true
            case Or(parts):
                for part in reversed(parts):
                    on_false = self.plan_test(part, context, on_true, on_false)
                return on_false
            case Count(at_most=True) | Atom(positive=False) | Comparison(positive=False):
                return self.plan_test(negate_formula(condition), context, on_false, on_true)
            case Count(variables, body, bound):
                if bound <= 0:
                    return on_true
                counter = self.code.allocate_register()
                loop = self.plan_join(
                    [body],
                    variables,
                    replace(context, fail=on_false),
                    lambda inner: self.emit(machine.TALLY, on_true, inner.fail, counter, bound),
                )
                return self.emit(machine.RESET, loop, 0, counter)
            case Atom():
                return self.plan_scan(condition, replace(context, fail=on_false), lambda _: on_true)
            case _:
                return self.plan_comparison(condition, replace(context, fail=on_false), on_true)

    def plan_comparison(self, comparison: Comparison, context: Context, on_true: int) -> int:
        """Go to `on_true` if `comparison` holds, and else backtrack."""
        left, right = comparison.left, comparison.right
        if not comparison.numeric:
            assert not isinstance(left, Atom) and not isinstance(right, Atom)
            type_name = next((self.rule.types[side] for side in (left, right) if isinstance(side, Variable)), "")
            if not type_name:
                return on_true if left == right else context.fail
            sides = self.get_term_register(left, type_name, context), self.get_term_register(right, type_name, context)
            if comparison.operator == "=":
                return self.emit(machine.EQUAL, on_true, context.fail, *sides)
            if any(self.rule.types[side] != type_name for side in free_variables(comparison)):
                return on_true
            address = self.emit(machine.LESS, on_true, context.fail, *sides)
            return self.emit(machine.TO_REAL, self.emit(machine.TO_REAL, address, 0, sides[0]), 0, sides[1])

        def emit_comparison(first: int, second: int) -> int:
            if comparison.operator == "<":
                return self.emit(machine.LESS, on_true, context.fail, first, second)
            rest = (
                self.emit(machine.AT_MOST, on_true, context.fail, second, first)
                if comparison.operator == "="
                else on_true
            )
            return self.emit(machine.AT_MOST, rest, context.fail, first, second)

        return self.plan_real_value(
            left,
            context,
            lambda first: self.plan_real_value(right, context, lambda second: emit_comparison(first, second)),
        )

    def plan_real_value(self, side: Term | Atom, context: Context, continuation: Callable[[int], int]) -> int:
        """Load the number that one `side` of a comparison stands for, or backtrack if it has none."""
        if isinstance(side, Constant):
            return continuation(self.code.allocate_register(real=float(side.name)))
        if isinstance(side, Variable) and self.rule.types[side] in self.symbols.integers:
            return self.emit(machine.TO_REAL, continuation(context.registers[side]), 0, context.registers[side])
        atom = side if isinstance(side, Atom) else Atom(NUMBERS + self.rule.types[side], (side,))
        return self.plan_scan(atom, context, lambda inner: continuation(inner.registers[atom]))


def _get_compared_atoms(formula: Formula) -> list[Atom]:
    """Return the facts whose values a comparison needs, and without which it is false."""
    sides = (formula.left, formula.right) if isinstance(formula, Comparison) and formula.positive else ()
    return [side for side in sides if isinstance(side, Atom)]


def _can_bind(formula: Formula) -> bool:
    """Return whether `formula` can generate bindings, rather than only test them."""
    if isinstance(formula, And | Or):
        return any(map(_can_bind, formula.parts))
    return (isinstance(formula, Atom) and formula.positive) or bool(_get_compared_atoms(formula))
