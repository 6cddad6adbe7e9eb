"""Non-reversible parallel tempering: replicas on a ladder of temperatures, whose neighbours swap in alternation.

Rung 0 is the target. The last rung is nearly uniform, so a replica that descends from it has forgotten its mode.
"""

from typing import NamedTuple

import numpy as np

from mln_srl.logic.grounding.network import compute_surpluses
from mln_srl.logic.inference.moves import (
    SCORE,
    VIOLATIONS,
    ChainModel,
    Replica,
    Scratch,
    compute_log_weight,
    sweep_clusters,
    sweep_gibbs,
    sweep_repairs,
)
from mln_srl.runtime.arrays import Bools, Floats, Ints
from mln_srl.runtime.jit import jit_compile, jit_inline


class Ladder(NamedTuple):
    """The replicas of one chain. A ladder of one rung is an ordinary Markov chain."""

    # By replica: the fields of `Replica`, and whether it was on the hottest rung since it was last on the target.
    worlds: Ints
    surpluses: Ints
    totals: Floats
    was_hottest: Bools
    # By rung: its replica, and the sum of the probabilities of rejecting a swap with the next rung.
    replica_at: Ints
    rejections: Floats
    # The rounds run, and the descents from the hottest rung to the target.
    counts: Ints


ROUNDS, DESCENTS = range(2)


class Schedule(NamedTuple):
    # By rung: the inverse temperature, and the cost of a false hard grounding.
    betas: Floats
    penalties: Floats
    # The sweeps of the target in a round, which are its samples; and whether they include the repair move.
    target_sweeps: int
    repairs: bool


def create_ladder(model: ChainModel, world: Ints, rung_count: int) -> Ladder:
    """Return `rung_count` replicas of `world`. Their scores count from that of `world`."""
    surplus = compute_surpluses(model.network, world)
    violations = np.count_nonzero(surplus[model.network.weight == np.inf] < 0)
    worlds = np.tile(world, (rung_count, 1))
    surpluses = np.tile(surplus, (rung_count, 1))
    totals = np.tile([0.0, float(violations)], (rung_count, 1))
    was_hottest = np.zeros(rung_count, bool)
    rejections = np.zeros(rung_count)
    return Ladder(worlds, surpluses, totals, was_hottest, np.arange(rung_count), rejections, np.zeros(2, np.int64))


def equalize_rejections(betas: Floats, rejection_rates: Floats) -> Floats:
    """Return a ladder with the ends of `betas`, on which every swap should be rejected equally often."""
    # The floor keeps the barrier increasing where no swap was rejected.
    barrier = np.append(0.0, np.cumsum(rejection_rates[:-1] + 0.005))
    respaced: Floats = np.exp(np.interp(np.linspace(0, barrier[-1], len(betas)), barrier, np.log(betas)))
    return respaced


@jit_compile
def advance_ladder(
    model: ChainModel, ladder: Ladder, scratch: Scratch, schedule: Schedule, round_count: int, seed: int, sums: Floats
) -> None:
    """Run `round_count` rounds, and add the conditional distributions of each sweep of the target to `sums`."""
    np.random.seed(seed)
    for _ in range(round_count):
        for rung, index in enumerate(ladder.replica_at):
            replica = Replica(ladder.worlds[index], ladder.surpluses[index], ladder.totals[index])
            beta, penalty = schedule.betas[rung], schedule.penalties[rung]
            for _ in range(1 if rung else schedule.target_sweeps):
                sweep_gibbs(model, replica, scratch, beta, penalty, sums[:0] if rung else sums)
                if rung == 0 and len(model.strength):
                    sweep_clusters(model, replica, scratch, beta, penalty)
                if rung == 0 and schedule.repairs:
                    sweep_repairs(model, replica, scratch)
        _swap_replicas(ladder, schedule)


@jit_inline
def _get_log_weight(ladder: Ladder, schedule: Schedule, rung: int, replica: int) -> float:
    score, violations = ladder.totals[replica, SCORE], ladder.totals[replica, VIOLATIONS]
    return compute_log_weight(schedule.betas[rung], schedule.penalties[rung], score, violations)


@jit_inline
def _swap_replicas(ladder: Ladder, schedule: Schedule) -> None:
    replica_at = ladder.replica_at
    for rung in range(ladder.counts[ROUNDS] % 2, len(replica_at) - 1, 2):
        cold, hot = replica_at[rung], replica_at[rung + 1]
        before = _get_log_weight(ladder, schedule, rung, cold) + _get_log_weight(ladder, schedule, rung + 1, hot)
        after = _get_log_weight(ladder, schedule, rung, hot) + _get_log_weight(ladder, schedule, rung + 1, cold)
        acceptance = np.exp(min(after - before, 0.0))
        ladder.rejections[rung] += 1.0 - acceptance
        if np.random.random() < acceptance:
            replica_at[rung], replica_at[rung + 1] = hot, cold
    ladder.counts[ROUNDS] += 1
    if ladder.was_hottest[replica_at[0]]:
        ladder.counts[DESCENTS] += 1
    ladder.was_hottest[replica_at[-1]] = True
    ladder.was_hottest[replica_at[0]] = False
