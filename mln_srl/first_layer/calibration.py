"""Calibrates a first layer's probabilities, so that 90% of the roles with probability 0.9 are correct."""

import math

import numpy as np

from mln_srl.errors import UserError
from mln_srl.resources.model import Calibration
from mln_srl.runtime.arrays import Bools, Floats, Ints

MIN_PROBABILITY = 1e-30
IMPOSSIBLE_LOG_PROBABILITY = -80.0
THRESHOLDS = [*np.arange(50, 99) / 100, *np.arange(990, 1000) / 1000]
# A precision that was measured on fewer roles is not recorded.
MIN_ROLE_COUNT = 50
# A precision is recorded as the lower end of its Wilson interval, this many standard errors wide on each side.
PRECISION_MARGIN = 1.28
# Probabilities are kept this far from 0 and 1, so that their log-odds are finite.
LOG_ODDS_EPSILON = 1e-6
PRIOR_STRENGTH = 10
ADAPTATION_PRIOR_STRENGTH = 100


def compute_log_probabilities(calibration: Calibration, probabilities: Floats) -> Floats:
    """Return the logarithms of `probabilities` after `calibration`, with a row for each candidate."""
    logits = calibration.sharpness * np.log(probabilities.astype(np.float32) + np.float32(MIN_PROBABILITY))
    logits[:, 0] += calibration.abstention
    # The row width depends on the batch, so padding must add nothing to the sum.
    logits[probabilities == 0] = IMPOSSIBLE_LOG_PROBABILITY
    normalized: Floats = logits - np.log(np.exp(logits).sum(axis=1, keepdims=True))
    return normalized


def find_confidence_threshold(
    calibration: Calibration, precision: float | None, has_frame_specific_roles: bool = False
) -> float:
    """Return the lowest confidence at which `calibration` reaches `precision`, a percentage, or 0 for None.

    Raises `UserError` if `precision` is out of range or was never reached, or if the model
    `has_frame_specific_roles` and measured its precision without predicting the frames.
    """
    if precision is None:
        return 0.0
    if not 1 < precision <= 100:
        raise UserError(f"precision must be a percentage in (1, 100], got {precision:g}.")
    if has_frame_specific_roles and calibration.frames is None:
        raise UserError(
            f"This model cannot promise a precision of {precision:g}: its own was measured with the right frames "
            "given, and wrong frames lower it. Train the model again, with templates."
        )
    if threshold := _find_first_threshold(calibration.precision, precision):
        return threshold
    reason = "its corpus was too small, or too unlike real text, to measure one"
    if calibration.precision:
        reason = f"its maximum on held-out text is {max(calibration.precision.values()):g}"
    raise UserError(f"This model cannot promise a precision of {precision:g}: {reason}.")


def find_noun_threshold(calibration: Calibration, precision: float | None) -> float | None:
    """Return the lowest confidence at which the roles of nouns reach `precision`, or None if they have no own table.

    If they never reach it, the result keeps only the roles that are as certain as a correction makes them.
    """
    if precision is None or calibration.noun_precision is None:
        return None
    return _find_first_threshold(calibration.noun_precision, precision) or float(THRESHOLDS[-1])


def _find_first_threshold(table: dict[str, float], precision: float) -> float | None:
    return next((float(threshold) for threshold, measured in table.items() if measured >= precision), None)


def fit_calibration(
    probabilities: Floats, gold_labels: Ints, is_nominal: Bools, base: Calibration | None = None
) -> Calibration:
    """Return the calibration of held-out `probabilities` that maximizes the likelihood of `gold_labels`.

    A label of -1 is ignored. `is_nominal` marks the candidates of nouns, whose precision is measured apart. A prior
    keeps the result near the identity when there are few candidates, or near `base`, the calibration of a model that
    is adapted.
    """
    from scipy.optimize import minimize

    probabilities = probabilities[gold_labels >= 0]
    is_nominal = is_nominal[gold_labels >= 0]
    gold_labels = gold_labels[gold_labels >= 0]

    center = [base.sharpness, base.abstention] if base else [1, 0]
    strength = ADAPTATION_PRIOR_STRENGTH if base else PRIOR_STRENGTH

    def compute_loss(parameters: Floats) -> float:
        log_probabilities = compute_log_probabilities(Calibration(*parameters.tolist()), probabilities)
        log_likelihood = log_probabilities[np.arange(len(gold_labels)), gold_labels].sum(dtype=float)
        return float(strength * np.square(parameters - center).sum() - log_likelihood)

    bounds = [(0.2, 3), (-3, 3)]
    result = minimize(compute_loss, [1.0, 0.1], method="Nelder-Mead", bounds=bounds, options={"fatol": 0.01})
    sharpness, abstention = np.round(result.x, 3).tolist()
    log_probabilities = compute_log_probabilities(Calibration(sharpness, abstention), probabilities)
    roles = log_probabilities.argmax(axis=1)
    confidences = np.exp(log_probabilities.max(axis=1))
    verb_table, noun_table = (
        measure_precision(confidences[mask], (roles == gold_labels)[mask])
        for mask in ((roles > 0) & ~is_nominal, (roles > 0) & is_nominal)
    )
    return Calibration(sharpness, abstention, verb_table, noun_precision=noun_table)


def measure_precision(confidences: Floats, is_correct: Bools) -> dict[str, float]:
    """Return the table `Calibration.precision` of the roles that have `confidences`, given which `is_correct`.

    A request takes the first threshold that reaches it. With point estimates, that would be one that was lucky.
    """
    precision = {}
    variance_factor = PRECISION_MARGIN**2
    for threshold in THRESHOLDS:
        outcomes = is_correct[confidences >= threshold]
        if (count := len(outcomes)) >= MIN_ROLE_COUNT:
            correct_count = int(outcomes.sum())
            margin = PRECISION_MARGIN * math.sqrt(correct_count * (1 - correct_count / count) + variance_factor / 4)
            lower_bound = (correct_count + variance_factor / 2 - margin) / (count + variance_factor)
            precision[f"{threshold:g}"] = math.floor(1000 * lower_bound) / 10
    return precision


def compute_frame_confidences(parameters: tuple[float, float], probabilities: Floats) -> Floats:
    """Return the `probabilities` of chosen frames after calibration by the `parameters` of `Calibration.frames`."""
    slope, intercept = parameters
    clipped = np.clip(probabilities.astype(float), LOG_ODDS_EPSILON, 1 - LOG_ODDS_EPSILON)
    confidences: Floats = 1 / (1 + np.exp(-slope * np.log(clipped / (1 - clipped)) - intercept))
    return confidences


def fit_frame_calibration(
    probabilities: Floats, is_right: Bools, base: tuple[float, float] | None = None
) -> tuple[float, float]:
    """Return the `Calibration.frames` under which the `probabilities` of chosen frames best predict which `is_right`.

    A prior keeps the result near the identity when there are few frames, or near `base`.
    """
    from scipy.optimize import minimize

    center = base or (1.0, 0.0)

    def compute_loss(parameters: Floats) -> float:
        confidences = compute_frame_confidences((parameters[0], parameters[1]), probabilities)
        likelihoods = np.where(is_right, confidences, 1 - confidences) + MIN_PROBABILITY
        return float(PRIOR_STRENGTH * np.square(parameters - center).sum() - np.log(likelihoods).sum())

    result = minimize(compute_loss, center, method="L-BFGS-B", bounds=[(0.1, 3), (-5, 5)])
    slope, intercept = np.round(result.x, 3).tolist()
    return slope, intercept
