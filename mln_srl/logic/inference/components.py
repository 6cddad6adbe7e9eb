"""Splits a network into independent components, each with its variables in a good order for the trellis."""

from typing import NamedTuple

import numpy as np

from mln_srl.logic.grounding.network import Network, compute_surpluses, find_roots, group_by_key
from mln_srl.runtime.arrays import Bools, Floats, Ints, concatenate_ranges
from mln_srl.runtime.jit import jit_compile, jit_inline

# How many of the newest frontier variables compete to be next. The bound keeps the traversal linear.
MAX_CANDIDATES = 64


class Components(NamedTuple):
    # Component c is order[bounds[c]:bounds[c + 1]]. A variable that no gate mentions is in none.
    order: Ints
    bounds: Ints
    # The literals of variable v are literals[first[v]:first[v + 1]].
    first: Ints
    literals: Ints
    # By gate.
    root: Ints


class Incidence(NamedTuple):
    """The distinct (variable, root) pairs, sorted by variable."""

    root: Ints
    variable: Ints
    # The pairs of variable v are first_of_variable[v]:first_of_variable[v + 1].
    first_of_variable: Ints
    # The pairs of root r are by_root[first_of_root[r]:first_of_root[r + 1]].
    first_of_root: Ints
    by_root: Ints


@jit_compile
def build_incidence(network: Network, root: Ints, first: Ints, literals: Ints) -> Incidence:
    """Return which variables occur in which roots. The other parameters are those fields of `Components`."""
    pair_root = np.empty(len(literals), np.int32)
    pair_variable = np.empty(len(literals), np.int32)
    first_pair = np.zeros(len(first), np.int64)
    pair_count = 0
    for variable in range(len(first) - 1):
        for literal in literals[first[variable] : first[variable + 1]]:
            grounding = root[network.gate[literal]]
            if pair_count == first_pair[variable] or pair_root[pair_count - 1] != grounding:
                pair_root[pair_count] = grounding
                pair_variable[pair_count] = variable
                pair_count += 1
        first_pair[variable + 1] = pair_count
    first_of_root, by_root = group_by_key(pair_root[:pair_count], len(root))
    return Incidence(pair_root[:pair_count], pair_variable[:pair_count], first_pair, first_of_root, by_root)


@jit_compile
def find_components(network: Network) -> Components:
    """Traverse each component greedily: next comes the variable that completes most groundings and starts fewest."""
    variable_count = len(network.starts) - 1
    root = find_roots(network)
    first, literals = group_by_key(network.variable, variable_count)
    pairs = build_incidence(network, root, first, literals)
    priority = np.zeros(variable_count, np.int32)
    for pair, grounding in enumerate(pairs.root):
        if pairs.first_of_root[grounding + 1] - pairs.first_of_root[grounding] > 1:
            priority[pairs.variable[pair]] -= 1
    ordered_members = np.zeros(len(root), np.int32)
    visited = np.zeros(variable_count, np.bool_)
    order = np.empty(variable_count, np.int32)
    bounds = np.zeros(variable_count + 1, np.int64)
    component_count = 0
    for seed in range(variable_count):
        if not visited[seed] and first[seed] < first[seed + 1]:
            start = bounds[component_count]
            order[start] = seed
            visited[seed] = True
            component_count += 1
            bounds[component_count] = start + _order_component(pairs, priority, ordered_members, visited, order[start:])
    return Components(order[: bounds[component_count]], bounds[: component_count + 1], first, literals, root)


