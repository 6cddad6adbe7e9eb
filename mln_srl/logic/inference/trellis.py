"""Exact MAP and marginals by dynamic programming.

A component's variables are assigned in order. After each, all that matters about the prefix is how many more true
inputs each open gate needs, so prefixes that agree on that merge into one state. "Each of k roles at most once" has
2^k states however many candidates there are. The states and the transitions between them form a trellis: its best
path is the MAP world, and the flow through its edges gives the marginals.
"""

from typing import NamedTuple

import numpy as np

from mln_srl.logic.grounding.network import Network
from mln_srl.logic.grounding.store import combine_hash
from mln_srl.logic.inference.components import Components
from mln_srl.runtime.arrays import Bools, Floats, Ints
from mln_srl.runtime.jit import jit_compile, jit_inline, to_int64

SOLVED, INFEASIBLE, TOO_LARGE = range(3)
# Most components are tiny. The few that overflow the small trellis are tried again with the large one.
SMALL_EDGE_LIMIT = 1 << 12
LARGE_EDGE_LIMIT = 1 << 21
# The states of one layer take at most this many cells for each edge of the limit, and 32 MB.
CELLS_PER_EDGE = 32
MAX_LAYER_CELLS = 1 << 23
# The work on a component is bounded by this many cell updates for each edge of the limit.
UPDATES_PER_EDGE = 256


class _Gates(NamedTuple):
    # By gate: its unassigned inputs, its column in the state while it is open, the latest variable below it, and its
    # index in `touched`.
    remaining: Ints
    column: Ints
    touched_by: Ints
    touched_index: Ints
    # By column: the open gate, and its unmet threshold in the state being built.
    open: Ints
    unmet: Ints
    # The gates above the current variable, children before parents, and the columns that stay open after it.
    touched: Ints
    surviving: Ints


class _Classes(NamedTuple):
    """Values that act alike on every gate form a class, which takes one edge and is named by its first atom."""

    # By atom: its class, or -1 if it is excluded.
    of_atom: Ints
    # The classes of the current variable.
    current: Ints
    # By class:
    best_atom: Ints
    mass: Floats
    flow: Floats
    # How many inputs of each touched gate each value makes true. The last row is common to all values.
    true_inputs: Ints


class _Graph(NamedTuple):
    # By edge: its ends, its class of values, and its share of the probability of its target.
    source: Ints
    target: Ints
    label: Ints
    share: Floats
    # By state: the best score and the edge that gives it, the log-probability, and scratch space for sums.
    best: Floats
    best_edge: Ints
    forward: Floats
    total: Floats
    # A hash table of the states of the new layer.
    slots: Ints


class _Step(NamedTuple):
    """The shape of the transition over one variable."""

    start: int
    value_count: int
    touched_count: int
    # The open gates before the variable, with those that it opens, and after it.
    old_width: int
    full_width: int
    new_width: int


def solve_by_trellis(
    network: Network,
    components: Components,
    pending: Ints,
    needs_map: Bools,
    edge_limit: int,
    world: Ints,
    marginals: Floats,
) -> Ints:
    """Solve the `pending` components within `edge_limit` edges each, and return the outcome of each.

    Writes the MAP values to `world` for the components of `needs_map`, and `marginals` unless that array is empty.
    """
    gate_count = len(network.parent)
    atom_count = len(network.scores)
    cell_count = min(edge_limit * CELLS_PER_EDGE, MAX_LAYER_CELLS)
    inputs = np.concatenate([network.gate, network.parent[network.parent >= 0]])
    remaining = np.bincount(inputs, minlength=gate_count).astype(np.int32)
    gates = _Gates(remaining, *np.full((2, gate_count), -1, np.int32), *np.empty((5, gate_count), np.int32))
    of_atom, current, best_atom = np.empty((3, atom_count), np.int32)
    mass, flow = np.empty((2, atom_count))
    classes = _Classes(of_atom, current, best_atom, mass, flow, np.empty(cell_count, np.int32))
    source, target, label, best_edge = np.empty((4, edge_limit + 1), np.int32)
    share, best, forward, total = np.empty((4, edge_limit + 1))
    graph = _Graph(source, target, label, share, best, best_edge, forward, total, np.empty(4 * edge_limit, np.int32))
    cells = np.empty((2, cell_count), np.int32)
    return _solve_components(network, components, pending, needs_map, gates, classes, graph, cells, world, marginals)


