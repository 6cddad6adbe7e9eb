"""MAP and marginals for a ground network."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from mln_srl.errors import Diagnostic, SourceError, UserError
from mln_srl.logic.grounding.grounder import Grounding
from mln_srl.logic.grounding.network import Network, select_gates
from mln_srl.logic.inference.request import InfeasibleError, InferenceRequest, SearchLimitError, TimeLimitError
from mln_srl.logic.inference.tractable import PartialSolution, solve_tractable_components
from mln_srl.runtime.arrays import Floats, Ints

__all__ = ["InferenceRequest", "Solution", "run_inference"]


@dataclass(frozen=True)
class Solution:
    # The value of each variable in the most probable world, if that was requested.
    world: Ints
    # By atom. Empty unless requested.
    marginals: Floats
    # By atom, and 0 where the marginal is exact. Empty if all are.
    standard_errors: Floats = field(default_factory=lambda: np.empty(0))
    # For one variable of each component whose values are not proven optimal: how much better the optimum can be.
    gaps: dict[int, float] = field(default_factory=dict)


def run_inference(grounding: Grounding, request: InferenceRequest) -> Solution:
    """Compute what `request` asks for on the network of `grounding`.

    Raises a `UserError` that names the hard formulas if they cannot all hold, or a formula that makes the search too
    large. Raises `TimeLimitError` if the sampler has not converged, or no feasible world is found, by the deadline.
    """
    try:
        with suppress(InfeasibleError):
            return _solve_network(grounding.network, request)
    except SearchLimitError as error:
        message = f"this formula leads to {error}; set a time limit to get the best world that local search finds"
        raise SourceError([Diagnostic(grounding.rules[error.rule].location, message)]) from None
    raise _explain_infeasibility(grounding, request)


def _solve_network(network: Network, request: InferenceRequest) -> Solution:
    partial = solve_tractable_components(network, best=request.best, with_marginals=request.marginals)
    return _solve_pending(partial, request) if len(partial.pending) else Solution(partial.world, partial.marginals)


def _solve_pending(partial: PartialSolution, request: InferenceRequest) -> Solution:
    # Sentence-sized problems never get here, so the labeller does not pay for these imports.
    from mln_srl.logic.inference.intractable import compute_marginals, search_map

    errors = np.zeros(len(partial.marginals))
    gaps = {}
    for component, share in partial.share_deadline(request):
        part = partial.extract(component)
        try:
            if partial.needs_map[component]:
                values, gap = search_map(part.network, share)
                part.write_values(values, partial.network, partial.world)
                if gap > 0:
                    gaps[int(part.variables[0])] = gap
            if request.marginals:
                # Every component must converge, so none is cut short for the sake of the others.
                partial.marginals[part.atoms], errors[part.atoms] = compute_marginals(part.network, request)
        except SearchLimitError as error:
            error.rule = int(np.bincount(part.network.rule).argmax())
            raise
    return Solution(partial.world, partial.marginals, errors if errors.any() else np.empty(0), gaps)


def _explain_infeasibility(grounding: Grounding, request: InferenceRequest) -> UserError:
    """Return an error that names a set of hard formulas that cannot all hold. Time permitting, it is minimal."""
    request.report_progress("Finding the hard formulas that contradict each other")
    network = grounding.network._replace(scores=np.where(grounding.network.scores > -np.inf, 0.0, -np.inf))
    conflict = set(np.unique(network.rule[network.weight == np.inf]).tolist())
    for rule in sorted(conflict):
        others = select_gates(network, np.isin(network.rule, list(conflict - {rule})))
        try:
            _solve_network(others, InferenceRequest(deadline=request.deadline))
        except InfeasibleError:
            conflict.remove(rule)
        except (TimeLimitError, SearchLimitError):
            break
    if not conflict:
        return UserError("The evidence leaves a functional argument without a possible value.")
    locations = [grounding.rules[rule].location for rule in sorted(conflict)]
    diagnostics = []
    for location in locations:
        other_lines = ", ".join(str(other) for other in locations if other != location)
        message = f"cannot hold together with {other_lines}" if other_lines else "cannot hold"
        diagnostics.append(Diagnostic(location, f"given the evidence, this hard formula {message}"))
    return SourceError(diagnostics)
