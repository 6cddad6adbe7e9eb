"""Exact MAP for Boolean variables with attractive couplings only, as a minimum cut (Dinic's algorithm)."""

from typing import NamedTuple

import numpy as np

from mln_srl.logic.grounding.network import Network, group_by_key
from mln_srl.logic.inference.couplings import Couplings
from mln_srl.runtime.arrays import Floats, Ints
from mln_srl.runtime.jit import jit_compile, jit_inline


class _FlowGraph(NamedTuple):
    # By arc. The reverse of arc a is a ^ 1.
    head: Ints
    capacity: Floats
    # The arcs out of node n are arcs[first[n]:first[n + 1]].
    first: Ints
    arcs: Ints
    # By node: the residual capacity from the source if positive, or to the sink if negative.
    excess: Floats


def is_submodular(network: Network, couplings: Couplings) -> bool:
    """Return whether `solve_by_min_cut` applies to this result of `split_couplings` for a connected network."""
    return not len(network.gate) and bool((couplings.strength > 0).all() and (np.diff(network.starts) == 2).all())


def solve_by_min_cut(network: Network, couplings: Couplings) -> Ints:
    """Return the most probable world with the fewest true atoms."""
    # scipy's maximum_flow takes only 32-bit integer capacities, and rounding the weights would lose exactness.
    excess = network.scores[1::2] - network.scores[::2]
    np.add.at(excess, couplings.left, couplings.strength)
    tail = np.column_stack([couplings.left, couplings.right]).ravel()
    head = np.column_stack([couplings.right, couplings.left]).ravel()
    capacity = np.column_stack([couplings.strength, np.zeros_like(couplings.strength)]).ravel()
    graph = _FlowGraph(head, capacity, *group_by_key(tail, len(excess)), excess)
    while True:
        level = _compute_levels(graph)
        if not (excess[level >= 0] < 0).any():
            return (level >= 0).astype(np.int32)
        _push_blocking_flow(graph, level)


@jit_compile
def _compute_levels(graph: _FlowGraph) -> Ints:
    """Return each node's distance from the source in the residual graph, or -1 if it is unreachable."""
    level = np.empty(len(graph.excess), np.int32)
    queue = np.empty(len(level), np.int32)
    index = size = 0
    for node in range(len(level)):
        level[node] = 0 if graph.excess[node] > 0 else -1
        if level[node] == 0:
            queue[size] = node
            size += 1
    while index < size:
        node = queue[index]
        index += 1
        for arc in graph.arcs[graph.first[node] : graph.first[node + 1]]:
            if graph.capacity[arc] > 0 and level[graph.head[arc]] < 0:
                level[graph.head[arc]] = level[node] + 1
                queue[size] = graph.head[arc]
                size += 1
    return level


@jit_compile
def _push_blocking_flow(graph: _FlowGraph, level: Ints) -> None:
    cursor = graph.first.copy()
    path = np.empty(len(level), np.int32)
    for origin in range(len(level)):
        depth = 0
        while graph.excess[origin] > 0:
            node = graph.head[path[depth - 1]] if depth else origin
            if graph.excess[node] < 0:
                _augment_path(graph, origin, node, path[:depth])
                depth = 0
            elif cursor[node] < graph.first[node + 1]:
                arc = graph.arcs[cursor[node]]
                if graph.capacity[arc] > 0 and level[graph.head[arc]] == level[node] + 1:
                    path[depth] = arc
                    depth += 1
                else:
                    cursor[node] += 1
            elif depth:
                level[node] = -1
                depth -= 1
            else:
                break


@jit_inline
def _augment_path(graph: _FlowGraph, origin: int, destination: int, path: Ints) -> None:
    flow = min(graph.excess[origin], -graph.excess[destination])
    for arc in path:
        flow = min(flow, graph.capacity[arc])
    for arc in path:
        graph.capacity[arc] -= flow
        graph.capacity[arc ^ 1] += flow
    graph.excess[origin] -= flow
    graph.excess[destination] += flow
