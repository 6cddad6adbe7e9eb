"""The ground network: random variables with a score for each value, and trees of threshold gates over them.

A gate is true when at least `threshold` of its inputs are. An input is a child gate, or a literal: the claim that a
variable has (or has not) a value. Conjunction, disjunction, quantifiers and cardinality all take this one form. Each
root is a grounding, and adds its weight to the score of a world in which it is true; an infinite weight makes it
hard. A gate comes after its parent, and the gates and literals of one root are contiguous.
"""

from typing import Any, NamedTuple

import numpy as np

from mln_srl.runtime.arrays import Bools, Floats, Ints
from mln_srl.runtime.jit import jit_compile, jit_inline, to_int64


class Network(NamedTuple):
    # The scores of variable v are scores[starts[v]:starts[v + 1]]. An index into `scores` is called an atom.
    starts: Ints
    scores: Floats
    # By gate:
    threshold: Ints
    parent: Ints
    rule: Ints
    weight: Floats
    # By literal:
    gate: Ints
    variable: Ints
    value: Ints
    positive: Ints


@jit_compile
def find_roots(network: Network) -> Ints:
    """Return the root above each gate."""
    root = np.empty(len(network.parent), np.int32)
    for gate, parent in enumerate(network.parent):
        root[gate] = gate if parent < 0 else root[parent]
    return root


@jit_compile
def group_by_key(keys: Ints, group_count: int) -> tuple[Ints, Ints]:
    """Sort by counting, stably. Return `first` and `order`: key k is at the indices order[first[k]:first[k + 1]]."""
    first = np.zeros(group_count + 2, np.int64)
    for key in keys:
        first[key + 2] += 1
    for group in range(group_count):
        first[group + 2] += first[group + 1]
    order = np.empty(len(keys), np.int32)
    for index, key in enumerate(keys):
        order[first[key + 1]] = index
        first[key + 1] += 1
    return first[:-1], order


@jit_compile
def compute_surpluses(network: Network, world: Ints) -> Ints:
    """Return each gate's true inputs in `world`, less its threshold. A gate is true when that is not negative."""
    surplus = np.empty(len(network.threshold), np.int32)
    for gate, threshold in enumerate(network.threshold):
        surplus[gate] = -threshold
    for literal, gate in enumerate(network.gate):
        if (world[network.variable[literal]] == network.value[literal]) == network.positive[literal]:
            surplus[gate] += 1
    for gate in range(len(surplus) - 1, -1, -1):
        if network.parent[gate] >= 0 and surplus[gate] >= 0:
            surplus[network.parent[gate]] += 1
    return surplus


@jit_inline
def propagate_change(parent: Ints, surplus: Ints, gate: int, change: int) -> int:
    """Make one input of `gate` true (`change` is 1) or false (-1). Return the root if its truth changes, else -1."""
    while change:
        surplus[gate] += change
        if surplus[gate] != (0 if change > 0 else -1):
            break
        if parent[gate] < 0:
            return gate
        gate = parent[gate]
    return -1


@jit_inline
def get_literal_change(value: int, positive: int, old: int, new: int) -> int:
    """Return 1 if a literal becomes true when its variable goes from `old` to `new`, -1 if false, else 0."""
    return (int(new == value) - int(old == value)) * (1 if positive else -1)


@jit_compile
def compute_effects(network: Network, world: Ints) -> Ints:
    """Return the effect of each variable on each grounding, while the others keep their values in `world`.

    Rows are (root, variable, value, +1 or -1): with that value the root becomes true, or false, compared with a
    value that it does not mention.
    """
    root = find_roots(network)
    surplus = compute_surpluses(network, world)
    first, order = group_by_key(network.variable, len(world))
    rows = np.empty((len(order), 4), np.int32)
    row_count = to_int64(0)
    for variable in range(len(world)):
        start = first[variable]
        while start < first[variable + 1]:
            grounding = root[network.gate[order[start]]]
            end = start
            while end < first[variable + 1] and root[network.gate[order[end]]] == grounding:
                end += 1
            row_count = _append_effects(network, surplus, grounding, order[start:end], world[variable], rows, row_count)
            start = end
    return rows[:row_count]


@jit_inline
def _append_effects(
    network: Network, surplus: Ints, root: int, literals: Ints, world_value: int, rows: Ints, row_count: int
) -> int:
    """Append the effects of the variable of `literals` on `root`, and return the new row count."""
    first_row = row_count
    current = world_value
    baseline = 0
    # Visit no value, then each one mentioned, then return to the world's.
    for step in range(-1, len(literals) + 1):
        new = -1 if step < 0 else network.value[literals[step]] if step < len(literals) else world_value
        for literal in literals:
            change = get_literal_change(network.value[literal], network.positive[literal], current, new)
            propagate_change(network.parent, surplus, network.gate[literal], change)
        current = new
        truth = int(surplus[root] >= 0)
        if step < 0:
            baseline = truth
        elif step < len(literals) and truth != baseline:
            is_new = True
            for row in range(first_row, row_count):
                is_new &= rows[row, 2] != new
            if is_new:
                rows[row_count, 0] = root
                rows[row_count, 1] = network.variable[literals[0]]
                rows[row_count, 2] = new
                rows[row_count, 3] = truth - baseline
                row_count += 1
    return row_count


