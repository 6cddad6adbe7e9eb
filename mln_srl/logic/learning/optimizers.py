"""Weight learning: exact for programs of any kind, and by stochastic descent for the labeller's large corpora."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mln_srl.logic.grounding.facts import Table
from mln_srl.logic.language.program import Program, Rule
from mln_srl.logic.learning.design_matrix import DesignMatrix, TrainingBatch, build_design_matrix
from mln_srl.runtime.arrays import Floats, Ints
from mln_srl.runtime.jit import jit_compile

# Most values have a negligible probability. Skipping their weights makes an epoch several times faster.
MIN_RESIDUAL = 1e-3


@dataclass(frozen=True)
class Schedule:
    """Settings of stochastic gradient descent with AdaGrad steps."""

    epochs: int = 6
    rate: float = 0.08
    # Damps the first steps of each weight.
    initial_accumulator: float = 0.5
    # The share of entries that each step does not see, so that no formula is relied on alone.
    dropout: float = 0.0
    # Constants seen less often get no weight, and smaller weights are not kept.
    min_count: int = 2
    prune_threshold: float = 0.02


@jit_compile
def _compute_residuals(
    matrix: DesignMatrix, variable: int, factors: Floats, weights: Floats, residuals: Floats
) -> float:
    """Write P(value) - [value is true] for each value of `variable`, and return -log P(true value)."""
    first, answer = matrix.first_entry[variable], matrix.answer[variable]
    width = matrix.first_score[variable + 1] - matrix.first_score[variable]
    first_slot, value, weight = matrix.first_slot, matrix.value, matrix.weight
    for column in range(width):
        residuals[column] = matrix.base[matrix.first_score[variable] + column] if len(matrix.base) else 0.0
    for entry, factor in enumerate(factors):
        if factor:
            feature = matrix.feature[first + entry]
            for slot in range(first_slot[feature], first_slot[feature + 1]):
                residuals[value[slot]] += factor * weights[weight[slot]]
    peak = residuals[:width].max()
    total = 0.0
    loss = peak - residuals[answer]
    for column in range(width):
        residuals[column] = np.exp(residuals[column] - peak)
        total += residuals[column]
    for column in range(width):
        residuals[column] /= total
    residuals[answer] -= 1.0
    return float(loss + np.log(total))


@jit_compile
def _run_epoch(
    matrix: DesignMatrix, order: Ints, weights: Floats, accumulator: Floats, rate: float, dropout: float, seed: int
) -> None:
    np.random.seed(seed)
    first_slot, value, weight = matrix.first_slot, matrix.value, matrix.weight
    residuals = np.empty(np.diff(matrix.first_score).max())
    for variable in order:
        first = matrix.first_entry[variable]
        factors = matrix.factor[first : matrix.first_entry[variable + 1]].copy()
        if dropout:
            for entry in range(len(factors)):
                factors[entry] *= (np.random.random() >= dropout) / (1 - dropout)
        if _compute_residuals(matrix, variable, factors, weights, residuals) < MIN_RESIDUAL:
            continue
        for entry, factor in enumerate(factors):
            if factor:
                feature = matrix.feature[first + entry]
                for slot in range(first_slot[feature], first_slot[feature + 1]):
                    if abs(residuals[value[slot]]) > MIN_RESIDUAL:
                        gradient = factor * residuals[value[slot]]
                        accumulator[weight[slot]] += gradient * gradient
                        weights[weight[slot]] -= rate * gradient / np.sqrt(accumulator[weight[slot]])


@jit_compile
def _compute_loss_and_gradient(matrix: DesignMatrix, weights: Floats) -> tuple[float, Floats]:
    loss = 0.0
    gradient = np.zeros(len(weights))
    residuals = np.empty(np.diff(matrix.first_score).max())
    for variable in range(len(matrix.answer)):
        first = matrix.first_entry[variable]
        factors = matrix.factor[first : matrix.first_entry[variable + 1]]
        loss += _compute_residuals(matrix, variable, factors, weights, residuals)
        for entry, factor in enumerate(factors):
            feature = matrix.feature[first + entry]
            for slot in range(matrix.first_slot[feature], matrix.first_slot[feature + 1]):
                gradient[matrix.weight[slot]] += factor * residuals[matrix.value[slot]]
    return loss, gradient


def _get_initial_weights(layout: Mapping[Rule, tuple[slice, Ints]]) -> Floats:
    return np.repeat([rule.weight for rule in layout], [len(constants) for _, constants in layout.values()])


def learn_exactly(
    program: Program, hidden: Mapping[str, str], batches: Sequence[TrainingBatch], deviation: float
) -> dict[Rule, Table]:
    """Return the weights of `program` that maximise the pseudo-likelihood of `batches`, by L-BFGS.

    The prior is a Gaussian around 0 with the standard `deviation`. Raises the errors of `build_design_matrix`.
    """
    from scipy.optimize import minimize

    matrix, layout = build_design_matrix(program, hidden, batches, min_count=1, all_values=True)

    def compute_objective(weights: Floats) -> tuple[float, Floats]:
        loss, gradient = _compute_loss_and_gradient(matrix, weights)
        return loss + float(weights @ weights) / (2 * deviation**2), gradient + weights / deviation**2

    weights = np.zeros_like(_get_initial_weights(layout))
    if len(weights):
        weights = minimize(
            compute_objective, weights, jac=True, method="L-BFGS-B", options={"ftol": 1e-14, "gtol": 1e-7}
        ).x
    return {rule: Table(constants, weights[span]) for rule, (span, constants) in layout.items()}


def learn_by_descent(
    program: Program,
    hidden: Mapping[str, str],
    batches: Sequence[TrainingBatch],
    schedule: Schedule,
) -> dict[str, Table]:
    """Return weights for the soft rules of `program`, by their text, from stochastic descent over `batches`.

    Hard formulas are left to inference. With them, the true values of its neighbours would exclude a variable's
    likeliest wrong values, and the weights would never learn to lower those. Raises the errors of
    `build_design_matrix`.
    """
    soft = replace(program, rules=[rule for rule in program.rules if not rule.hard])
    matrix, layout = build_design_matrix(soft, hidden, batches, schedule.min_count, all_values=False)
    weights = _get_initial_weights(layout).astype(np.float32)
    accumulator = np.full(len(weights), schedule.initial_accumulator, np.float32)
    mean = np.zeros(len(weights))
    random = np.random.default_rng(0)
    # The mean of the later epochs' weights is steadier than the last's.
    averaged_epochs = (schedule.epochs + 1) // 2
    for epoch in range(schedule.epochs):
        if len(matrix.answer):
            order = random.permutation(len(matrix.answer))
            _run_epoch(matrix, order, weights, accumulator, schedule.rate, schedule.dropout, epoch)
        if epoch >= schedule.epochs - averaged_epochs:
            mean += weights / averaged_epochs
    kept = np.abs(mean) >= schedule.prune_threshold
    return {rule.text: Table(rows[kept[span]], mean[span][kept[span]]) for rule, (span, rows) in layout.items()}
