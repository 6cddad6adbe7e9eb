import numpy as np
import pytest

from mln_srl.document import Sentence
from mln_srl.training.dataset import split_folds
from mln_srl.training.mixing import HeldOutScores, fit_mixing_factors


def test_factors_that_generated_the_labels_are_recovered():
    random = np.random.default_rng(0)
    prior, learned = 3 * random.normal(size=(2, 20_000, 5))
    prior[:, 4] = -np.inf
    labels = (0.8 * prior + 0.2 * learned + random.gumbel(size=prior.shape)).argmax(axis=1)
    assert fit_mixing_factors([HeldOutScores(prior, learned, labels)], (0.5, 0.5)) == pytest.approx(
        (0.8, 0.2), abs=0.03
    )


def test_learned_factor_makes_up_for_a_limited_prior_factor():
    random = np.random.default_rng(0)
    scores = 3 * random.normal(size=(20_000, 5))
    labels = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    factors = fit_mixing_factors([HeldOutScores(scores, scores, labels)], (0.5, 0.5), max_prior_factor=0.2)
    assert factors == pytest.approx((0.2, 0.8), abs=0.03)


def test_factors_keep_their_default_without_labels():
    scores = np.ones((3, 2))
    assert fit_mixing_factors([HeldOutScores(scores, scores, np.full(3, -1))], (1.0, 0.0)) == (1.0, 0.0)


@pytest.mark.parametrize(("unseen_count", "sizes"), [(0, [8] * 5), (4, [9, 9, 9, 9, 4]), (20, [8] * 5), (40, [8] * 5)])
def test_last_fold_holds_only_unseen_sentences(unseen_count, sizes):
    sentences = [Sentence("", index, "") for index in range(40)]
    folds = split_folds(sentences, lambda sentence: sentence.start >= unseen_count)
    assert list(map(len, folds)) == sizes
    assert sorted(sentence.start for fold in folds for sentence in fold) == list(range(40))
    assert not unseen_count or all(sentence.start < unseen_count for sentence in folds[-1])
