"""The Markov chain moves that the sampler and the local search share.

Each leaves invariant the distribution proportional to `exp(beta * (score - penalty * violations))`, where
`violations` counts the false hard groundings.
"""

from typing import NamedTuple

import numpy as np

from mln_srl.logic.grounding.network import Network, find_roots, get_literal_change, group_by_key, propagate_change
from mln_srl.logic.inference.couplings import split_couplings
from mln_srl.runtime.arrays import Bools, Floats, Ints
from mln_srl.runtime.jit import jit_inline, to_int64

MAX_REPAIR_STEPS = 32
MAX_BROKEN_ROOTS = 8


class ChainModel(NamedTuple):
    """A network without excluded values, split into couplings and other groundings, and indexed by variable."""

    network: Network
    # The literals of variable v are literals[first_literal[v]:first_literal[v + 1]].
    first_literal: Ints
    literals: Ints
    # The literals of root r are first_of_root[r]:first_of_root[r + 1].
    first_of_root: Ints
    # The couplings of variable v are first_coupling[v]:first_coupling[v + 1].
    first_coupling: Ints
    neighbour: Ints
    strength: Floats


class Replica(NamedTuple):
    """The state of one chain."""

    world: Ints
    surplus: Ints
    # Its score and its number of violations.
    totals: Floats


SCORE, VIOLATIONS = range(2)


class Scratch(NamedTuple):
    # By value of one variable.
    odds: Floats
    # By variable: the first member of its cluster; and the variables, cluster by cluster.
    cluster: Ints
    members: Ints
    # By gate: whether the repair move must keep the truth value that the root prefers.
    is_enforced: Bools
    # The enforced roots that are violated, after their count; and the (variable, old value) of each repair step.
    broken: Ints
    trail: Ints


def build_chain_model(network: Network) -> ChainModel:
    """Index `network`, which may have no excluded value."""
    network, couplings = split_couplings(network)
    variable_count = len(network.starts) - 1
    first_of_root, _ = group_by_key(find_roots(network)[network.gate], len(network.parent))
    first_coupling, order = group_by_key(np.concatenate([couplings.left, couplings.right]), variable_count)
    neighbour = np.concatenate([couplings.right, couplings.left])[order]
    strength = np.tile(couplings.strength, 2)[order]
    first_literal, literals = group_by_key(network.variable, variable_count)
    return ChainModel(network, first_literal, literals, first_of_root, first_coupling, neighbour, strength)


def allocate_scratch(model: ChainModel) -> Scratch:
    """Return the working memory of the moves for `model`."""
    sizes = np.diff(model.network.starts)
    gate_count = len(model.network.parent)
    cluster, members = np.empty((2, len(sizes)), np.int32)
    trail = np.empty((MAX_REPAIR_STEPS, 2), np.int64)
    broken = np.zeros(gate_count + 1, np.int32)
    return Scratch(np.empty(sizes.max()), cluster, members, np.zeros(gate_count, bool), broken, trail)


@jit_inline
def compute_log_weight(beta: float, penalty: float, score: float, violations: float) -> float:
    """Return the unnormalised log-probability, or its change. `penalty` may be infinite."""
    return beta * (score - penalty * violations) if violations else beta * score


@jit_inline
def _compute_field(model: ChainModel, world: Ints, variable: int) -> float:
    """Return what the couplings add to the score of the value 1 of `variable`."""
    field = 0.0
    for index in range(np.uint64(model.first_coupling[variable]), np.uint64(model.first_coupling[variable + 1])):
        field += model.strength[index] * world[np.uint32(model.neighbour[index])]
    return field


@jit_inline
def _set_value(model: ChainModel, replica: Replica, scratch: Scratch, variable: int, new: int, field: float) -> float:
    """Assign `variable`, update the totals and `scratch.broken`, and return the gain from the soft roots alone."""
    network = model.network
    old = to_int64(replica.world[variable])
    root_gain = 0.0
    for index in range(model.first_literal[variable], model.first_literal[variable + 1]):
        literal = model.literals[index]
        change = get_literal_change(network.value[literal], network.positive[literal], old, new)
        root = propagate_change(network.parent, replica.surplus, network.gate[literal], change)
        if root < 0:
            continue
        if network.weight[root] == np.inf:
            replica.totals[VIOLATIONS] -= change
        else:
            root_gain += change * network.weight[root]
        if scratch.is_enforced[root]:
            _update_broken(scratch.broken, root, (change > 0) != (network.weight[root] > 0))
    start = network.starts[variable]
    replica.totals[SCORE] += root_gain + network.scores[start + new] - network.scores[start + old] + (new - old) * field
    replica.world[variable] = new
    return root_gain


