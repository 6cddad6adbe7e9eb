"""Inference on a component that the first pass left: presolve it, split it again, and pick a method for each part."""

from typing import NamedTuple

import numpy as np

from mln_srl.logic.grounding.network import Network, compute_score
from mln_srl.logic.inference import elimination, min_cut, sampling
from mln_srl.logic.inference.couplings import split_couplings
from mln_srl.logic.inference.local_search import search_locally
from mln_srl.logic.inference.moves import build_chain_model
from mln_srl.logic.inference.presolve import presolve_network
from mln_srl.logic.inference.request import InferenceRequest
from mln_srl.logic.inference.tractable import solve_tractable_components
from mln_srl.runtime.arrays import Floats, Ints

# Past these sizes the integer program is usually faster than elimination.
MAX_MAP_ELIMINATION_CELLS = 1 << 21
MAX_MAP_ELIMINATION_VARIABLES = 100


class MarginalsResult(NamedTuple):
    # By atom. An exact marginal has a standard error of 0.
    marginals: Floats
    standard_errors: Floats


def search_map(network: Network, request: InferenceRequest) -> tuple[Ints, float]:
    """Return the best world found by the deadline of `request`, and how much better the optimum can be.

    Raises `InfeasibleError` and `TimeLimitError` as `solve_integer_program` does.
    """
    request.report_progress(f"Presolving {len(network.starts) - 1:,} variables")
    presolved = presolve_network(network, prune_dominated=True)
    partial = solve_tractable_components(presolved, best=True, with_marginals=False)
    total_gap = 0.0
    for component, share in partial.share_deadline(request):
        part = partial.extract(component)
        values, gap = _solve_map_component(part.network, share)
        part.write_values(values, partial.network, partial.world)
        total_gap += gap
    # Until HiGHS has solved its first relaxation, a world that violates nothing is the tighter bound.
    ideal_score = float(np.maximum.reduceat(network.scores, network.starts[:-1]).sum())
    return partial.world, min(total_gap, ideal_score - compute_score(network, partial.world))


def _solve_map_component(network: Network, request: InferenceRequest) -> tuple[Ints, float]:
    variable_count = len(network.starts) - 1
    rest, couplings = split_couplings(network)
    if min_cut.is_submodular(rest, couplings):
        return min_cut.solve_by_min_cut(rest, couplings), 0.0
    if variable_count <= MAX_MAP_ELIMINATION_VARIABLES and (
        clusters := elimination.plan_elimination(network, MAX_MAP_ELIMINATION_CELLS)
    ):
        return elimination.eliminate_for_map(network, clusters), 0.0
    # Most runs never need HiGHS, so they do not pay for its import.
    from mln_srl.logic.inference.integer_program import solve_integer_program

    request.report_progress(f"Searching {variable_count:,} variables")
    return solve_integer_program(network, search_locally(build_chain_model(network), request), request)


def compute_marginals(network: Network, request: InferenceRequest) -> MarginalsResult:
    """Return the marginals of `network`: exact where its treewidth allows, and else sampled.

    Raises `InfeasibleError` and `TimeLimitError` as `sample_marginals` does.
    """
    request.report_progress(f"Computing the marginals of {len(network.starts) - 1:,} variables")
    presolved = presolve_network(network, prune_dominated=False)
    partial = solve_tractable_components(presolved, best=False, with_marginals=True)
    errors = np.zeros_like(partial.marginals)
    for component in partial.pending.tolist():
        part = partial.extract(component)
        if clusters := elimination.plan_elimination(part.network, elimination.MAX_CELLS):
            partial.marginals[part.atoms] = elimination.eliminate_for_marginals(part.network, clusters)
        else:
            partial.marginals[part.atoms], errors[part.atoms], _ = sampling.sample_marginals(part.network, request)
    return MarginalsResult(partial.marginals, errors)