@jit_compile
def _solve_components(
    network: Network,
    components: Components,
    pending: Ints,
    needs_map: Bools,
    gates: _Gates,
    classes: _Classes,
    graph: _Graph,
    cells: Ints,
    world: Ints,
    marginals: Floats,
) -> Ints:
    outcomes = np.empty(len(pending), np.int8)
    for task, component in enumerate(pending):
        order = components.order[components.bounds[component] : components.bounds[component + 1]]
        outcome, states, edges = _build_trellis(network, components, order, gates, classes, graph, cells, marginals)
        outcomes[task] = outcome
        if outcome == SOLVED and needs_map[component]:
            # Every gate is closed, so the last layer has one state.
            state = states - 1
            for variable in order[::-1]:
                world[variable] = classes.best_atom[graph.label[graph.best_edge[state]]] - network.starts[variable]
                state = graph.source[graph.best_edge[state]]
        if outcome == SOLVED and len(marginals):
            _propagate_flow(network, order, classes, graph, states, edges, marginals)
    return outcomes


@jit_inline
def _build_trellis(
    network: Network,
    components: Components,
    order: Ints,
    gates: _Gates,
    classes: _Classes,
    graph: _Graph,
    cells: Ints,
    marginals: Floats,
) -> tuple[int, int, int]:
    """Run the forward pass. Return the outcome, the state count and the edge count."""
    edge_limit = len(graph.source) - 1
    graph.best[0] = graph.forward[0] = 0.0
    first_state = edge_count = width = update_count = to_int64(0)
    state_count = to_int64(1)
    for depth, variable in enumerate(order):
        literals = components.literals[components.first[variable] : components.first[variable + 1]]
        step = _touch_gates(network, components.root, variable, literals, width, gates)
        if (step.value_count + 1) * step.touched_count > len(classes.true_inputs):
            return TOO_LARGE, 0, 0
        _count_true_inputs(network, literals, step, gates, classes.true_inputs)
        labels = classes.current[: _classify_values(network.scores, step, classes, marginals)]
        transitions = (state_count - first_state) * len(labels)
        update_count += transitions * step.full_width
        if (
            edge_count + transitions > edge_limit
            or transitions * step.new_width > cells.shape[1]
            or update_count > UPDATES_PER_EDGE * edge_limit
        ):
            return TOO_LARGE, 0, 0
        layer = first_state, state_count, edge_count
        layer_cells = cells[depth % 2], cells[1 - depth % 2]
        new_states, new_edges = _extend_layer(
            network, step, labels, gates, classes, graph, layer, layer_cells, marginals
        )
        if new_states == state_count:
            return INFEASIBLE, 0, 0
        if len(marginals):
            _normalize_layer(graph, state_count, new_states, edge_count, new_edges)
        for column in range(step.new_width):
            gates.open[column] = gates.open[gates.surviving[column]]
            gates.column[gates.open[column]] = column
        first_state = state_count
        state_count = new_states
        edge_count = new_edges
        width = step.new_width
    return SOLVED, state_count, edge_count


@jit_inline
def _touch_gates(network: Network, root: Ints, variable: int, literals: Ints, width: int, gates: _Gates) -> _Step:
    """List the gates above `variable`, open those that are new, and find those that stay open after it."""
    touched = gates.touched
    full_width = width
    touched_count = 0
    for literal in literals:
        gate = network.gate[literal]
        gates.remaining[gate] -= 1
        while gate >= 0 and gates.touched_by[gate] != variable:
            gates.touched_by[gate] = variable
            # Roots come in order, so an insertion moves only the few gates of one formula.
            index = touched_count
            while index and root[touched[index - 1]] == root[gate] and touched[index - 1] < gate:
                touched[index] = touched[index - 1]
                index -= 1
            touched[index] = gate
            touched_count += 1
            if gates.column[gate] < 0:
                gates.column[gate] = full_width
                gates.open[full_width] = gate
                full_width += 1
            gate = network.parent[gate]
    for index in range(touched_count):
        gate = touched[index]
        gates.touched_index[gate] = index
        if gates.remaining[gate] == 0 and network.parent[gate] >= 0:
            gates.remaining[network.parent[gate]] -= 1
    new_width = 0
    for column in range(full_width):
        if gates.remaining[gates.open[column]]:
            gates.surviving[new_width] = column
            new_width += 1
    start = network.starts[variable]
    return _Step(start, network.starts[variable + 1] - start, touched_count, width, full_width, new_width)