@jit_inline
def _order_component(pairs: Incidence, priority: Ints, ordered_members: Ints, visited: Bools, order: Ints) -> int:
    """Write the component of order[0] into `order`, and return its size."""
    size = 0
    # The frontier is a stack that grows downwards from the end of `order`, so its newest entry is at `newest`.
    newest = len(order) - 1
    order[newest] = order[0]
    while newest < len(order):
        best = newest
        for index in range(newest + 1, min(newest + MAX_CANDIDATES, len(order))):
            if priority[order[index]] > priority[order[best]]:
                best = index
        variable = order[best]
        for index in range(best, newest, -1):
            order[index] = order[index - 1]
        newest += 1
        order[size] = variable
        size += 1
        for root in pairs.root[pairs.first_of_variable[variable] : pairs.first_of_variable[variable + 1]]:
            members = pairs.by_root[pairs.first_of_root[root] : pairs.first_of_root[root + 1]]
            ordered_members[root] += 1
            bonus = int(ordered_members[root] == 1) + int(ordered_members[root] == len(members) - 1)
            if bonus:
                for pair in members:
                    neighbour = pairs.variable[pair]
                    priority[neighbour] += bonus
                    if not visited[neighbour]:
                        visited[neighbour] = True
                        newest -= 1
                        order[newest] = neighbour
    return size


@jit_compile
def solve_locally(network: Network, world: Ints, marginals: Floats) -> None:
    """Write each variable's best value by its scores alone to `world`, and likewise `marginals` unless it is empty."""
    starts, scores = network.starts, network.scores
    for variable in range(len(world)):
        best = start = starts[variable]
        for atom in range(start, starts[variable + 1]):
            if scores[atom] > scores[best]:
                best = atom
        world[variable] = best - start
        if len(marginals):
            total = odds = 0.0
            for atom in range(start, starts[variable + 1]):
                # Many values share a score, and exp is most of the cost of marginals.
                if atom == start or scores[atom] != scores[atom - 1]:
                    odds = np.exp(scores[atom] - scores[best])
                marginals[atom] = odds
                total += odds
            for atom in range(start, starts[variable + 1]):
                marginals[atom] /= total


@jit_compile
def find_violated_components(network: Network, components: Components, world: Ints) -> Bools:
    """Return, by component, whether `world` violates one of its groundings."""
    surplus = compute_surpluses(network, world)
    violated = np.zeros(len(components.bounds) - 1, np.bool_)
    for component in range(len(violated)):
        for variable in components.order[components.bounds[component] : components.bounds[component + 1]]:
            for literal in components.literals[components.first[variable] : components.first[variable + 1]]:
                root = components.root[network.gate[literal]]
                violated[component] |= (surplus[root] >= 0) != (network.weight[root] > 0)
    return violated


class Subnetwork(NamedTuple):
    """One component as a network of its own, without its excluded values."""

    network: Network
    # The indices of its variables and atoms in the whole network.
    variables: Ints
    atoms: Ints

    def write_values(self, values: Ints, whole: Network, world: Ints) -> None:
        """Copy `values`, a world of the component, into `world`, a world of `whole`."""
        world[self.variables] = self.atoms[self.network.starts[:-1] + values] - whole.starts[self.variables]


def extract_component(network: Network, components: Components, component: int) -> Subnetwork:
    """Return one component of a simplified `network`, in time proportional to the component's size."""
    variables = np.sort(components.order[components.bounds[component] : components.bounds[component + 1]])
    first = components.first[variables]
    literals = np.sort(components.literals[concatenate_ranges(first, components.first[variables + 1] - first)])
    roots = components.root[network.gate[literals]]
    roots = roots[np.diff(roots, prepend=-1) > 0]
    gates = concatenate_ranges(roots, np.searchsorted(components.root, roots, "right") - roots)
    first_atoms = network.starts[variables]
    atoms = concatenate_ranges(first_atoms, network.starts[variables + 1] - first_atoms)
    atoms = atoms[network.scores[atoms] > -np.inf]
    starts = np.append(np.searchsorted(atoms, first_atoms), len(atoms))
    variable = np.searchsorted(variables, network.variable[literals]).astype(np.int32)
    value = np.searchsorted(atoms, first_atoms[variable] + network.value[literals]) - starts[variable]
    parent = network.parent[gates]
    part = Network(
        starts,
        network.scores[atoms],
        network.threshold[gates],
        np.where(parent < 0, -1, np.searchsorted(gates, parent)).astype(np.int32),
        network.rule[gates],
        network.weight[gates],
        np.searchsorted(gates, network.gate[literals]).astype(np.int32),
        variable,
        value.astype(np.int32),
        network.positive[literals],
    )
    return Subnetwork(part, variables, atoms)