@jit_inline
def _update_broken(broken: Ints, root: int, is_broken: bool) -> None:
    if is_broken:
        broken[0] += 1
        broken[broken[0]] = root
    else:
        index = broken[0]
        while broken[index] != root:
            index -= 1
        broken[index] = broken[broken[0]]
        broken[0] -= 1


@jit_inline
def sweep_gibbs(
    model: ChainModel, replica: Replica, scratch: Scratch, beta: float, penalty: float, sums: Floats
) -> None:
    """Resample each variable given the others. Add its conditional distribution to `sums`, unless that is empty."""
    starts, odds, totals = model.network.starts, scratch.odds, replica.totals
    for variable in range(len(replica.world)):
        value_count = starts[variable + 1] - starts[variable]
        field = _compute_field(model, replica.world, variable)
        score, violations = totals[SCORE], totals[VIOLATIONS]
        old = to_int64(replica.world[variable])
        odds[old] = peak = 0.0
        for value in range(value_count):
            if value != old:
                _set_value(model, replica, scratch, variable, value, field)
                odds[value] = compute_log_weight(beta, penalty, totals[SCORE] - score, totals[VIOLATIONS] - violations)
                peak = max(peak, odds[value])
        total = 0.0
        for value in range(value_count):
            odds[value] = 1.0 if odds[value] == peak else np.exp(odds[value] - peak)
            total += odds[value]
        remainder = np.random.random() * total
        new = old
        for value in range(value_count):
            if len(sums):
                sums[starts[variable] + value] += odds[value] / total
            if 0 <= remainder < odds[value]:
                new = value
            remainder -= odds[value]
        if new != replica.world[variable]:
            _set_value(model, replica, scratch, variable, new, field)


@jit_inline
def sweep_clusters(model: ChainModel, replica: Replica, scratch: Scratch, beta: float, penalty: float) -> None:
    """Flip clusters of strongly coupled variables as wholes (Swendsen and Wang), weighing all other terms."""
    _build_clusters(model, replica.world, scratch, beta)
    start = 0
    while start < len(scratch.members):
        end = start + 1
        while end < len(scratch.members) and scratch.cluster[scratch.members[end]] == scratch.members[start]:
            end += 1
        if end - start > 1:
            _propose_cluster_flip(model, replica, scratch, scratch.members[start:end], beta, penalty)
        start = end


@jit_inline
def _get_agreement(model: ChainModel, world: Ints, variable: int, index: int) -> float:
    """Return the Ising strength of a coupling: positive if it prefers its variables' relation, and else negative."""
    strength = 0.5 * model.strength[index]
    return float(strength if world[variable] == world[model.neighbour[index]] else -strength)


@jit_inline
def _build_clusters(model: ChainModel, world: Ints, scratch: Scratch, beta: float) -> None:
    cluster, members = scratch.cluster, scratch.members
    for variable in range(len(world)):
        cluster[variable] = -1
    visited = size = 0
    for seed in range(len(world)):
        if cluster[seed] < 0:
            cluster[seed] = members[size] = seed
            size += 1
        while visited < size:
            variable = to_int64(members[visited])
            visited += 1
            for index in range(model.first_coupling[variable], model.first_coupling[variable + 1]):
                if cluster[model.neighbour[index]] < 0:
                    agreement = _get_agreement(model, world, variable, index)
                    if agreement > 0 and np.random.random() >= np.exp(-beta * agreement):
                        cluster[model.neighbour[index]] = seed
                        members[size] = model.neighbour[index]
                        size += 1


