"""Grounds a program over batches of worlds. Each rule is planned once, whatever the number of batches."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mln_srl.errors import Diagnostic, SourceError
from mln_srl.logic.grounding import machine
from mln_srl.logic.grounding.facts import DOMAIN, OPTIONS, Facts, Symbols, Table
from mln_srl.logic.grounding.joins import NUMBERS, WORLDS, Code, Index
from mln_srl.logic.grounding.machine import Database, Executable, LazyFilter, Output
from mln_srl.logic.grounding.network import Network
from mln_srl.logic.grounding.planner import WEIGHTS, Mode, RulePlanner, Schema
from mln_srl.logic.grounding.store import FIELD_COUNT, Array, Store
from mln_srl.logic.language.cardinality import rewrite_pairwise_exclusion
from mln_srl.logic.language.formulas import parse_number
from mln_srl.logic.language.program import Declaration, Program, Rule
from mln_srl.runtime.arrays import Floats, Ints

# The rows that one formula's joins may visit in a batch.
MAX_JOIN_STEPS = 1_000_000_000
# The gates and literals of one network. Inference on a network of this size stays under 1 GB.
MAX_NETWORK_SIZE = 6_000_000
# A training corpus is grounded in large parts, a rule at a time, and no inference runs on the result.
MAX_TRAINING_NETWORK_SIZE = 100_000_000

NO_FILTER = LazyFilter(np.empty(0, np.int32), np.empty(0, np.int64), 0)


class JoinLimitError(SourceError):
    """A formula has too many groundings to enumerate. A batch of fewer worlds may succeed."""


class NetworkLimitError(SourceError):
    """The ground network is too large to store. A batch of fewer worlds, or lazy grounding, may succeed."""


@dataclass(frozen=True)
class Block:
    """The random variables of one hidden predicate: one for each row of its scope, all with `width` values.

    A functional argument's value is its code; with `?` the last value is "none". Otherwise 0 is false and 1 true.
    """

    scope: Ints
    first_variable: int
    first_score: int
    width: int
    # If the facts list each variable's options, a value is an index into those instead.
    options: Ints | None = None

    def values(self, world: Ints) -> Ints:
        """Return the part of `world` that belongs to this predicate."""
        return world[self.first_variable : self.first_variable + len(self.scope)]

    def rows(self, by_atom: Array) -> Array:
        """Return a view of `by_atom`, which holds scores or marginals, with a row for each variable."""
        end = self.first_score + len(self.scope) * self.width
        return by_atom[self.first_score : end].reshape(len(self.scope), self.width)


@dataclass(frozen=True)
class Grounding:
    network: Network
    rules: Sequence[Rule]
    blocks: Mapping[str, Block]
    # When learning or tracing: the constants of the `+` variables of each root, one root after another.
    keys: Ints
    # With a lazy filter: the ordinals of the roots that it kept, and the weight of the violated ones that it dropped.
    ordinals: Ints
    omitted_penalty: float


class Grounder:
    """Plans the rules of `program`, or raises a `SourceError` for those that it cannot.

    `hidden` maps each predicate to infer to the observed one that lists its random variables. `shared` tables hold
    in every world and are indexed once. `weights` are learned tables, by the text of their rule.
    """

    def __init__(
        self,
        program: Program,
        symbols: Symbols,
        hidden: Mapping[str, str],
        shared: Mapping[str, Table] | None = None,
        weights: Mapping[str, Table] | None = None,
        mode: Mode = Mode.FOLD,
    ) -> None:
        self.program = program
        symbols.add_domains(program)
        constant = {**(shared or {}), **{WEIGHTS + text: table for text, table in (weights or {}).items()}}
        declarations = dict(program.declarations)
        for name, scope in hidden.items():
            key_types = tuple(declarations[name].types[position] for position in declarations[name].key)
            declarations.setdefault(scope, Declaration(scope, key_types))
        self.schema = Schema(declarations, symbols, hidden, constant.keys())
        self._mode = mode
        code = self._plan_rules()
        self._executable = Executable(
            np.array(code.words, np.uint32),
            np.array(code.entries, np.uint32),
            np.array(code.ints, np.int64),
            np.array(code.reals, np.float64),
        )
        self._has_units = code.has_units
        self._loops = np.array(code.loops, np.int64).reshape(-1, 3)
        self._store = Store()
        self._indexes = np.empty((len(code.indexes), FIELD_COUNT), np.uint32)
        persistent = {row: index for index, row in code.indexes.items() if index.table in constant}
        requests = [(constant[index.table], index.key) for index in persistent.values()]
        self._indexes[list(persistent)] = self._store.load_tables(requests, persistent=True)
        self._batch_indexes = {row: index for index, row in code.indexes.items() if row not in persistent}
        # Of gates, literals and keys.
        self._capacities = [0, 0, 0]
        self._lock = threading.Lock()

    def ground(self, facts: Facts, lazy_filter: LazyFilter = NO_FILTER, max_size: int | None = None) -> Grounding:
        """Return the ground network of `facts`, with the roots that pass `lazy_filter`.

        Raises `JoinLimitError` past `MAX_JOIN_STEPS`, and `NetworkLimitError` past `max_size` gates and literals.
        Each names the formula.
        """
        blocks = self.lay_out_variables(facts)
        layouts = [[b.first_variable, b.first_score, b.width, b.options is not None] for b in blocks.values()]
        hidden = np.array(layouts, np.int64).reshape(-1, 4)
        widths = np.repeat(hidden[:, 2], [len(block.scope) for block in blocks.values()])
        starts = np.zeros(len(widths) + 1, np.int64)
        np.cumsum(widths, out=starts[1:])
        with_options = [block for block in blocks.values() if block.options is not None]
        options = np.zeros(starts[-1] if with_options else 0, np.int32)
        for block in with_options:
            block.rows(options)[:] = np.asarray(block.options)
        tables = dict(facts.tables)
        for index in self._batch_indexes.values():
            if index.table not in tables:
                tables[index.table] = self._derive_table(index, facts)
        if max_size is None:
            # A caller that passes a very large batch gets a network in proportion to it.
            max_size = max(MAX_TRAINING_NETWORK_SIZE if self._mode is Mode.LEARN else MAX_NETWORK_SIZE, int(starts[-1]))
        # The store and the registers are scratch space that all calls share.
        with self._lock:
            requests = [(tables[index.table], index.key) for index in self._batch_indexes.values()]
            self._indexes[list(self._batch_indexes)] = self._store.load_tables(requests)
            database = Database(self._indexes, self._store.memory, self._store.values, hidden.T.copy(), options)
            output = self._run_machine(database, lazy_filter, starts, max_size)
        gate_count, literal_count, key_count, root_count = output.counts[:4].tolist()
        threshold, parent, rule = output.gates[:, :gate_count]
        gate, variable, value, positive = output.literals[:, :literal_count]
        weight = output.weights[:gate_count]
        network = Network(starts, output.scores, threshold, parent, rule, weight, gate, variable, value, positive)
        if with_options:
            network.scores[options < 0] = -np.inf
        keys = output.keys[:key_count]
        omitted_penalty = float(output.lazy_weights[machine.OMITTED_PENALTY])
        return Grounding(network, self.program.rules, blocks, keys, output.ordinals[:root_count], omitted_penalty)

    def lay_out_variables(self, facts: Facts) -> dict[str, Block]:
        """Return the block of random variables that `facts` gives each hidden predicate."""
        blocks = {}
        variable_count = score_count = 0
        for name, scope in self.schema.hidden.items():
            declaration = self.program.declarations[name]
            rows = facts.tables[scope].rows
            options = facts.tables.get(OPTIONS + scope)
            width = 2
            if options:
                width = options.rows.shape[1]
            elif declaration.functional is not None:
                width = facts.symbols.size(declaration.types[declaration.functional]) + int(declaration.optional)
            blocks[name] = Block(rows, variable_count, score_count, width, options.rows if options else None)
            variable_count += len(rows)
            score_count += len(rows) * width
        return blocks

    def _plan_rules(self) -> Code:
        code = Code()
        diagnostics = []
        for rule in self.program.rules:
            try:
                RulePlanner(code, rewrite_pairwise_exclusion(rule), self.schema, self._mode).plan_rule()
            except Diagnostic as diagnostic:
                diagnostics.append(diagnostic)
        if diagnostics:
            raise SourceError(diagnostics)
        return code

    def _run_machine(self, database: Database, lazy_filter: LazyFilter, starts: Ints, max_size: int) -> Output:
        join_sizes = machine.estimate_join_sizes(self._loops, self._indexes, len(self.program.rules))
        if join_sizes.max(initial=0) > MAX_JOIN_STEPS:
            problem = f"has about {join_sizes.max():.1e} groundings, past the limit of {MAX_JOIN_STEPS:.0e}"
            raise JoinLimitError([self._diagnose(int(join_sizes.argmax()), problem)])
        # Capacity that is never written costs nothing, and too little costs a second run.
        expected = [len(starts), min(int(starts[-1]), max_size), 0]
        self._capacities = list(map(max, self._capacities, expected))
        while True:
            output = self._allocate_output(int(starts[-1]), is_lazy=len(lazy_filter.world) > 0)
            failed_rule = machine.run_rules(self._executable, database, lazy_filter, output, MAX_JOIN_STEPS, max_size)
            counts = output.counts[:3].tolist()
            if failed_rule >= 0:
                raise self._build_limit_error(failed_rule, join_sizes, counts[0] + counts[1], max_size)
            if all(count <= capacity for count, capacity in zip(counts, self._capacities, strict=True)):
                return output
            # With spare capacity, the next batch of this size fits at the first try.
            self._capacities = list(map(max, self._capacities, [count * 3 // 2 for count in counts]))

    def _allocate_output(self, score_count: int, is_lazy: bool) -> Output:
        gate_capacity, literal_capacity, key_capacity = self._capacities
        return Output(
            scores=np.zeros(score_count),
            gates=np.empty((3, gate_capacity), np.int32),
            weights=np.empty(gate_capacity),
            literals=np.empty((4, literal_capacity), np.int32),
            keys=np.empty(key_capacity, np.int32),
            ordinals=np.empty(gate_capacity if is_lazy else 0, np.int64),
            unit_gates=np.zeros(2 * score_count if self._has_units else 0, np.int32),
            stack=np.full((2, len(self._executable.ints) + 1), -1, np.int64),
            counts=np.zeros(machine.COUNTER_COUNT, np.int64),
            lazy_weights=np.zeros(2),
        )

    def _build_limit_error(self, rule: int, join_sizes: Floats, size: int, max_size: int) -> SourceError:
        if size <= max_size:
            return JoinLimitError([self._diagnose(rule, f"has more groundings than the limit of {MAX_JOIN_STEPS:.0e}")])
        # The rule that crosses the limit may be a small one that follows the real cause.
        largest = int(join_sizes[: rule + 1].argmax())
        problem = f"takes the ground network past the limit of {max_size:,} connectives and literals"
        return NetworkLimitError([self._diagnose(largest, problem)])

    def _diagnose(self, rule: int, problem: str) -> Diagnostic:
        message = f"this formula {problem}; constrain its variables with more observed facts"
        return Diagnostic(self.program.rules[rule].location, message)

    def _derive_table(self, index: Index, facts: Facts) -> Table:
        if index.table == WORLDS:
            return Table.from_columns([np.arange(facts.worlds)])
        if index.table.startswith(DOMAIN):
            return facts.build_domain(index.table.removeprefix(DOMAIN), self.program)
        if index.table.startswith(NUMBERS):
            type_name = index.table.removeprefix(NUMBERS)
            rows = facts.build_domain(type_name, self.program).rows
            values = np.array([parse_number(name) for name in facts.symbols.get_names(type_name)], float)[rows[:, 1]]
            return Table(rows[~np.isnan(values)], values[~np.isnan(values)])
        return Table(np.empty((0, index.width), np.int32))
