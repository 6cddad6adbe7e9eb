"""The join machine: runs the plans of all formulas over a whole batch in one compiled call.

An instruction is `[operation, address on success, address on failure, operands...]`. Backtracking is only a jump to
the NEXT of an earlier SCAN, so nested loops, negation and quantifiers need no stack. Operands name registers. Each
register has an integer (a code, a row or a count) and a real.
"""

from typing import NamedTuple

import numpy as np

from mln_srl.logic.grounding.store import CELLS, CHAIN, DISTINCT, MASK, ROWS, SLOTS, VALUES, WIDTH, combine_hash
from mln_srl.runtime.arrays import Addresses, Floats, Ints
from mln_srl.runtime.jit import jit_compile, jit_inline, to_int64

# Instructions and indexes are unsigned, which spares numba a test for a negative index at every step.
END = 0

SCAN = 0  # index, row register, number of keys, number of outputs, then (column, register) for each
NEXT = 1  # resumes the SCAN at its success address
ADD_ROW = 2  # hidden, scope row, positive, factor, index, row register: a learned weight for each value
ADD = 3  # hidden, scope row, positive, factor, value, weight
UNIT = 4  # as ADD, but writes a root of one literal; repeats of the literal in one rule add to that root's weight
LITERAL = 5  # hidden, scope row, positive, value
EQUAL = 6  # left, right
LESS = 7  # left, right: their reals
AT_MOST = 8  # left, right: their reals
TO_REAL = 9  # register
RESET = 10  # counter
TALLY = 11  # counter, bound: succeeds when the counter reaches the bound
OPEN = 12  # counter
OPEN_ROOT = 13  # counter, weight, factor, number of keys, then their registers
COUNT = 14  # counter
CLOSE = 15  # counter, bound, at_most: the threshold is `counter - bound` if at_most, else `bound - counter`

# The rows of the arrays that describe hidden predicates, gates, literals and the stack of open gates.
FIRST_VARIABLE, FIRST_SCORE, VALUE_COUNT, HAS_OPTIONS = range(4)
THRESHOLD, PARENT, RULE = range(3)
GATE, VARIABLE, VALUE, POSITIVE = range(4)
OPEN_GATE, TRUE_INPUTS = range(2)
# The fields of `Output.counts`.
GATE_COUNT, LITERAL_COUNT, KEY_COUNT, ROOT_COUNT, DEPTH = range(5)
# For the lazy filter: the ordinal and first literal of the open root, and a cursor into `LazyFilter.active`.
ORDINAL, ROOT_LITERAL, NEXT_ACTIVE, COUNTER_COUNT = range(5, 9)
# The fields of `Output.lazy_weights`: that of the open root, and the total of the violated roots that were dropped.
ROOT_WEIGHT, OMITTED_PENALTY = range(2)


class Executable(NamedTuple):
    """The instructions of all rules, each rule's entry address, and the registers."""

    code: Addresses
    entries: Addresses
    ints: Ints
    reals: Floats


class Database(NamedTuple):
    """The indexed facts of a batch, and the layout of its hidden predicates."""

    indexes: Addresses
    memory: Ints
    values: Floats
    hidden: Ints
    options: Ints


class LazyFilter(NamedTuple):
    """Unless `world` is empty, only the roots whose ordinals are `active`, and `max_new` that it violates, are kept.

    A root's ordinal is its position among all the groundings, which are enumerated in a fixed order.
    """

    world: Ints
    active: Ints
    max_new: int


class Output(NamedTuple):
    """What does not fit its array is counted but not written, so the caller can allocate more and run again."""

    scores: Floats
    gates: Ints
    weights: Floats
    literals: Ints
    keys: Ints
    # With a lazy filter, the ordinal of each kept root.
    ordinals: Ints
    # At 2 * atom + positive: 1 + the latest gate that UNIT wrote for that literal.
    unit_gates: Ints
    stack: Ints
    counts: Ints
    lazy_weights: Floats


