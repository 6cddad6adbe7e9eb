"""Shrinks a network before the expensive solvers see it. Scores change by a constant; variables keep their indices."""

import numpy as np

from mln_srl.logic.grounding.network import (
    Network,
    compute_effects,
    compute_surpluses,
    find_roots,
    select_gates,
    simplify_network,
)
from mln_srl.logic.inference.couplings import append_couplings, find_variable_ranges, split_couplings
from mln_srl.logic.inference.request import InfeasibleError

# A round costs a pass over the network, so the rounds stop when one removes less than this share of the literals.
MIN_REDUCTION = 0.01


def presolve_network(network: Network, *, prune_dominated: bool) -> Network:
    """Propagate the hard unit groundings of a simplified `network`, and merge the soft ones over one or two variables.

    That keeps the distribution. With `prune_dominated`, which keeps only a most probable world, also exclude the
    values that are never better than another. Raises `InfeasibleError` if no world satisfies the hard groundings.
    """
    network = _fold_unary_roots(network)
    while literal_count := len(network.gate):
        network = append_couplings(*split_couplings(network))
        if prune_dominated:
            network = _simplify(_exclude_dominated_values(network))
        network = _fold_unary_roots(network)
        if len(network.gate) >= (1 - MIN_REDUCTION) * literal_count:
            break
    return network


def _simplify(network: Network) -> Network:
    simplified = simplify_network(network)
    if simplified is None:
        raise InfeasibleError
    return simplified


def _fold_unary_roots(network: Network) -> Network:
    """Move each root over one variable into that variable's scores, and simplify the rest."""
    root = find_roots(network)
    lowest, highest = find_variable_ranges(network, root)
    is_unary = ((lowest == highest) & (np.bincount(root[network.gate], minlength=len(root)) > 0))[root]
    if not is_unary.any():
        return network
    unary = select_gates(network, is_unary)
    # Effects are relative to a value that no literal mentions.
    no_values = np.full(len(network.starts) - 1, -1, np.int32)
    roots, variable, value, sign = compute_effects(unary, no_values).T
    atom = network.starts[variable] + value
    is_hard = unary.weight[roots] == np.inf
    scores = network.scores.copy()
    np.add.at(scores, atom[~is_hard], (sign * unary.weight[roots])[~is_hard])
    false_by_default = (unary.weight == np.inf) & (compute_surpluses(unary, no_values) < 0)
    default_violations = np.bincount(lowest[is_unary][false_by_default], minlength=len(no_values))
    violations = np.repeat(default_violations, np.diff(network.starts))
    np.subtract.at(violations, atom[is_hard], sign[is_hard])
    scores[violations > 0] = -np.inf
    return _simplify(select_gates(network._replace(scores=scores), ~is_unary))


def _exclude_dominated_values(network: Network) -> Network:
    """Exclude each value whose best case is no better than the worst case of another value of its variable."""
    starts, scores = network.starts, network.scores
    weight = network.weight[find_roots(network)[network.gate]]
    atom = starts[network.variable] + network.value
    # Gates are monotone, so a value can move a root only in the direction of its literal.
    is_helpful = (weight > 0) == network.positive
    best_case = scores + np.bincount(atom[is_helpful], np.abs(weight[is_helpful]), len(scores))
    worst_case = scores - np.bincount(atom[~is_helpful], np.abs(weight[~is_helpful]), len(scores))
    guaranteed = np.repeat(np.maximum.reduceat(worst_case, starts[:-1]), np.diff(starts))
    is_dominated = best_case <= guaranteed
    # Values that tie dominate one another, so one that gives the guarantee is kept: if possible, one that can beat it.
    rank = np.where(worst_case == guaranteed, np.where(is_dominated, 1, 0), 2) * len(scores) + np.arange(len(scores))
    is_dominated[np.minimum.reduceat(rank, starts[:-1]) % len(scores)] = False
    return network._replace(scores=np.where(is_dominated, -np.inf, scores))