@jit_inline
def _count_true_inputs(network: Network, literals: Ints, step: _Step, gates: _Gates, true_inputs: Ints) -> None:
    for cell in range((step.value_count + 1) * step.touched_count):
        true_inputs[cell] = 0
    for literal in literals:
        index = gates.touched_index[network.gate[literal]]
        if network.positive[literal]:
            true_inputs[network.value[literal] * step.touched_count + index] += 1
        else:
            true_inputs[network.value[literal] * step.touched_count + index] -= 1
            true_inputs[step.value_count * step.touched_count + index] += 1


@jit_inline
def _have_equal_rows(cells: Ints, first: int, second: int, width: int) -> bool:
    column = 0
    while column < width and cells[first * width + column] == cells[second * width + column]:
        column += 1
    return column == width


@jit_inline
def _classify_values(scores: Floats, step: _Step, classes: _Classes, marginals: Floats) -> int:
    """Group the variable's values, write their odds within their class to `marginals`, and return the class count."""
    class_count = 0
    for atom in range(step.start, step.start + step.value_count):
        classes.of_atom[atom] = -1
        if scores[atom] == -np.inf:
            continue
        for label in classes.current[:class_count]:
            if _have_equal_rows(classes.true_inputs, atom - step.start, label - step.start, step.touched_count):
                classes.of_atom[atom] = label
                if scores[atom] > scores[classes.best_atom[label]]:
                    classes.best_atom[label] = atom
                break
        if classes.of_atom[atom] < 0:
            classes.of_atom[atom] = classes.best_atom[atom] = classes.current[class_count] = atom
            classes.mass[atom] = classes.flow[atom] = 0.0
            class_count += 1
    if len(marginals):
        for atom in range(step.start, step.start + step.value_count):
            label = classes.of_atom[atom]
            marginals[atom] = 0.0
            if label >= 0:
                marginals[atom] = np.exp(scores[atom] - scores[classes.best_atom[label]])
                classes.mass[label] += marginals[atom]
    return class_count


@jit_inline
def _extend_layer(
    network: Network,
    step: _Step,
    labels: Ints,
    gates: _Gates,
    classes: _Classes,
    graph: _Graph,
    layer: tuple[int, int, int],
    layer_cells: tuple[Ints, Ints],
    marginals: Floats,
) -> tuple[int, int]:
    """Extend each state of the last layer by each class of `labels`. Return the new state count and edge count."""
    first_state, end_state, edge_count = layer
    old_cells, new_cells = layer_cells
    slot_count = 1
    while slot_count < 2 * (end_state - first_state) * len(labels):
        slot_count *= 2
    slots = graph.slots[:slot_count]
    for slot in range(slot_count):
        slots[slot] = -1
    state_count = end_state
    for label in labels:
        best_score = network.scores[classes.best_atom[label]]
        total_score = best_score + np.log(classes.mass[label]) if len(marginals) else 0.0
        for state in range(first_state, end_state):
            for column in range(step.old_width):
                gates.unmet[column] = old_cells[(state - first_state) * step.old_width + column]
            gain = _apply_value(network, step, label - step.start, gates, classes.true_inputs)
            if gain == -np.inf:
                continue
            target = end_state + _intern_state(gates, step.new_width, slots, new_cells, state_count - end_state)
            if target == state_count:
                graph.best[target] = graph.forward[target] = -np.inf
                graph.total[target] = 0.0
                state_count += 1
            graph.source[edge_count] = state
            graph.target[edge_count] = target
            graph.label[edge_count] = label
            if graph.best[state] + gain + best_score > graph.best[target]:
                graph.best[target] = graph.best[state] + gain + best_score
                graph.best_edge[target] = edge_count
            if len(marginals):
                graph.share[edge_count] = graph.forward[state] + gain + total_score
                graph.forward[target] = max(graph.forward[target], graph.share[edge_count])
            edge_count += 1
    return state_count, edge_count