@jit_compile
def estimate_join_sizes(loops: Ints, indexes: Addresses, rule_count: int) -> Floats:
    """Return the size of each rule's largest join, if every look-up finds the average number of rows."""
    size = np.zeros(len(loops))
    largest = np.zeros(rule_count)
    for loop in range(len(loops)):
        rule, index, outer = loops[loop]
        size[loop] = (size[outer] if outer >= 0 else 1.0) * indexes[index, ROWS] / max(indexes[index, DISTINCT], 1)
        largest[rule] = max(largest[rule], size[loop])
    return largest


@jit_compile
def run_rules(
    executable: Executable, database: Database, lazy: LazyFilter, output: Output, max_steps: int, max_size: int
) -> int:
    """Add local groundings to `output.scores`, and write the others as gates.

    Return the rule that visited over `max_steps` rows or took the gates and literals past `max_size`, or else -1.
    """
    for rule in range(len(executable.entries)):
        if not _run_rule(executable, database, lazy, output, rule, max_steps, max_size):
            return rule
    return -1


@jit_inline
def _run_rule(
    executable: Executable, database: Database, lazy: LazyFilter, output: Output, rule: int, steps: int, max_size: int
) -> bool:
    code, entries, ints, reals = executable
    first_gate = output.counts[GATE_COUNT]
    address = entries[rule]
    while address != END:
        operation = code[address]
        succeeded = True
        if operation <= NEXT:
            if operation == NEXT:
                address = code[address + 1]
                steps -= 1
                if steps < 0 or output.counts[GATE_COUNT] + output.counts[LITERAL_COUNT] > max_size:
                    return False
            succeeded = _scan(executable, database, address, operation == NEXT)
        elif operation == ADD_ROW:
            _add_weight_row(executable, database, output.scores, address)
        elif operation == ADD:
            atom = _find_atom(database, code[address + 3], ints[code[address + 4]], ints[code[address + 7]])
            weight = reals[code[address + 6]] * reals[code[address + 8]]
            output.scores[atom] += weight if code[address + 5] else -weight
        elif operation == UNIT:
            _write_unit(executable, database, output, address, rule, first_gate)
        elif operation == LITERAL:
            _write_literal(executable, database, lazy, output, address)
        elif operation <= TALLY:
            succeeded = _operate_on_registers(executable, address)
        elif operation <= OPEN_ROOT:
            _open_gate(executable, output, address, rule)
        elif operation == COUNT:
            ints[code[address + 3]] += 1
        else:
            _close_gate(executable, lazy, output, address)
        address = code[address + 1] if succeeded else code[address + 2]
    return True


@jit_inline
def _scan(executable: Executable, database: Database, address: int, resume: bool) -> bool:
    """Bind the outputs of the SCAN at `address` to its first or next row. Return whether there is one."""
    code, _, ints, reals = executable
    indexes, memory = database.indexes, database.memory
    index, register = code[address + 3], code[address + 4]
    first_key = address + 7
    end_key = first_key + 2 * code[address + 5]
    cells, width = indexes[index, CELLS], indexes[index, WIDTH]
    if resume:
        row = memory[indexes[index, CHAIN] + ints[register]]
    else:
        digest = to_int64(0)
        for k in range(first_key, end_key, 2):
            digest = combine_hash(digest, ints[code[k + 1]])
        slots, mask = indexes[index, SLOTS], indexes[index, MASK]
        while True:
            row = memory[slots + (digest & mask)]
            if row < 0:
                break
            k = first_key
            while k < end_key and memory[cells + row * width + code[k]] == ints[code[k + 1]]:
                k += 2
            if k == end_key:
                break
            digest += 1
    if row < 0:
        return False
    ints[register] = row
    if indexes[index, VALUES]:
        reals[register] = database.values[indexes[index, VALUES] + row]
    for k in range(end_key, end_key + 2 * code[address + 6], 2):
        ints[code[k + 1]] = memory[cells + row * width + code[k]]
    return True


