"""The quadratic normal form of the soft groundings over two Boolean variables.

However many formulas join a pair, and whatever their shape, their sum is `strength * x * y` plus a score for each
variable and a constant. The transformations here drop the constant.
"""

from typing import NamedTuple

import numpy as np

from mln_srl.logic.grounding.network import Network, append_flat_roots, compute_surpluses, find_roots, select_gates
from mln_srl.runtime.arrays import Floats, Ints


class Couplings(NamedTuple):
    """A world gains `strength` where both variables have the value 1. `left < right`, and no pair repeats."""

    left: Ints
    right: Ints
    strength: Floats


def find_variable_ranges(network: Network, root: Ints) -> tuple[Ints, Ints]:
    """Return, by gate, the lowest and the highest variable under each root. `root` is that of `find_roots`."""
    lowest = np.full(len(root), len(network.starts) - 2, np.int32)
    highest = np.zeros(len(root), np.int32)
    literal_root = root[network.gate]
    np.minimum.at(lowest, literal_root, network.variable)
    np.maximum.at(highest, literal_root, network.variable)
    return lowest, highest


def split_couplings(network: Network) -> tuple[Network, Couplings]:
    """Return a simplified `network` without its soft roots over two Boolean variables, and their couplings."""
    root = find_roots(network)
    lowest, highest = find_variable_ranges(network, root)
    is_boolean = np.diff(network.starts) == 2
    is_pair = (lowest < highest) & is_boolean[lowest] & is_boolean[highest] & (network.weight < np.inf)
    literal_root = root[network.gate]
    is_right = network.variable == highest[literal_root]
    is_pair[literal_root[~is_right & (network.variable != lowest[literal_root])]] = False
    roots = np.flatnonzero(is_pair)
    if not len(roots):
        return network, Couplings(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))

    # With every left variable renamed to 0 and every right one to 1, four evaluations give all the truth tables.
    renamed = network._replace(variable=is_right.astype(np.int32))
    neither, only_left, only_right, both = (
        (compute_surpluses(renamed, np.array(values, np.int32))[roots] >= 0).astype(np.int8)
        for values in ((0, 0), (1, 0), (0, 1), (1, 1))
    )
    weight = network.weight[roots]
    scores = network.scores.copy()
    np.add.at(scores, network.starts[lowest[roots]] + 1, weight * (only_left - neither))
    np.add.at(scores, network.starts[highest[roots]] + 1, weight * (only_right - neither))
    pairs, pair = np.unique(lowest[roots].astype(np.int64) << 32 | highest[roots], return_inverse=True)
    strength = np.bincount(pair, weight * (both + neither - only_left - only_right), len(pairs)).astype(float)
    pairs = pairs[strength != 0]
    couplings = Couplings(
        (pairs >> 32).astype(np.int32), (pairs & 0xFFFFFFFF).astype(np.int32), strength[strength != 0]
    )
    return select_gates(network._replace(scores=scores), ~is_pair[root]), couplings


def append_couplings(network: Network, couplings: Couplings) -> Network:
    """Return `network` with a clause for each coupling: `!x v y` if it is attractive, and `!x v !y` if not."""
    count = len(couplings.strength)
    if not count:
        return network
    is_attractive = couplings.strength > 0
    scores = network.scores.copy()
    np.add.at(scores, network.starts[couplings.left[is_attractive]] + 1, couplings.strength[is_attractive])
    literals = (
        np.repeat(np.arange(count, dtype=np.int32), 2),
        np.column_stack([couplings.left, couplings.right]).ravel(),
        np.ones(2 * count, np.int32),
        np.column_stack([np.zeros(count, np.int32), is_attractive]).ravel(),
    )
    no_rule = np.full(count, -1, np.int32)
    thresholds = np.ones(count, np.int32)
    return append_flat_roots(network._replace(scores=scores), thresholds, no_rule, np.abs(couplings.strength), literals)
