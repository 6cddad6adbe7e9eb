from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mln_srl.encoder.lemma_rules import apply_lemma_rule, derive_lemma_rule
from mln_srl.encoder.trees import decode_tree

WORDS = st.text("aeiéèoósrn", min_size=1, max_size=8)


def is_tree(heads):
    ancestors = list(range(len(heads)))
    for _ in heads:
        ancestors = [heads[ancestor] for ancestor in ancestors]
    return len(set(ancestors)) == 1


@pytest.mark.parametrize("seed", range(30))
def test_decoded_tree_is_the_best_with_one_root(seed):
    length = 1 + seed % 5
    arcs = np.random.default_rng(seed).normal(size=(length, length)).astype(np.float32)
    trees = filter(is_tree, product(range(length), repeat=length))
    assert tuple(decode_tree(arcs)) == max(trees, key=lambda heads: arcs[range(length), heads].sum())


@given(WORDS, WORDS)
def test_lemma_rule_reproduces_its_lemma(form, lemma):
    assert apply_lemma_rule(form.title(), derive_lemma_rule(form.title(), lemma)) == lemma


def test_lemma_rule_generalizes_over_a_stress_mark():
    assert apply_lemma_rule("comprándolo", derive_lemma_rule("mirándolo", "mirar")) == "comprar"