@jit_inline
def _operate_on_registers(executable: Executable, address: int) -> bool:
    code, _, ints, reals = executable
    operation, left = code[address], code[address + 3]
    if operation == EQUAL:
        return bool(ints[left] == ints[code[address + 4]])
    if operation == LESS:
        return bool(reals[left] < reals[code[address + 4]])
    if operation == AT_MOST:
        return bool(reals[left] <= reals[code[address + 4]])
    if operation == TALLY:
        ints[left] += 1
        return bool(ints[left] >= code[address + 4])
    if operation == TO_REAL:
        reals[left] = ints[left]
    else:
        ints[left] = 0
    return True


@jit_inline
def _get_first_score(database: Database, predicate: int, row: int) -> int:
    return int(database.hidden[FIRST_SCORE, predicate] + row * database.hidden[VALUE_COUNT, predicate])


@jit_inline
def _find_option(options: Ints, start: int, value: int) -> int:
    """Return the atom of `value` among a variable's options. Any other value gets the first -1, which is excluded."""
    atom = start
    while options[atom] != value and options[atom] >= 0:
        atom += 1
    return atom


@jit_inline
def _find_atom(database: Database, predicate: int, row: int, value: int) -> int:
    start = _get_first_score(database, predicate, row)
    return _find_option(database.options, start, value) if database.hidden[HAS_OPTIONS, predicate] else start + value


@jit_inline
def _add_weight_row(executable: Executable, database: Database, scores: Floats, address: int) -> None:
    code, _, ints, reals = executable
    indexes, memory = database.indexes, database.memory
    predicate, index = code[address + 3], code[address + 7]
    start = _get_first_score(database, predicate, ints[code[address + 4]])
    has_options = database.hidden[HAS_OPTIONS, predicate]
    factor = reals[code[address + 6]] if code[address + 5] else -reals[code[address + 6]]
    width, chain, first_value = indexes[index, WIDTH], indexes[index, CHAIN], indexes[index, VALUES]
    last_column = indexes[index, CELLS] + width - 1
    row = ints[code[address + 8]]
    while row >= 0:
        value = to_int64(memory[last_column + row * width])
        atom = _find_option(database.options, start, value) if has_options else start + value
        scores[atom] += factor * database.values[first_value + row]
        row = memory[chain + row]


@jit_inline
def _append_literal(
    database: Database, output: Output, gate: int, predicate: int, row: int, atom: int, sign: int
) -> None:
    literal = output.counts[LITERAL_COUNT]
    output.counts[LITERAL_COUNT] += 1
    if literal < output.literals.shape[1]:
        output.literals[GATE, literal] = gate
        output.literals[VARIABLE, literal] = database.hidden[FIRST_VARIABLE, predicate] + row
        output.literals[VALUE, literal] = atom - _get_first_score(database, predicate, row)
        output.literals[POSITIVE, literal] = sign


@jit_inline
def _append_gate(output: Output, parent: int, rule: int, weight: float) -> int:
    gate = output.counts[GATE_COUNT]
    output.counts[GATE_COUNT] += 1
    if gate < len(output.weights):
        output.gates[THRESHOLD, gate] = 1
        output.gates[PARENT, gate] = parent
        output.gates[RULE, gate] = rule
        output.weights[gate] = weight
    return int(gate)


@jit_inline
def _write_unit(
    executable: Executable, database: Database, output: Output, address: int, rule: int, first_gate: int
) -> None:
    code, _, ints, reals = executable
    predicate, row, positive = code[address + 3], ints[code[address + 4]], code[address + 5]
    atom = _find_atom(database, predicate, row, ints[code[address + 7]])
    weight = reals[code[address + 8]] * reals[code[address + 6]]
    gate = output.unit_gates[2 * atom + positive] - 1
    if gate < first_gate:
        gate = _append_gate(output, output.stack[OPEN_GATE, 0], rule, weight)
        _append_literal(database, output, gate, predicate, row, atom, positive)
        output.unit_gates[2 * atom + positive] = gate + 1
    elif gate < len(output.weights):
        output.weights[gate] += weight


