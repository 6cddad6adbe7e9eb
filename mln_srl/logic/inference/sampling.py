"""Marginals of a component that is too large for exact inference, from several Markov chains.

The chains start far apart and run in stages of growing length, each of which is the burn-in of the next. Sampling
ends with the first stage in which the chains agree and every standard error is within the tolerance.
"""

import math
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mln_srl.logic.grounding.network import Network, find_roots, select_gates
from mln_srl.logic.inference.local_search import anneal_world, compute_influences, get_model_size, search_locally
from mln_srl.logic.inference.moves import allocate_scratch, build_chain_model
from mln_srl.logic.inference.request import InferenceRequest, TimeLimitError
from mln_srl.logic.inference.tempering import DESCENTS, Schedule, advance_ladder, create_ladder, equalize_rejections
from mln_srl.runtime.arrays import Floats, Ints

DEFAULT_TIME_LIMIT = 300.0
CHAIN_COUNT = 8
BATCH_COUNT = 4
MAX_R_HAT = 1.05
# A component of at most this many variables is always tempered. A larger one is if its plain chains disagree.
MAX_ALWAYS_TEMPERED = 200
MAX_UNTEMPERED_R_HAT = 1.1
MAX_RUNGS = 64
# The values and surpluses of all the replicas together, at 4 bytes each.
MAX_REPLICA_CELLS = 1 << 26
BURN_IN_ROUNDS = (8, 16, 32, 64)
# A grounding this heavy is rarely broken by a change of one variable, so it calls for the repair move.
MIN_REPAIRED_WEIGHT = 3.0
# One compiled call visits about this many terms, so that the deadline and Ctrl-C are seen many times a second.
WORK_PER_CALL = 5_000_000


class Estimate(NamedTuple):
    # By atom.
    marginals: Floats
    standard_errors: Floats
    # The largest split potential scale reduction factor of any atom. It is 1 when the chains agree.
    r_hat: float


def sample_marginals(network: Network, request: InferenceRequest) -> Estimate:
    """Return the marginals of `network`, which may have no excluded value, to within `request.tolerance`.

    Raises `TimeLimitError` if the deadline (by default, after `DEFAULT_TIME_LIMIT` seconds) comes first, and
    `InfeasibleError` if no world satisfies the hard groundings.
    """
    if request.deadline is None:
        request = replace(request, deadline=time.monotonic() + DEFAULT_TIME_LIMIT)
    return _Sampler(network, request).run_until_converged()


