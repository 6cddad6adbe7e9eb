"""The first pass of inference: solves exactly every component that the compiled dynamic programs can."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mln_srl.logic.grounding.network import Network, simplify_network
from mln_srl.logic.inference import trellis
from mln_srl.logic.inference.cliques import merge_cliques
from mln_srl.logic.inference.components import (
    Components,
    Subnetwork,
    extract_component,
    find_components,
    find_violated_components,
    solve_locally,
)
from mln_srl.logic.inference.matching import solve_matchings
from mln_srl.logic.inference.request import InfeasibleError, InferenceRequest
from mln_srl.runtime.arrays import Bools, Floats, Ints


class PartialSolution(NamedTuple):
    """`world` and `marginals` are right outside the `pending` components of the simplified `network`."""

    network: Network
    components: Components
    world: Ints
    marginals: Floats
    pending: Ints
    # By component: whether the locally best values violate a grounding, so that MAP needs a search.
    needs_map: Bools

    def extract(self, component: int) -> Subnetwork:
        """Return `component` as a network of its own."""
        return extract_component(self.network, self.components, component)

    def share_deadline(self, request: InferenceRequest) -> Iterator[tuple[int, InferenceRequest]]:
        """Yield each pending component, smallest first, with `request` limited to an even share of the time left."""
        pending = self.pending[np.argsort(np.diff(self.components.bounds)[self.pending], kind="stable")].tolist()
        for index, component in enumerate(pending):
            if request.deadline is None:
                yield component, request
            else:
                share = request.get_remaining_time() / (len(pending) - index)
                yield component, replace(request, deadline=time.monotonic() + share)


def solve_tractable_components(network: Network, *, best: bool, with_marginals: bool) -> PartialSolution:
    """Compute the MAP world if `best` and the marginals if `with_marginals`, for the tractable parts of `network`.

    Raises `InfeasibleError` if it finds that no world satisfies the hard groundings.
    """
    simplified = simplify_network(network)
    if simplified is None:
        raise InfeasibleError
    network = merge_cliques(simplified)
    components = find_components(network)
    world = np.empty(len(network.starts) - 1, np.int32)
    marginals = np.empty(len(network.scores) if with_marginals else 0)
    solve_locally(network, world, marginals)
    needs_map = find_violated_components(network, components, world) & best
    pending = np.arange(len(needs_map)) if with_marginals else np.flatnonzero(needs_map)
    pending = pending[~solve_matchings(network, components, pending, needs_map, world, marginals)]
    # MAP has exact methods that are cheaper than overflowing the large trellis. Marginals may have none.
    for edge_limit in [trellis.SMALL_EDGE_LIMIT, *([trellis.LARGE_EDGE_LIMIT] if with_marginals else [])]:
        if len(pending):
            outcomes = trellis.solve_by_trellis(network, components, pending, needs_map, edge_limit, world, marginals)
            if (outcomes == trellis.INFEASIBLE).any():
                raise InfeasibleError
            pending = pending[outcomes == trellis.TOO_LARGE]
    return PartialSolution(network, components, world, marginals, pending, needs_map)
