import numpy as np
import pytest
from scipy.stats import binomtest

from mln_srl.errors import UserError
from mln_srl.first_layer.calibration import (
    compute_frame_confidences,
    find_confidence_threshold,
    find_noun_threshold,
    fit_calibration,
    fit_frame_calibration,
    measure_precision,
)
from mln_srl.resources.model import Calibration


def test_precision_is_the_lower_end_of_its_wilson_interval():
    table = measure_precision(np.repeat([0.6, 0.9], [40, 60]), np.arange(100) >= 20)
    for threshold, correct_count, count in [("0.5", 80, 100), ("0.7", 60, 60)]:
        expected = 100 * binomtest(correct_count, count).proportion_ci(0.8, "wilson").low
        assert table[threshold] == pytest.approx(expected, abs=0.12)
    assert "0.91" not in table


def test_frame_calibration_corrects_overconfidence():
    random = np.random.default_rng(0)
    probabilities = random.uniform(0.2, 0.999, 20_000)
    is_right = random.random(20_000) < compute_frame_confidences((0.5, -0.7), probabilities)
    assert fit_frame_calibration(probabilities, is_right) == pytest.approx((0.5, -0.7), abs=0.05)
    assert fit_frame_calibration(probabilities[:0], is_right[:0], (0.8, 0.1)) == (0.8, 0.1)


def test_precision_that_was_measured_under_given_frames_is_refused():
    table = {"0.5": 76.0, "0.9": 91.0}
    assert find_confidence_threshold(Calibration(precision=table, frames=(1, 0)), 90, True) == 0.9
    assert find_confidence_threshold(Calibration(precision=table), None, True) == 0
    with pytest.raises(UserError, match="measured with the right frames given"):
        find_confidence_threshold(Calibration(precision=table), 90, True)


def test_nouns_get_their_own_threshold():
    confidences = np.tile(np.linspace(0.51, 0.99, 5_000), 2)
    is_nominal = np.arange(10_000) >= 5_000
    is_right = np.random.default_rng(0).random(10_000) < np.where(is_nominal, confidences - 0.1, confidences)
    calibration = fit_calibration(np.column_stack([1 - confidences, confidences]), is_right.astype(int), is_nominal)
    assert 0.5 < find_confidence_threshold(calibration, 80) < find_noun_threshold(calibration, 80) < 0.99
    assert find_noun_threshold(calibration, 95) == 0.999
    assert find_noun_threshold(calibration, None) is None
    assert find_noun_threshold(Calibration(precision=calibration.precision), 80) is None