@jit_compile
def _find_undecided(network: Network) -> tuple[Ints, Bools, Bools, bool]:
    """Return the thresholds less the inputs known true, the undecided gates and literals, and whether feasible."""
    starts, scores, parent = network.starts, network.scores, network.parent
    value_counts = np.zeros(len(starts) - 1, np.int32)
    feasible = True
    for variable in range(len(value_counts)):
        for atom in range(starts[variable], starts[variable + 1]):
            value_counts[variable] += int(scores[atom] > -np.inf)
        feasible &= value_counts[variable] > 0
    threshold = network.threshold.copy()
    undecided_inputs = np.zeros(len(threshold), np.int32)
    live_literal = np.zeros(len(network.gate), np.bool_)
    for literal, gate in enumerate(network.gate):
        variable = network.variable[literal]
        allowed = scores[starts[variable] + network.value[literal]] > -np.inf
        if allowed and value_counts[variable] > 1:
            live_literal[literal] = True
            undecided_inputs[gate] += 1
        elif allowed == network.positive[literal]:
            threshold[gate] -= 1
    live_gate = np.zeros(len(threshold), np.bool_)
    for gate in range(len(threshold) - 1, -1, -1):
        live_gate[gate] = 0 < threshold[gate] <= undecided_inputs[gate]
        if parent[gate] < 0:
            feasible &= network.weight[gate] < np.inf or threshold[gate] <= undecided_inputs[gate]
            live_gate[gate] &= network.weight[gate] != 0
        elif live_gate[gate]:
            undecided_inputs[parent[gate]] += 1
        elif threshold[gate] <= 0:
            threshold[parent[gate]] -= 1
    for gate in range(len(threshold)):
        live_gate[gate] &= parent[gate] < 0 or live_gate[parent[gate]]
    for literal, gate in enumerate(network.gate):
        live_literal[literal] &= live_gate[gate]
    return threshold, live_gate, live_literal, feasible


def simplify_network(network: Network) -> Network | None:
    """Drop the gates and literals that excluded values (scored -inf) decide. Return None if a hard root is false."""
    threshold, gates, literals, feasible = _find_undecided(network)
    return select_gates(network._replace(threshold=threshold), gates, literals) if feasible else None


def select_gates(network: Network, gates: Bools, literals: Bools | None = None) -> Network:
    """Return the network with only `gates`, and `literals` (by default, all of theirs). Variables are unchanged."""
    literals = gates[network.gate] if literals is None else literals
    if gates.all() and literals.all():
        return network
    # The extra last entry maps the parent of a root, -1, to itself.
    new_index = np.full(len(gates) + 1, -1, np.int32)
    new_index[:-1] += np.cumsum(gates, dtype=np.int32)
    return Network(
        network.starts,
        network.scores,
        network.threshold[gates],
        new_index[network.parent[gates]],
        network.rule[gates],
        network.weight[gates],
        new_index[network.gate[literals]],
        network.variable[literals],
        network.value[literals],
        network.positive[literals],
    )


def append_flat_roots(
    network: Network, threshold: Ints, rule: Ints, weight: Floats, literals: tuple[Ints, Ints, Ints, Ints]
) -> Network:
    """Return the network with more roots, which have no child gates.

    `literals` has the columns gate (counted from the first new root), variable, value and positive.
    """
    gate, *other_columns = literals
    added = [threshold, np.full(len(rule), -1), rule, weight, gate + len(network.rule), *other_columns]
    columns: list[Any] = [np.concatenate(pair, dtype=pair[0].dtype) for pair in zip(network[2:], added, strict=True)]
    return Network(network.starts, network.scores, *columns)


def find_violated_roots(network: Network, world: Ints) -> Bools:
    """Return, by gate, whether it is a root that is false under a positive weight or true under a negative one."""
    is_true = compute_surpluses(network, world) >= 0
    violated: Bools = (network.parent < 0) & np.where(is_true, network.weight < 0, network.weight > 0)
    return violated


def compute_score(network: Network, world: Ints) -> float:
    """Return the scores of the values of `world`, less the magnitudes of the weights of the roots that it violates."""
    penalty = np.abs(network.weight[find_violated_roots(network, world)]).sum()
    return float(network.scores[network.starts[:-1] + world].sum() - penalty)
