"""Recognises "at most one" in a ground network where it is written as "no two".

As pairs it hides the small state that makes exact marginals cheap.
"""

from typing import NamedTuple

import numpy as np

from mln_srl.logic.grounding.network import Network, append_flat_roots, group_by_key, select_gates
from mln_srl.runtime.arrays import Bools, Ints
from mln_srl.runtime.jit import jit_compile, jit_inline


class _ExclusionGraph(NamedTuple):
    """An edge for each hard root `!a v !b`. The two ends of edge e are 2e and 2e + 1."""

    # By end:
    atom: Ints
    literal: Ints
    # The ends at atom a are ends[first[a]:first[a + 1]].
    first: Ints
    ends: Ints


def merge_cliques(network: Network) -> Network:
    """Replace each group of atoms that all exclude one another, and nothing else, by one gate."""
    merged, clique, literals = _find_cliques(network)
    if not len(clique):
        return network
    sizes = np.bincount(clique)
    rule = network.rule[network.gate[literals[np.cumsum(sizes) - sizes]]]
    columns = clique, network.variable[literals], network.value[literals], np.zeros_like(clique)
    return append_flat_roots(select_gates(network, ~merged), sizes - 1, rule, np.full(len(rule), np.inf), columns)


@jit_compile
def _build_exclusion_graph(network: Network) -> _ExclusionGraph:
    # A child gate or a positive literal counts for 3, so only a gate of two negative literals sums to 2.
    size = np.zeros(len(network.parent), np.int32)
    for literal, gate in enumerate(network.gate):
        size[gate] += 3 if network.positive[literal] else 1
    for parent in network.parent:
        if parent >= 0:
            size[parent] += 3
    atoms = np.empty(len(network.gate), np.int32)
    literals = np.empty(len(network.gate), np.int32)
    end_count = 0
    for literal, gate in enumerate(network.gate):
        if size[gate] == 2 and network.threshold[gate] == 1 and network.weight[gate] == np.inf:
            atoms[end_count] = network.starts[network.variable[literal]] + network.value[literal]
            literals[end_count] = literal
            end_count += 1
    first, ends = group_by_key(atoms[:end_count], len(network.scores) if end_count else 0)
    return _ExclusionGraph(atoms[:end_count], literals[:end_count], first, ends)


@jit_compile
def _find_cliques(network: Network) -> tuple[Bools, Ints, Ints]:
    """Return which gates are merged, and for each atom in a clique, that clique and one of the atom's literals."""
    graph = _build_exclusion_graph(network)
    merged = np.zeros(len(network.parent), np.bool_)
    last_neighbour = np.full(len(graph.first), -1, np.int32)
    atoms_of_variable = np.zeros(len(network.starts), np.int32)
    members = np.empty(len(graph.atom), np.int32)
    clique = np.empty(len(graph.atom), np.int32)
    member_count = clique_count = 0
    for seed, atom in enumerate(graph.atom):
        if last_neighbour[atom] >= 0:
            continue
        members[member_count] = seed
        size, link_count = _collect_connected(network, graph, last_neighbour, members[member_count:])
        connected = members[member_count : member_count + size]
        if size > 2 and link_count == _count_clique_links(network, graph, connected, atoms_of_variable):
            for member in connected:
                for end in graph.ends[graph.first[graph.atom[member]] : graph.first[graph.atom[member] + 1]]:
                    merged[network.gate[graph.literal[end]]] = True
                members[member_count] = graph.literal[member]
                clique[member_count] = clique_count
                member_count += 1
            clique_count += 1
    return merged, clique[:member_count], members[:member_count]


@jit_inline
def _collect_connected(
    network: Network, graph: _ExclusionGraph, last_neighbour: Ints, members: Ints
) -> tuple[int, int]:
    """Append to `members` one end at each atom that is connected to members[0].

    Return their count, and that of the distinct directed links between different variables (-1 if there is a loop).
    """
    last_neighbour[graph.atom[members[0]]] = graph.atom[members[0]]
    index = link_count = 0
    size = 1
    has_loop = False
    while index < size:
        atom = graph.atom[members[index]]
        for end in graph.ends[graph.first[atom] : graph.first[atom + 1]]:
            neighbour = graph.atom[end ^ 1]
            has_loop |= neighbour == atom
            if last_neighbour[neighbour] < 0:
                members[size] = end ^ 1
                size += 1
            same_variable = network.variable[graph.literal[end]] == network.variable[graph.literal[end ^ 1]]
            if last_neighbour[neighbour] != atom and not same_variable:
                link_count += 1
            last_neighbour[neighbour] = atom
        index += 1
    return size, -1 if has_loop else link_count


@jit_inline
def _count_clique_links(network: Network, graph: _ExclusionGraph, members: Ints, atoms_of_variable: Ints) -> int:
    """Return the directed links that a clique of `members` has. Values of one variable need none between them."""
    link_count = len(members) ** 2
    for member in members:
        variable = network.variable[graph.literal[member]]
        link_count -= 2 * atoms_of_variable[variable] + 1
        atoms_of_variable[variable] += 1
    for member in members:
        atoms_of_variable[network.variable[graph.literal[member]]] = 0
    return link_count