@jit_inline
def _apply_value(network: Network, step: _Step, value: int, gates: _Gates, true_inputs: Ints) -> float:
    """Update `gates.unmet` for `value`. Return the weight of the newly true roots, or -inf if a hard one fails."""
    parent, weight, unmet = network.parent, network.weight, gates.unmet
    for column in range(step.old_width, step.full_width):
        unmet[column] = network.threshold[gates.open[column]]
    gain = 0.0
    for index in range(step.touched_count):
        gate = gates.touched[index]
        missing = unmet[gates.column[gate]]
        # A root at 0 is decided, as true or as false, and its weight is counted.
        if parent[gate] < 0 and missing == 0:
            continue
        missing -= true_inputs[value * step.touched_count + index]
        missing -= true_inputs[step.value_count * step.touched_count + index]
        if parent[gate] >= 0:
            missing = min(max(missing, 0), gates.remaining[gate] + 1)
            if missing == 0 and gates.remaining[gate] == 0:
                parent_column = gates.column[parent[gate]]
                if parent[parent[gate]] >= 0 or unmet[parent_column] > 1:
                    unmet[parent_column] -= 1
                elif unmet[parent_column] == 1:
                    unmet[parent_column] = 0
                    gain += weight[parent[gate]] if weight[parent[gate]] < np.inf else 0.0
        elif missing <= 0:
            missing = 0
            gain += weight[gate] if weight[gate] < np.inf else 0.0
        elif missing > gates.remaining[gate]:
            if weight[gate] == np.inf:
                return -np.inf
            missing = 0
        unmet[gates.column[gate]] = missing
    return gain


@jit_inline
def _intern_state(gates: _Gates, width: int, slots: Ints, cells: Ints, state_count: int) -> int:
    """Return the index in its layer of the state in `gates.unmet`, which is `state_count` if the state is new."""
    digest = to_int64(0)
    for column in range(width):
        cells[state_count * width + column] = gates.unmet[gates.surviving[column]]
        digest = combine_hash(digest, cells[state_count * width + column])
    while True:
        slot = digest & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot] = state_count
            return state_count
        if _have_equal_rows(cells, to_int64(slots[slot]), state_count, width):
            return int(slots[slot])
        digest += 1


@jit_inline
def _normalize_layer(graph: _Graph, first_state: int, end_state: int, first_edge: int, end_edge: int) -> None:
    """Turn each edge's log-probability into its share of its target, so that the backward pass needs no logarithms."""
    for edge in range(first_edge, end_edge):
        graph.share[edge] = np.exp(graph.share[edge] - graph.forward[graph.target[edge]])
        graph.total[graph.target[edge]] += graph.share[edge]
    for edge in range(first_edge, end_edge):
        graph.share[edge] /= graph.total[graph.target[edge]]
    for state in range(first_state, end_state):
        graph.forward[state] += np.log(graph.total[state])


@jit_inline
def _propagate_flow(
    network: Network,
    order: Ints,
    classes: _Classes,
    graph: _Graph,
    state_count: int,
    edge_count: int,
    marginals: Floats,
) -> None:
    """Run the backward pass, and scale the odds in `marginals` by the flow through their class."""
    flow = graph.total
    for state in range(state_count):
        flow[state] = 0.0
    flow[state_count - 1] = 1.0
    for edge in range(edge_count - 1, -1, -1):
        edge_flow = flow[graph.target[edge]] * graph.share[edge]
        flow[graph.source[edge]] += edge_flow
        classes.flow[graph.label[edge]] += edge_flow
    for variable in order:
        for atom in range(network.starts[variable], network.starts[variable + 1]):
            label = classes.of_atom[atom]
            if label >= 0:
                marginals[atom] *= classes.flow[label] / classes.mass[label]
