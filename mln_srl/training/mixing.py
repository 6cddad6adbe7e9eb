"""Fits the factors with which a layer's prior scores and its newly learned scores are added."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mln_srl.encoder.scores import compute_log_softmax
from mln_srl.runtime.arrays import Floats, Ints

# The precision of the Gaussian prior on each factor.
PRIOR_STRENGTH = 10.0
MIN_PRIOR_FACTOR = 0.1
MAX_FACTOR = 3.0


class HeldOutScores(NamedTuple):
    """The scores of held-out variables under two sets of weights, with a row for each, and their gold columns."""

    prior: Floats
    learned: Floats
    gold_labels: Ints


def fit_mixing_factors(
    batches: Sequence[HeldOutScores], default: tuple[float, float], max_prior_factor: float = MAX_FACTOR
) -> tuple[float, float]:
    """Return the factors of the prior and the learned scores that maximize the likelihood of `batches`.

    With few labels, the result stays near `default`. A label of -1 is ignored, and a score of -inf is impossible.
    The first factor is at most `max_prior_factor`.
    """
    from scipy.optimize import minimize

    problems = []
    for prior, learned, labels in batches:
        scores = np.stack([prior[labels >= 0], learned[labels >= 0]])
        is_possible = np.isfinite(scores[0])
        problems.append((np.where(is_possible, scores, 0), np.where(is_possible, 0, -np.inf), labels[labels >= 0]))

    def compute_loss(factors: Floats) -> tuple[float, Floats]:
        loss = PRIOR_STRENGTH * float(np.square(factors - default).sum()) / 2
        gradient = PRIOR_STRENGTH * (factors - default)
        for scores, mask, labels in problems:
            log_probabilities = compute_log_softmax(np.tensordot(factors, scores, 1) + mask)
            errors = np.exp(log_probabilities)
            errors[np.arange(len(labels)), labels] -= 1
            loss -= log_probabilities[np.arange(len(labels)), labels].sum()
            gradient += (scores * errors).sum(axis=(1, 2))
        return loss, gradient

    bounds = [(min(MIN_PRIOR_FACTOR, max_prior_factor), min(MAX_FACTOR, max_prior_factor)), (0, MAX_FACTOR)]
    prior_factor, learned_factor = minimize(compute_loss, default, jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(prior_factor), float(learned_factor)