class _Sampler:
    def __init__(self, network: Network, request: InferenceRequest) -> None:
        self._request = request
        self._random = np.random.default_rng(request.seed)
        self._model = build_chain_model(network)
        self._scratch = allocate_scratch(self._model)
        self._variable_count = len(network.starts) - 1
        self._status = "burning in"
        worlds = self._find_starting_worlds()
        # Chains that share their start and cannot leave it would agree on a wrong answer.
        is_dispersed = sum(world is not worlds[0] for world in worlds) >= CHAIN_COUNT // 2
        self._needs_descents = self._variable_count <= MAX_ALWAYS_TEMPERED or not is_dispersed
        self._start_chains(worlds, tempered=self._needs_descents)

    def run_until_converged(self) -> Estimate:
        request = self._request
        sample_count = float(request.rounds)
        while True:
            round_count = math.ceil(sample_count / (CHAIN_COUNT * BATCH_COUNT * self._schedule.target_sweeps))
            estimate = self._run_stage(max(round_count, 4))
            error = float(estimate.standard_errors.max())
            descents = sum(int(ladder.counts[DESCENTS]) for ladder in self._ladders)
            has_mixed = not self._needs_descents or descents >= CHAIN_COUNT
            if error <= request.tolerance and estimate.r_hat <= MAX_R_HAT and has_mixed:
                return estimate
            self._status = f"standard error {error:.2g} (tolerance {request.tolerance:g}), R-hat {estimate.r_hat:.3f}"
            if not has_mixed:
                self._status += ", too few replicas have crossed the temperatures"
            if len(self._schedule.betas) == 1 and estimate.r_hat > MAX_UNTEMPERED_R_HAT:
                self._start_chains([ladder.worlds[0] for ladder in self._ladders], tempered=True)
            else:
                self._tune_ladder()
                sample_count *= float(np.clip(1.5 * (error / request.tolerance) ** 2, 2, 8))

    def _find_starting_worlds(self) -> list[Ints]:
        """Return a feasible world for each chain: the best known, the two extreme ones, and random ones."""
        model, network = self._model, self._model.network
        best = search_locally(model, self._request)
        if best is None:
            from mln_srl.logic.inference.integer_program import solve_integer_program

            hard = select_gates(network, (network.weight == np.inf)[find_roots(network)])
            best, _ = solve_integer_program(hard._replace(scores=np.zeros_like(hard.scores)), None, self._request)
        sizes = np.diff(network.starts)
        starts = [(values, np.ones(4)) for values in (np.zeros_like(sizes), sizes - 1)]
        cooling = np.geomspace(1 / (1 + compute_influences(model).max()), 1, 8)
        starts += [(self._random.integers(sizes), cooling) for _ in range(CHAIN_COUNT - 3)]
        worlds = [best]
        for values, betas in starts:
            _, world = anneal_world(model, values.astype(np.int32), betas, self._random, self._request)
            worlds.append(best if world is None else world)
        return worlds

    def _start_chains(self, worlds: list[Ints], *, tempered: bool) -> None:
        network = self._model.network
        weights = np.abs(network.weight)
        is_hard = weights == np.inf
        rung_count = 1
        if tempered:
            # The rungs needed grow with the standard deviation of the energy, and melting hard groundings adds more.
            needed = 4 + math.sqrt(self._variable_count) * (3 if is_hard.any() else 1.5)
            affordable = MAX_REPLICA_CELLS // (CHAIN_COUNT * (self._variable_count + len(weights)))
            rung_count = max(min(int(needed), MAX_RUNGS, affordable), 2)
        influences = compute_influences(self._model)
        # No soft gain can pay for a violation, so the rungs next to the target are mostly feasible.
        penalty = 20 + float(influences.sum())
        hard_degrees = np.bincount(network.variable[is_hard[find_roots(network)[network.gate]]], minlength=1)
        hottest = 1 / (1 + float(influences.max()) + penalty * int(hard_degrees.max()))
        penalties = np.append(np.inf, np.full(rung_count - 1, penalty))
        repairs = bool((weights >= MIN_REPAIRED_WEIGHT).any())
        self._schedule = Schedule(np.geomspace(1, hottest, rung_count), penalties, max(rung_count // 4, 1), repairs)
        self._ladders = [create_ladder(self._model, world, rung_count) for world in worlds]
        self._rounds_since_tuning = 0
        for round_count in BURN_IN_ROUNDS:
            for chain in range(CHAIN_COUNT):
                self._advance_chain(chain, round_count, np.empty(0))
            self._tune_ladder()

    def _tune_ladder(self) -> None:
        # Each pair of rungs is offered a swap in every other round.
        rates = 2 * np.sum([ladder.rejections for ladder in self._ladders], axis=0) / self._rounds_since_tuning
        self._schedule = self._schedule._replace(betas=equalize_rejections(self._schedule.betas, rates))
        self._rounds_since_tuning = 0
        for ladder in self._ladders:
            ladder.rejections[:] = 0

    def _advance_chain(self, chain: int, round_count: int, sums: Floats) -> None:
        schedule = self._schedule
        work_per_round = get_model_size(self._model) * (len(schedule.betas) + 4 * schedule.target_sweeps)
        rounds_per_call = max(WORK_PER_CALL // work_per_round, 1)
        self._rounds_since_tuning += round_count
        for done in range(0, round_count, rounds_per_call):
            if self._request.get_remaining_time() == 0:
                raise TimeLimitError(
                    f"The time limit came before the marginals of a component of {self._variable_count:,} variables "
                    f"converged: {self._status}. Raise the time limit or the tolerance."
                )
            self._request.report_progress(f"Sampling {self._variable_count:,} variables: {self._status}")
            seed = int(self._random.integers(2**32))
            count = min(rounds_per_call, round_count - done)
            advance_ladder(self._model, self._ladders[chain], self._scratch, schedule, count, seed, sums)

    def _run_stage(self, rounds_per_batch: int) -> Estimate:
        """Run `BATCH_COUNT` batches of each chain, and estimate the errors from the spread of their means."""
        batch_size = rounds_per_batch * self._schedule.target_sweeps
        total, batch_squares, chain_squares = np.zeros((3, len(self._model.network.scores)))
        for chain in range(CHAIN_COUNT):
            chain_mean = np.zeros_like(total)
            for _ in range(BATCH_COUNT):
                sums = np.zeros_like(total)
                self._advance_chain(chain, rounds_per_batch, sums)
                batch_squares += (sums / batch_size) ** 2
                chain_mean += sums / (batch_size * BATCH_COUNT)
            total += chain_mean
            chain_squares += chain_mean**2
        mean = total / CHAIN_COUNT
        batch_count = CHAIN_COUNT * BATCH_COUNT
        batch_variance = np.maximum(batch_squares / batch_count - mean**2, 0)
        chain_variance = np.maximum(chain_squares / CHAIN_COUNT - mean**2, 0)
        # Batches understate the error when they are correlated, and so few chains estimate it noisily.
        errors = np.sqrt(np.maximum(batch_variance / (batch_count - 1), chain_variance / (CHAIN_COUNT - 1)))
        # The variance of an indicator is p(1 - p): the part between the batches plus the part within them.
        within = np.maximum(mean * (1 - mean) - batch_variance, 1e-9)
        r_hat = float(np.sqrt(1 + (batch_variance / within).max()))
        return Estimate(mean, np.maximum(errors, 1 / (batch_count * batch_size)), r_hat)
