"""Exact inference by variable elimination, whose cost is exponential in the treewidth.

On a small dense component the first table spans all the variables, so this is also plain enumeration.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from mln_srl.logic.grounding.network import Network, find_roots
from mln_srl.logic.inference.request import InfeasibleError
from mln_srl.runtime.arrays import Floats, Ints

# The cells of all the tables together. They take 256 MB, and their temporaries as much again.
MAX_CELLS = 1 << 25
# Tabulating takes some microseconds a literal.
MAX_LITERALS = 1_000_000
# No table over more variables fits `MAX_CELLS`.
MAX_SCOPE = 25

# Variables in the order of their elimination. They are the axes of a table.
Scope = tuple[int, ...]


def plan_elimination(network: Network, max_cells: int) -> list[Scope] | None:
    """Return the cluster of each step of a min-fill order, or None if their tables exceed `max_cells` together.

    A cluster is the eliminated variable, and then its remaining neighbours.
    """
    if len(network.gate) > MAX_LITERALS:
        return None
    sizes = np.diff(network.starts).tolist()
    neighbours: list[set[int]] = [set() for _ in sizes]
    variables = network.variable.tolist()
    for _, literals in _iter_roots(network):
        scope = set(variables[literals.start : literals.stop])
        if len(scope) > MAX_SCOPE:
            return None
        for variable in scope:
            neighbours[variable] |= scope - {variable}

    def compute_priority(variable: int) -> tuple[float, int, int]:
        adjacent = neighbours[variable]
        fill = (
            sum(len(adjacent - neighbours[other]) - 1 for other in adjacent) if len(adjacent) < MAX_SCOPE else math.inf
        )
        return fill, len(adjacent), variable

    priorities = [compute_priority(variable) for variable in range(len(sizes))]
    heap = sorted(priorities)
    step_of: dict[int, int] = {}
    while heap:
        priority = heapq.heappop(heap)
        variable = priority[2]
        if variable in step_of or priority != priorities[variable]:
            continue
        step_of[variable] = len(step_of)
        max_cells -= sizes[variable] * math.prod(sizes[other] for other in neighbours[variable])
        if max_cells < 0:
            return None
        for other in neighbours[variable]:
            neighbours[other] |= neighbours[variable]
            neighbours[other] -= {variable, other}
        for other in neighbours[variable]:
            priorities[other] = compute_priority(other)
            heapq.heappush(heap, priorities[other])
    return [(variable, *sorted(neighbours[variable], key=step_of.__getitem__)) for variable in step_of]


def eliminate_for_map(network: Network, clusters: list[Scope]) -> Ints:
    """Return the most probable world, given the `clusters` of `plan_elimination`. May raise `InfeasibleError`."""
    buckets = _Buckets(network, clusters)
    choices = []
    for cluster in clusters:
        table = buckets.pop_table(cluster)
        choices.append(table.argmax(axis=0))
        buckets.add_factor(cluster[1:], table.max(axis=0))
    world = np.zeros(len(clusters), np.int32)
    for cluster, choice in zip(reversed(clusters), reversed(choices), strict=True):
        world[cluster[0]] = choice[tuple(world[list(cluster[1:])])]
    return world


def eliminate_for_marginals(network: Network, clusters: list[Scope]) -> Floats:
    """Return the marginals, given the `clusters` of `plan_elimination`. May raise `InfeasibleError`."""
    buckets = _Buckets(network, clusters)
    conditionals = []
    child_separators = defaultdict(set)
    for cluster in clusters:
        table = buckets.pop_table(cluster)
        peak = table.max(axis=0)
        table -= np.where(peak > -np.inf, peak, 0.0)
        np.exp(table, out=table)
        # The total is at least 1, unless every value is impossible and `peak` is -inf.
        total = np.maximum(table.sum(axis=0), 1.0)
        table /= total
        conditionals.append(table)
        buckets.add_factor(cluster[1:], peak + np.log(total))
        if len(cluster) > 1:
            child_separators[cluster[1]].add(cluster[1:])
    marginals = np.empty(len(network.scores))
    separator_beliefs: dict[Scope, Floats] = {(): np.ones(())}
    for cluster in reversed(clusters):
        belief = conditionals.pop()
        belief *= separator_beliefs[cluster[1:]]
        variable = cluster[0]
        marginals[network.starts[variable] : network.starts[variable + 1]] = belief.reshape(len(belief), -1).sum(axis=1)
        for separator in child_separators[variable]:
            axes = tuple(axis for axis, other in enumerate(cluster) if other not in separator)
            separator_beliefs[separator] = belief.sum(axis=axes) if axes else belief
    return marginals


def _iter_roots(network: Network) -> Iterator[tuple[range, range]]:
    """Yield the gates and the literals of each root."""
    gate_bounds = np.append(np.flatnonzero(network.parent < 0), len(network.parent))
    literal_bounds = np.searchsorted(find_roots(network)[network.gate], gate_bounds)
    for gates, literals in zip(pairwise(gate_bounds.tolist()), pairwise(literal_bounds.tolist()), strict=True):
        yield range(*gates), range(*literals)


class _Buckets:
    """Log-space factors, each filed under the first of its variables to be eliminated."""

    def __init__(self, network: Network, clusters: list[Scope]) -> None:
        self._network = network
        self._sizes: list[int] = np.diff(network.starts).tolist()
        self._step_of = {cluster[0]: step for step, cluster in enumerate(clusters)}
        self._factors: defaultdict[int, dict[Scope, Floats]] = defaultdict(dict)
        # A root is tabulated only when its bucket is reached, which bounds the memory.
        self._roots: defaultdict[int, list[tuple[Scope, range, range]]] = defaultdict(list)
        for gates, literals in _iter_roots(network):
            variables = set(network.variable[literals.start : literals.stop].tolist())
            scope = tuple(sorted(variables, key=self._step_of.__getitem__))
            self._roots[scope[0]].append((scope, gates, literals))

    def add_factor(self, scope: Scope, table: Floats) -> None:
        if table.max() == -np.inf:
            raise InfeasibleError
        if scope:
            factors = self._factors[scope[0]]
            factors[scope] = factors[scope] + table if scope in factors else table

    def pop_table(self, cluster: Scope) -> Floats:
        """Remove the factors of the first variable of `cluster`, and return their sum as a new table."""
        variable = cluster[0]
        starts = self._network.starts
        self.add_factor((variable,), self._network.scores[starts[variable] : starts[variable + 1]])
        factors = self._factors.pop(variable)
        terms: list[tuple[Scope, Floats | tuple[range, range]]] = list(factors.items())
        terms += [(scope, (gates, literals)) for scope, gates, literals in self._roots.pop(variable, [])]
        # The sum gains its axes from the last to the first, so that most additions run on a small, contiguous table.
        terms.sort(key=lambda term: -self._step_of[term[0][1]] if len(term[0]) > 1 else -math.inf)
        table: Floats = np.zeros([1] * len(cluster))
        for scope, term in terms:
            factor = self._tabulate_root(scope, *term) if isinstance(term, tuple) else term
            factor = factor.reshape([self._sizes[other] if other in scope else 1 for other in cluster])
            if np.broadcast_shapes(table.shape, factor.shape) == table.shape:
                table += factor
            else:
                table = table + factor
        return table

    def _tabulate_root(self, scope: Scope, gates: range, literals: range) -> Floats:
        network = self._network
        axes = dict(zip(scope, np.indices([self._sizes[variable] for variable in scope], sparse=True), strict=True))
        true_inputs: defaultdict[int, Ints] = defaultdict(lambda: np.zeros((), np.int32))
        for literal in literals:
            gate = network.gate[literal]
            truth = (axes[network.variable[literal]] == network.value[literal]) == network.positive[literal]
            true_inputs[gate] = true_inputs[gate] + truth
        for gate in reversed(gates[1:]):
            truth = true_inputs.pop(gate) >= network.threshold[gate]
            true_inputs[network.parent[gate]] = true_inputs[network.parent[gate]] + truth
        root = gates[0]
        truth = true_inputs[root] >= network.threshold[root]
        weight = network.weight[root]
        return np.where(truth, 0.0, -np.inf) if weight == np.inf else np.where(truth, weight, 0.0)
