"""Exact MAP and marginals for the commonest component: a few hard "at most one" groundings and nothing else.

This is the trellis with its states known in advance: each grounding is a slot, and a state has a bit for each slot
that is occupied. So it needs no hashing, and runs some twenty times faster.
"""

from typing import NamedTuple

import numpy as np

from mln_srl.logic.grounding.network import Network
from mln_srl.logic.inference.components import Components
from mln_srl.runtime.arrays import Bools, Floats, Ints
from mln_srl.runtime.jit import jit_compile, jit_inline, to_int64

MAX_SLOTS = 16
MAX_TABLE_SIZE = 1 << 22
# Sums are plain products of probabilities. Below this total, the trellis recomputes them in logarithms.
MIN_PARTITION = 1e-200


class _Classes(NamedTuple):
    """The values of a variable that occupy the same slots form a class. Its classes are indexed like its atoms."""

    # By variable.
    size: Ints
    # By atom: first the slots that it occupies, then the offset of its class.
    of_atom: Ints
    # By class: its slots, its best value, and its probability.
    mask: Ints
    best_value: Ints
    mass: Floats


@jit_compile
def solve_matchings(
    network: Network, components: Components, pending: Ints, needs_map: Bools, world: Ints, marginals: Floats
) -> Bools:
    """As `trellis.solve_by_trellis`, for the `pending` components of this form. Return which those are."""
    slack = _compute_slack(network)
    slot_bit = np.zeros(len(slack), np.int64)
    atom_count = len(network.scores)
    classes = _Classes(
        np.empty(len(world), np.int32),
        np.empty(atom_count, np.int32),
        np.empty(atom_count, np.int32),
        np.empty(atom_count, np.int32),
        np.empty(atom_count),
    )
    buffer = np.empty(0)
    solved = np.zeros(len(pending), np.bool_)
    for task, component in enumerate(pending):
        order = components.order[components.bounds[component] : components.bounds[component + 1]]
        slot_count = _assign_slots(network, components, order, slack, slot_bit, classes.of_atom)
        if slot_count < 0 or (len(order) + 1) << slot_count > MAX_TABLE_SIZE:
            continue
        # Row n of the table is about the variables from the nth on, given the slots that earlier ones occupy.
        # Two more rows hold the forward pass.
        if (len(order) + 3) << slot_count > len(buffer):
            buffer = np.empty(2 * (len(order) + 3) << slot_count)
        state_count = 1 << slot_count
        for variable in order:
            _classify_values(network, variable, marginals, classes)
        if needs_map[component] and not _maximize(network, order, classes, buffer, state_count, world):
            continue
        if len(marginals):
            if _sum_backward(network, order, classes, buffer, state_count) < MIN_PARTITION:
                continue
            _sum_forward(network, order, classes, buffer, state_count, marginals)
        solved[task] = True
    return solved


@jit_compile
def _compute_slack(network: Network) -> Ints:
    """Return how many inputs may be false for each hard root without child gates, and a negative number for others."""
    slack = np.full(len(network.threshold), -len(network.gate) - 1, np.int64)
    for gate in range(len(slack)):
        if network.parent[gate] >= 0:
            slack[network.parent[gate]] = slack[gate]
        elif network.weight[gate] == np.inf:
            slack[gate] = -network.threshold[gate]
    for gate in network.gate:
        slack[gate] += 1
    return slack


@jit_inline
def _assign_slots(network: Network, components: Components, order: Ints, slack: Ints, bit: Ints, masks: Ints) -> int:
    """Give each gate a `bit`, and write the slots of each atom to `masks`. Return the slot count, or -1 if unfit."""
    slot_count = 0
    for variable in order:
        start = network.starts[variable]
        for atom in range(start, network.starts[variable + 1]):
            masks[atom] = 0
        for index in range(components.first[variable], components.first[variable + 1]):
            literal = components.literals[index]
            gate = network.gate[literal]
            atom = start + network.value[literal]
            if bit[gate] == 0:
                if slack[gate] != 1 or slot_count == MAX_SLOTS:
                    return -1
                bit[gate] = 1 << slot_count
                slot_count += 1
            if network.positive[literal] or masks[atom] & bit[gate]:
                return -1
            masks[atom] |= bit[gate]
    return slot_count


