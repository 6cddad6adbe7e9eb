"""Plans the grounding of one rule: which joins find its groundings, and what each adds to the network."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto

from mln_srl.errors import Diagnostic
from mln_srl.logic.grounding import machine
from mln_srl.logic.grounding.facts import Symbols
from mln_srl.logic.grounding.joins import Code, Context, Index, JoinPlanner
from mln_srl.logic.language.formulas import (
    FALSE,
    TRUE,
    And,
    Atom,
    Comparison,
    Count,
    Formula,
    Or,
    Variable,
    build_junction,
    free_variables,
    iter_atoms,
    negate_formula,
    walk,
)
from mln_srl.logic.language.program import Declaration, Rule

# Past this many cases, the rest of a formula's conditions are tested for each grounding instead.
MAX_CASES = 64
# The table of a rule's learned weights is named by this and the rule's text.
WEIGHTS = "#weights "


class Mode(Enum):
    # A grounding with one hidden atom is only a number added to a score.
    FOLD = auto()
    # Every grounding is a gate, with the constants of its `+` variables, so that each weight can be traced. The
    # groundings of a rule that reduce to the same literal share one gate.
    TRACE = auto()
    # As TRACE, with a weight of 1 and no shared gates.
    LEARN = auto()


@dataclass(frozen=True)
class Schema:
    """What planning needs to know beside the rule."""

    declarations: Mapping[str, Declaration]
    symbols: Symbols
    # For each hidden predicate, the observed table that has a row for each of its random variables.
    hidden: Mapping[str, str]
    shared: Collection[str]

    def is_observed(self, formula: Formula) -> bool:
        """Return whether `formula` has no hidden atom."""
        return not any(atom.predicate in self.hidden for atom in iter_atoms(formula))

    def get_scope_atom(self, atom: Atom) -> Atom:
        """Return the fact that lists the random variable of the hidden `atom`."""
        key = self.declarations[atom.predicate].key
        return Atom(self.hidden[atom.predicate], tuple(atom.terms[position] for position in key))

    def find_row_variable(self, rule: Rule) -> Variable | None:
        """Return the `+` variable that only names the value of the one hidden atom, as in `... => role(a, +r)`.

        Its weights form a row, which is added to a row of scores without enumerating the values.
        """
        hidden = [atom for atom in iter_atoms(rule.formula) if atom.predicate in self.hidden]
        nodes = list(walk(rule.whole))
        if len(hidden) != 1 or any(isinstance(node, Count) and not self.is_observed(node) for node in nodes):
            return None
        position = self.declarations[hidden[0].predicate].functional
        value = None if position is None else hidden[0].terms[position]
        return value if isinstance(value, Variable) and value in rule.expanded and nodes.count(value) == 1 else None

    def weight_columns(self, rule: Rule) -> list[Variable]:
        """Return the columns of the learned weights of `rule`: its `+` variables, with the row variable last."""
        last = self.find_row_variable(rule)
        return sorted(rule.expanded, key=lambda variable: variable == last)


class RulePlanner(JoinPlanner):
    def __init__(self, code: Code, rule: Rule, schema: Schema, mode: Mode) -> None:
        super().__init__(code, rule, schema.declarations, schema.symbols, schema.shared)
        self.schema = schema
        self.mode = mode

    def plan_rule(self) -> None:
        """Emit the rule's instructions and its entry address. Raises a `Diagnostic` if it cannot be grounded."""
        rule, schema = self.rule, self.schema
        if rule.weight_function and self.mode is not Mode.LEARN:
            raise Diagnostic(rule.location, "domSize is not supported in a fixed weight or in the labeller's rules")
        for node in walk(rule.whole):
            if (isinstance(node, Comparison) or node is rule.factor) and not schema.is_observed(node):
                raise Diagnostic(
                    rule.location, "only an observed fact has a real value, not an atom that is being inferred"
                )
        self.weights = None
        if WEIGHTS + rule.text in schema.shared:
            self.weights = Atom(WEIGHTS + rule.text, tuple(schema.weight_columns(rule)))
        by_rows = self.mode is Mode.LEARN or (self.mode is Mode.FOLD and self.weights)
        self.row_variable = schema.find_row_variable(rule) if by_rows else None
        required = [variable for variable in free_variables(rule.whole) if variable != self.row_variable]
        common_conditions = [rule.filter, rule.factor or TRUE, *self.get_scope_atoms(rule.formula)]
        address = machine.END
        for conditions, residue in reversed(self.split_cases(rule.formula)):
            # A grounding that the evidence decides weighs the same in every world, unless it is hard and false.
            if residue == TRUE or (residue == FALSE and not rule.hard):
                continue

            def plan_residue(context: Context, residue: Formula = residue) -> int:
                return self.plan_weight(residue, context)

            address = self.plan_join([*conditions, *common_conditions], required, Context({}, address), plan_residue)
        self.code.entries.append(address)

    def get_scope_atoms(self, formula: Formula) -> list[Atom]:
        """Return the facts without which the hidden atoms of `formula`, and so its grounding, do not exist."""
        if isinstance(formula, And | Or):
            return [scope for part in formula.parts for scope in self.get_scope_atoms(part)]
        is_hidden = isinstance(formula, Atom) and formula.predicate in self.schema.hidden
        return [self.schema.get_scope_atom(formula)] if is_hidden and isinstance(formula, Atom) else []

    def split_cases(self, formula: Formula) -> list[tuple[list[Formula], Formula]]:
        """Split `formula` on its observed parts: return exclusive lists of conditions, each with the residue."""
        if self.schema.is_observed(formula):
            return [([formula], TRUE), ([negate_formula(formula)], FALSE)]
        if not isinstance(formula, And | Or):
            return [([], formula)]
        junction = type(formula)
        neutral, decisive = (TRUE, FALSE) if junction is And else (FALSE, TRUE)
        observed = [part for part in formula.parts if self.schema.is_observed(part)]
        hidden = [part for part in formula.parts if part not in observed]
        cases: list[tuple[list[Formula], Formula]] = [([], neutral)]
        for part in [build_junction(junction, observed), *hidden] if observed else hidden:
            splits = self.split_cases(part)
            if sum(1 if residue == decisive else len(splits) for _, residue in cases) > MAX_CASES:
                splits = [([], part)]
            cases = [
                ([*conditions, *more], build_junction(junction, [residue, rest]))
                for conditions, residue in cases
                for more, rest in ([([], decisive)] if residue == decisive else splits)
            ]
        return cases

    def plan_weight(self, residue: Formula, context: Context) -> int:
        """Look up the weight of a grounding whose variables are bound, and go on to add `residue`."""
        if self.weights is None:
            weight = self.code.allocate_register(real=1.0 if self.mode is Mode.LEARN else self.rule.weight)
            return self.plan_grounding(residue, context, weight)
        weights = self.weights
        by_rows = self.row_variable is not None
        return self.plan_scan(
            weights, context, lambda inner: self.plan_grounding(residue, inner, inner.registers[weights]), by_rows
        )

    def plan_grounding(self, residue: Formula, context: Context, weight: int) -> int:
        """Add `residue` to the scores or to the gates, with the weight in the register `weight`."""
        factor = context.registers[self.rule.factor] if self.rule.factor else self.code.allocate_register()
        if isinstance(residue, Atom) and self.mode is Mode.FOLD and not self.rule.hard:
            # Rewarding a false atom is penalising a true one, but for a constant.
            operands = *self.get_variable_operands(residue, context), residue.positive, factor
            if self.row_variable and self.weights:
                width = len(self.weights.terms)
                index = self.code.indexes[Index(self.weights.predicate, (1 << width - 1) - 1, width)]
                return self.emit(machine.ADD_ROW, context.fail, 0, *operands, index, weight)
            return self.emit(machine.ADD, context.fail, 0, *operands, self.get_value_register(residue, context), weight)
        key_variables = self.schema.weight_columns(self.rule) if self.mode is not Mode.FOLD else []
        keys = [context.registers[variable] for variable in key_variables if variable != self.row_variable]
        if isinstance(residue, Atom) and self.mode is not Mode.LEARN and not keys:
            # Variables that the hidden atom does not use can repeat its grounding millions of times.
            self.code.has_units = True
            operands = *self.get_variable_operands(residue, context), residue.positive, factor
            return self.emit(
                machine.UNIT, context.fail, 0, *operands, self.get_value_register(residue, context), weight
            )
        counter = self.code.allocate_register()
        body = self.plan_gate(Or((residue,)) if isinstance(residue, Atom) else residue, context, counter, context.fail)
        return self.emit(machine.OPEN_ROOT, body, 0, counter, weight, factor, len(keys), *keys)

    def get_variable_operands(self, atom: Atom, context: Context) -> tuple[int, int]:
        return list(self.schema.hidden).index(atom.predicate), context.registers[self.schema.get_scope_atom(atom)]

    def get_value_register(self, atom: Atom, context: Context) -> int:
        declaration = self.declarations[atom.predicate]
        if declaration.functional is None:
            return self.code.allocate_register(1)
        term = atom.terms[declaration.functional]
        if term == self.row_variable:
            return self.code.allocate_register(0)
        return self.get_term_register(term, declaration.types[declaration.functional], context)

    def plan_input(self, formula: Formula, context: Context, following: int) -> int:
        """Make `formula` one input of the open gate, and go to `following`."""
        if formula not in (TRUE, FALSE) and self.schema.is_observed(formula):
            return self.plan_test(
                formula, context, self.plan_input(TRUE, context, following), self.plan_input(FALSE, context, following)
            )
        if isinstance(formula, Atom):
            operands = (
                *self.get_variable_operands(formula, context),
                formula.positive,
                self.get_value_register(formula, context),
            )
            return self.emit(machine.LITERAL, following, 0, *operands)
        counter = self.code.allocate_register()
        return self.emit(machine.OPEN, self.plan_gate(formula, context, counter, following), 0, counter)

    def plan_gate(self, formula: Formula, context: Context, counter: int, following: int) -> int:
        """Emit the inputs of `formula`, close the open gate, and go to `following`."""
        if isinstance(formula, And | Or):
            threshold = self.code.allocate_register(len(formula.parts) if isinstance(formula, And) else 1)
            address = self.emit(machine.CLOSE, following, 0, counter, threshold, False)
            for part in reversed(formula.parts):
                address = self.plan_input(part, context, address)
            return address
        assert isinstance(formula, Count)
        address = self.emit(
            machine.CLOSE, following, 0, counter, self.code.allocate_register(formula.bound), formula.at_most
        )
        for conditions, residue in reversed(self.split_cases(formula.body)):
            if residue == FALSE:
                continue

            def plan_member(inner: Context, residue: Formula = residue, at_most: bool = formula.at_most) -> int:
                # "At most k of n are true" is "at least n - k are false", so there the counter is n.
                # For "at least k" it counts the members that the evidence already makes true.
                done = self.emit(machine.COUNT, inner.fail, 0, counter) if at_most or residue == TRUE else inner.fail
                return (
                    done
                    if residue == TRUE
                    else self.plan_input(negate_formula(residue) if at_most else residue, inner, done)
                )

            conditions = [*conditions, *self.get_scope_atoms(formula.body)]
            address = self.plan_join(conditions, formula.variables, replace(context, fail=address), plan_member)
        return address
