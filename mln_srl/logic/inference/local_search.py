"""Local search by simulated annealing. It seeds the integer program, and gives the sampler its starting worlds."""

import numpy as np

from mln_srl.logic.grounding.network import find_roots
from mln_srl.logic.inference.moves import SCORE, VIOLATIONS, ChainModel, allocate_scratch
from mln_srl.logic.inference.request import InferenceRequest
from mln_srl.logic.inference.tempering import Schedule, advance_ladder, create_ladder
from mln_srl.runtime.arrays import Floats, Ints

TEMPERATURE_COUNT = 24
# The sweeps at one temperature visit about this many atoms, literals and couplings, within `MAX_SWEEPS`.
WORK_PER_TEMPERATURE = 1_000_000
MAX_SWEEPS = 50


def get_model_size(model: ChainModel) -> int:
    """Return the atoms, literals and couplings that one sweep visits."""
    return len(model.network.scores) + len(model.literals) + len(model.strength)


def compute_influences(model: ChainModel) -> Floats:
    """Return, by variable, a bound on how much changing its value changes the score."""
    network = model.network
    starts = network.starts[:-1]
    weight = np.abs(network.weight[find_roots(network)[network.gate]])
    influence: Floats = np.maximum.reduceat(network.scores, starts) - np.minimum.reduceat(network.scores, starts)
    influence += np.bincount(network.variable, np.where(weight < np.inf, weight, 0), len(starts))
    influence += np.bincount(model.neighbour, np.abs(model.strength), len(starts))
    return influence


def anneal_world(
    model: ChainModel, world: Ints, betas: Floats, random: np.random.Generator, request: InferenceRequest
) -> tuple[Ints | None, Ints | None]:
    """Run a chain from `world` through the inverse temperatures `betas`, or only the last after the deadline.

    Return the best world seen and the last one. Either is None if it would violate a hard grounding.
    """
    ladder = create_ladder(model, world, 1)
    scratch = allocate_scratch(model)
    sweep_count = int(np.clip(WORK_PER_TEMPERATURE // get_model_size(model), 2, MAX_SWEEPS))
    influence = float(compute_influences(model).max())
    best_world = None
    best_score = -np.inf
    for step, beta in enumerate(betas):
        if request.get_remaining_time() == 0 and step < len(betas) - 1:
            continue
        # The hard groundings tighten as the chain cools, and in the end outweigh any one change.
        penalty = (step + 1) / len(betas) * (2 * influence + 12 / beta)
        schedule = Schedule(np.array([beta]), np.array([penalty]), sweep_count, False)
        advance_ladder(model, ladder, scratch, schedule, 1, int(random.integers(2**32)), np.empty(0))
        if ladder.totals[0, VIOLATIONS] == 0 and ladder.totals[0, SCORE] > best_score:
            best_world = ladder.worlds[0].copy()
            best_score = ladder.totals[0, SCORE]
    return best_world, None if ladder.totals[0, VIOLATIONS] else ladder.worlds[0]


def search_locally(model: ChainModel, request: InferenceRequest) -> Ints | None:
    """Return a good world, which is the same in every run, or None if none was found that is feasible."""
    network = model.network
    magnitudes = np.abs(np.concatenate([network.weight, model.strength]))
    magnitudes = magnitudes[(magnitudes > 0) & (magnitudes < np.inf)]
    weak, typical = np.percentile(magnitudes, [10, 50]) if len(magnitudes) else (1.0, 1.0)
    # The last step is so cold that it only descends.
    betas = np.append(np.geomspace(0.5 / typical, 20 / weak, TEMPERATURE_COUNT), 1e6 / weak)
    start = np.zeros(len(network.starts) - 1, np.int32)
    best_world, _ = anneal_world(model, start, betas, np.random.default_rng(0), request)
    return best_world
