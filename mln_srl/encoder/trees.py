"""Dependency trees from arc scores."""

import numpy as np

from mln_srl.encoder.session import Indexes, Matrix

# Subtracted from every root score, so that the best tree has a single root.
ROOT_PENALTY = 1e6


def decode_tree(arcs: Matrix) -> Indexes:
    """Return each word's head in the best single-root tree for `arcs[dependent, head]`. The root is its own head."""
    heads: Indexes = arcs.argmax(axis=1)
    ancestors = heads
    for _ in range(len(heads).bit_length()):
        ancestors = ancestors[ancestors]
    root = ancestors[0]
    # The best head of each word nearly always forms a tree.
    if heads[root] == root and (ancestors == root).all():
        return heads
    from ufal.chu_liu_edmonds import chu_liu_edmonds

    scores = np.full((len(arcs) + 1,) * 2, np.nan)
    scores[1:, 1:] = arcs
    scores[1:, 0] = arcs.diagonal().astype(float) - ROOT_PENALTY
    np.fill_diagonal(scores, np.nan)
    heads = np.array(chu_liu_edmonds(scores)[0][1:]) - 1
    return np.where(heads < 0, np.arange(len(heads)), heads)