@jit_inline
def _write_literal(executable: Executable, database: Database, lazy: LazyFilter, output: Output, address: int) -> None:
    code, _, ints, _ = executable
    predicate, row, positive = code[address + 3], ints[code[address + 4]], code[address + 5]
    atom = _find_atom(database, predicate, row, ints[code[address + 6]])
    depth = output.counts[DEPTH]
    _append_literal(database, output, output.stack[OPEN_GATE, depth], predicate, row, atom, positive)
    if len(lazy.world):
        world_value = lazy.world[database.hidden[FIRST_VARIABLE, predicate] + row]
        if (_get_first_score(database, predicate, row) + world_value == atom) == positive:
            output.stack[TRUE_INPUTS, depth] += 1


@jit_inline
def _open_gate(executable: Executable, output: Output, address: int, rule: int) -> None:
    code, _, ints, reals = executable
    counts = output.counts
    ints[code[address + 3]] = 0
    weight = 0.0
    if code[address] == OPEN_ROOT:
        weight = reals[code[address + 4]] * reals[code[address + 5]]
        counts[ROOT_LITERAL] = counts[LITERAL_COUNT]
        output.lazy_weights[ROOT_WEIGHT] = weight
        for k in range(address + 7, address + 7 + code[address + 6]):
            if counts[KEY_COUNT] < len(output.keys):
                output.keys[counts[KEY_COUNT]] = ints[code[k]]
            counts[KEY_COUNT] += 1
    gate = _append_gate(output, output.stack[OPEN_GATE, counts[DEPTH]], rule, weight)
    counts[DEPTH] += 1
    output.stack[OPEN_GATE, counts[DEPTH]] = gate
    output.stack[TRUE_INPUTS, counts[DEPTH]] = 0


@jit_inline
def _close_gate(executable: Executable, lazy: LazyFilter, output: Output, address: int) -> None:
    code, _, ints, _ = executable
    counts, stack = output.counts, output.stack
    depth = counts[DEPTH]
    counts[DEPTH] -= 1
    counter, bound = ints[code[address + 3]], ints[code[address + 4]]
    threshold = counter - bound if code[address + 5] else bound - counter
    if stack[OPEN_GATE, depth] < len(output.weights):
        output.gates[THRESHOLD, stack[OPEN_GATE, depth]] = threshold
    if not len(lazy.world):
        return
    is_true = stack[TRUE_INPUTS, depth] >= threshold
    if depth > 1:
        stack[TRUE_INPUTS, depth - 1] += int(is_true)
    else:
        _filter_root(lazy, output, is_true)


@jit_inline
def _filter_root(lazy: LazyFilter, output: Output, is_true: bool) -> None:
    """Keep the root that has just been closed, or roll the output back to its start."""
    counts = output.counts
    is_active = counts[NEXT_ACTIVE] < len(lazy.active) and lazy.active[counts[NEXT_ACTIVE]] == counts[ORDINAL]
    weight = output.lazy_weights[ROOT_WEIGHT]
    penalty = max(-weight if is_true else weight, 0.0)
    if is_active:
        counts[NEXT_ACTIVE] += 1
    if is_active or (penalty > 0 and counts[ROOT_COUNT] - counts[NEXT_ACTIVE] < lazy.max_new):
        if counts[ROOT_COUNT] < len(output.ordinals):
            output.ordinals[counts[ROOT_COUNT]] = counts[ORDINAL]
        counts[ROOT_COUNT] += 1
    else:
        output.lazy_weights[OMITTED_PENALTY] += penalty
        counts[GATE_COUNT] = output.stack[OPEN_GATE, 1]
        counts[LITERAL_COUNT] = counts[ROOT_LITERAL]
    counts[ORDINAL] += 1