@jit_inline
def _classify_values(network: Network, variable: int, marginals: Floats, classes: _Classes) -> None:
    start = end = network.starts[variable]
    for atom in range(start, network.starts[variable + 1]):
        group = start
        while group < end and classes.mask[group] != classes.of_atom[atom]:
            group += 1
        if group == end:
            classes.mask[group] = classes.of_atom[atom]
            classes.best_value[group] = atom - start
            classes.mass[group] = 0.0
            end += 1
        elif network.scores[atom] > network.scores[start + classes.best_value[group]]:
            classes.best_value[group] = atom - start
        classes.of_atom[atom] = group - start
        if len(marginals):
            classes.mass[group] += marginals[atom]
    classes.size[variable] = end - start


@jit_inline
def _get_next_state(state: int, mask: int) -> int:
    """Return the next state in which the slots of `mask` are free."""
    return ((state | mask) + 1) & ~mask


@jit_inline
def _fill_row(table: Floats, row: int, state_count: int, value: float) -> None:
    for cell in range(row, row + state_count):
        table[cell] = value


@jit_inline
def _maximize(network: Network, order: Ints, classes: _Classes, table: Floats, state_count: int, world: Ints) -> bool:
    """Write the best values to `world`. Return False if there are none."""
    _fill_row(table, len(order) * state_count, state_count, 0.0)
    for step in range(len(order) - 1, -1, -1):
        start = network.starts[order[step]]
        row = step * state_count
        _fill_row(table, row, state_count, -np.inf)
        for group in range(start, start + classes.size[order[step]]):
            mask = classes.mask[group]
            score = network.scores[start + classes.best_value[group]]
            state = to_int64(0)
            while state < state_count:
                table[row + state] = max(table[row + state], score + table[row + state_count + (state | mask)])
                state = _get_next_state(state, mask)
    if table[0] == -np.inf:
        return False
    state = to_int64(0)
    for step, variable in enumerate(order):
        start = network.starts[variable]
        row = step * state_count
        for group in range(start, start + classes.size[variable]):
            mask = classes.mask[group]
            total = network.scores[start + classes.best_value[group]] + table[row + state_count + (state | mask)]
            if not state & mask and total == table[row + state]:
                world[variable] = classes.best_value[group]
                state |= mask
                break
    return True


@jit_inline
def _sum_backward(network: Network, order: Ints, classes: _Classes, table: Floats, state_count: int) -> float:
    """Fill `table` with the probability of each suffix, and return the partition function."""
    _fill_row(table, len(order) * state_count, state_count, 1.0)
    for step in range(len(order) - 1, -1, -1):
        start = network.starts[order[step]]
        row = step * state_count
        _fill_row(table, row, state_count, 0.0)
        for group in range(start, start + classes.size[order[step]]):
            mask, mass = classes.mask[group], classes.mass[group]
            state = to_int64(0)
            while state < state_count:
                table[row + state] += mass * table[row + state_count + (state | mask)]
                state = _get_next_state(state, mask)
    return float(table[0])


@jit_inline
def _sum_forward(
    network: Network, order: Ints, classes: _Classes, table: Floats, state_count: int, marginals: Floats
) -> None:
    """Rescale the local `marginals` by the probability of the prefixes and suffixes that each value allows."""
    previous = (len(order) + 1) * state_count
    following = previous + state_count
    _fill_row(table, previous, state_count, 0.0)
    table[previous] = 1.0 / table[0]
    for step, variable in enumerate(order):
        start = network.starts[variable]
        suffixes = (step + 1) * state_count
        _fill_row(table, following, state_count, 0.0)
        for group in range(start, start + classes.size[variable]):
            mask, mass = classes.mask[group], classes.mass[group]
            state = to_int64(0)
            flow = 0.0
            while state < state_count:
                flow += table[previous + state] * table[suffixes + (state | mask)]
                table[following + (state | mask)] += table[previous + state] * mass
                state = _get_next_state(state, mask)
            classes.mass[group] = flow
        for atom in range(start, network.starts[variable + 1]):
            marginals[atom] *= classes.mass[start + classes.of_atom[atom]]
        previous, following = following, previous
