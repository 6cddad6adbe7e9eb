"""MAP by cutting planes, as in theBeast, for a network too large to ground in full.

Each iteration solves the groundings found so far, and then adds those that its world violates. The others are
assumed satisfied, so each optimum bounds the true one, and a world that violates no new grounding is optimal.
"""

import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mln_srl.logic.grounding.grounder import Grounding
from mln_srl.logic.grounding.machine import LazyFilter
from mln_srl.logic.grounding.network import compute_score
from mln_srl.logic.inference.request import InferenceRequest, TimeLimitError
from mln_srl.logic.inference.solver import run_inference
from mln_srl.runtime.arrays import Ints

# An early world may violate nearly every grounding, and a few of them are enough to move it.
MAX_NEW_GROUNDINGS = 200_000


class LazySolution(NamedTuple):
    world: Ints
    score: float
    # No world scores more. It equals `score` if `world` is proven optimal.
    bound: float


def solve_lazily(
    ground: Callable[[LazyFilter], Grounding], variable_count: int, request: InferenceRequest
) -> LazySolution:
    """Return the best world found by the deadline of `request`. `ground` grounds one problem under a given filter.

    Raises the errors of `ground` and of `run_inference`.
    """
    grounding = ground(LazyFilter(np.zeros(variable_count, np.int32), np.empty(0, np.int64), 0))
    best = LazySolution(np.empty(0, np.int32), -math.inf, math.inf)
    for iteration in itertools.count(1):
        active = grounding.ordinals.copy()
        request.report_progress(f"Cutting planes: iteration {iteration}, {len(active):,} groundings")
        try:
            solution = run_inference(grounding, request)
        except TimeLimitError:
            break
        bound = min(best.bound, compute_score(grounding.network, solution.world) + sum(solution.gaps.values()))
        grounding = ground(LazyFilter(solution.world, active, MAX_NEW_GROUNDINGS))
        score = compute_score(grounding.network, solution.world) - grounding.omitted_penalty
        if len(grounding.ordinals) == len(active) and not solution.gaps:
            return LazySolution(solution.world, score, score)
        best = LazySolution(solution.world, score, bound) if score > best.score else best._replace(bound=bound)
        if request.get_remaining_time() == 0:
            break
    if best.score == -math.inf:
        raise TimeLimitError("The time limit came before a world was found that satisfies the hard formulas.")
    return best