@jit_inline
def _propose_cluster_flip(
    model: ChainModel, replica: Replica, scratch: Scratch, members: Ints, beta: float, penalty: float
) -> None:
    world, totals = replica.world, replica.totals
    score, violations = totals[SCORE], totals[VIOLATIONS]
    # The choice of the bonds has already accounted for the couplings across the cluster's boundary.
    boundary = 0.0
    for member in members:
        for index in range(model.first_coupling[member], model.first_coupling[member + 1]):
            if scratch.cluster[model.neighbour[index]] != members[0]:
                boundary += _get_agreement(model, world, to_int64(member), index)
    _flip_variables(model, replica, scratch, members)
    log_ratio = compute_log_weight(beta, penalty, totals[SCORE] - score + boundary, totals[VIOLATIONS] - violations)
    if np.random.random() >= 1.0 / (1.0 + np.exp(-log_ratio)):
        _flip_variables(model, replica, scratch, members)


@jit_inline
def _flip_variables(model: ChainModel, replica: Replica, scratch: Scratch, variables: Ints) -> None:
    for member in variables:
        variable = to_int64(member)
        field = _compute_field(model, replica.world, variable)
        _set_value(model, replica, scratch, variable, 1 - replica.world[variable], field)


@jit_inline
def sweep_repairs(model: ChainModel, replica: Replica, scratch: Scratch) -> None:
    """Move between feasible worlds, at `beta` 1, by chains of changes that each repair what the last one broke.

    The hard groundings are enforced. In half of the sweeps so is, as in MC-SAT, each satisfied soft one with
    probability 1 - exp(-|weight|). A chain is accepted as a whole by the Metropolis-Hastings rule.
    """
    network = model.network
    slices = np.random.random() < 0.5
    for gate, weight in enumerate(network.weight):
        is_satisfied = weight != 0 and (replica.surplus[gate] >= 0) == (weight > 0)
        is_sliced = slices and is_satisfied and np.random.random() >= np.exp(-abs(weight))
        scratch.is_enforced[gate] = weight == np.inf or is_sliced
    for _ in range(len(replica.world)):
        _propose_repair_chain(model, replica, scratch, slices)
    for gate in range(len(network.weight)):
        scratch.is_enforced[gate] = False


@jit_inline
def _draw_below(bound: int) -> int:
    return int(np.random.random() * bound)


@jit_inline
def _get_selection_probability(model: ChainModel, broken: Ints, variable: int) -> float:
    """Return the probability that a step picks `variable`: by a literal of a broken root, or with none, uniformly."""
    if broken[0] == 0:
        return 1.0 / (len(model.first_literal) - 1)
    total = 0.0
    for root in broken[1 : broken[0] + 1]:
        start, end = model.first_of_root[root], model.first_of_root[root + 1]
        for literal in range(start, end):
            if model.network.variable[literal] == variable:
                total += 1.0 / (end - start)
    return float(total / broken[0])


@jit_inline
def _propose_repair_chain(model: ChainModel, replica: Replica, scratch: Scratch, slices: bool) -> None:
    network, world, broken, trail = model.network, replica.world, scratch.broken, scratch.trail
    initial_score = replica.totals[SCORE]
    variable = _draw_below(len(world))
    step_count = 0
    root_gain = 0.0
    proposal_ratio = 1.0
    while True:
        new = _draw_below(network.starts[variable + 1] - network.starts[variable])
        if new == world[variable] and broken[0] == 0:
            return
        trail[step_count, 0] = variable
        trail[step_count, 1] = world[variable]
        step_count += 1
        proposal_ratio /= _get_selection_probability(model, broken, variable)
        root_gain += _set_value(model, replica, scratch, variable, new, _compute_field(model, world, variable))
        proposal_ratio *= _get_selection_probability(model, broken, variable)
        if broken[0] == 0 or proposal_ratio == 0 or step_count == MAX_REPAIR_STEPS or broken[0] > MAX_BROKEN_ROOTS:
            break
        root = broken[1 + _draw_below(to_int64(broken[0]))]
        literal_count = model.first_of_root[root + 1] - model.first_of_root[root]
        variable = to_int64(network.variable[model.first_of_root[root] + _draw_below(literal_count)])
    # The slice has already accounted for the soft roots.
    gain = replica.totals[SCORE] - initial_score - (root_gain if slices else 0.0)
    if broken[0] or not np.random.random() < proposal_ratio * np.exp(gain):
        for step in range(step_count - 1, -1, -1):
            variable = trail[step, 0]
            _set_value(model, replica, scratch, variable, trail[step, 1], _compute_field(model, world, variable))
