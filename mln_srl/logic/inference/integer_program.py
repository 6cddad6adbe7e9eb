"""Exact MAP for any component, as a mixed integer program for HiGHS."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import highspy
import numpy as np

from mln_srl.errors import UserError
from mln_srl.logic.grounding.network import Network, compute_surpluses, find_roots
from mln_srl.logic.inference.couplings import Couplings, append_couplings, split_couplings
from mln_srl.logic.inference.request import InfeasibleError, InferenceRequest, SearchLimitError, TimeLimitError
from mln_srl.runtime.arrays import Bools, Floats, Ints, concatenate_ranges

# HiGHS needs over 3 KB for each constraint.
MAX_ROWS = 200_000


def solve_integer_program(network: Network, incumbent: Ints | None, request: InferenceRequest) -> tuple[Ints, float]:
    """Return the best world found by the deadline of `request`, and how much better the optimum can be.

    `incumbent` is a feasible world to start from. The gap is 0 if the world is proven optimal. Raises
    `InfeasibleError` if there is no world, and `TimeLimitError` if the deadline comes before one is found.
    Past `MAX_ROWS` it returns `incumbent` if there is a deadline, and else raises `SearchLimitError`.
    """
    model = _Model(network)
    if model.row_count > MAX_ROWS:
        if incumbent is None or request.deadline is None:
            raise SearchLimitError(
                f"an integer program of {model.row_count:,} constraints, past the limit of {MAX_ROWS:,}"
            )
        return incumbent, model.compute_trivial_bound() - float(model.cost @ model.encode_world(incumbent))
    # The stubs of highspy are incomplete.
    solver: Any = highspy.Highs()  # type: ignore[no-untyped-call]
    solver.silent()
    solver.setOptionValue("mip_rel_gap", 0.0)
    solver.setOptionValue("threads", 1)
    model.load_into(solver)
    candidates = [] if incumbent is None else [incumbent]
    if incumbent is not None:
        start = model.encode_world(incumbent)
        solver.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)

    def report_gap(event: Any) -> None:
        gap = event.data_out.mip_dual_bound - event.data_out.mip_primal_bound
        if np.isfinite(gap):
            request.report_progress(f"Searching {len(network.starts) - 1:,} variables: within {gap:.6g} of the optimum")

    solver.cbMipInterrupt.subscribe(report_gap)
    solver.setOptionValue("time_limit", request.get_remaining_time())
    _run_interruptibly(solver)
    status = solver.getModelStatus()
    if status == highspy.HighsModelStatus.kInfeasible:
        raise InfeasibleError
    if status not in (highspy.HighsModelStatus.kOptimal, highspy.HighsModelStatus.kTimeLimit):
        raise UserError(f"The search for the most probable world failed: {solver.modelStatusToString(status)}.")
    if solver.getInfo().primal_solution_status == highspy.kSolutionStatusFeasible:
        candidates.insert(0, model.decode_world(np.array(solver.getSolution().col_value)))
    if status == highspy.HighsModelStatus.kOptimal:
        return candidates[0], 0.0
    if not candidates:
        raise TimeLimitError("The time limit came before a world was found that satisfies the hard formulas.")
    objectives = [float(model.cost @ model.encode_world(world)) for world in candidates]
    bound = min(solver.getInfo().mip_dual_bound, model.compute_trivial_bound())
    return candidates[int(np.argmax(objectives))], max(bound - max(objectives), 0.0)


def _run_interruptibly(solver: Any) -> None:
    """Run `solver` in its own thread, so that this one can take a KeyboardInterrupt."""
    solver.HandleUserInterrupt = True
    # highspy's own startSolve allows one search at a time in the whole process.
    thread = threading.Thread(target=solver.run, daemon=True)
    thread.start()
    try:
        thread.join()
    except KeyboardInterrupt:
        solver.cancelSolve()
        raise


def _find_repulsive_cliques(couplings: Couplings) -> Iterator[list[int]]:
    """Greedily yield edge-disjoint cliques of three or more variables that repel one another, each in order."""
    neighbours: defaultdict[int, set[int]] = defaultdict(set)
    is_repulsive = couplings.strength < 0
    for left, right in zip(couplings.left[is_repulsive].tolist(), couplings.right[is_repulsive].tolist(), strict=True):
        neighbours[left].add(right)
    for variable in sorted(neighbours):
        while neighbours[variable]:
            members = [variable]
            candidates = neighbours[variable]
            while candidates:
                members.append(min(candidates))
                candidates = candidates & neighbours[members[-1]]
            for member in members:
                neighbours[member].difference_update(members)
            if len(members) > 2:
                yield members


class _Model:
    """Maximises `cost @ x` subject to `lower <= A x`, with every column between 0 and 1.

    The columns are an indicator for each value but the first of each variable, one for each gate, and the steps of
    each clique's penalty.
    """

    def __init__(self, network: Network) -> None:
        network, couplings = split_couplings(network)
        self._cliques = list(_find_repulsive_cliques(couplings))
        couplings, clique_weights = self._subtract_cliques(couplings)
        self._network = network = append_couplings(network, couplings)
        self._sizes = np.diff(network.starts)
        self._first_column = network.starts[:-1] - np.arange(len(self._sizes))
        self._first_gate_column = len(network.scores) - len(self._sizes)
        self._is_negated: Bools = network.weight[find_roots(network)] < 0
        self._entries: list[tuple[Ints, Ints, Floats]] = []
        self._lower: list[Floats] = []
        self.row_count = 0
        relative_scores = network.scores - np.repeat(network.scores[network.starts[:-1]], self._sizes)
        self._is_hard = network.weight == np.inf
        costs = [np.delete(relative_scores, network.starts[:-1]), np.where(self._is_hard, 0, np.abs(network.weight))]
        self._add_variable_rows()
        self._needs_integer = self._add_gate_rows()
        self.cost = np.concatenate([*costs, self._add_clique_rows(clique_weights)])

    def _subtract_cliques(self, couplings: Couplings) -> tuple[Couplings, list[float]]:
        """Take the weakest repulsion in each clique out of all its couplings. Return the rest, and those weights."""
        keys = couplings.left.astype(np.int64) << 32 | couplings.right
        strength = couplings.strength.copy()
        weights = []
        for members in self._cliques:
            pairs = [left << 32 | right for index, left in enumerate(members) for right in members[index + 1 :]]
            edges = np.searchsorted(keys, pairs)
            weights.append(-float(strength[edges].max()))
            strength[edges] += weights[-1]
        remains = strength != 0
        return Couplings(couplings.left[remains], couplings.right[remains], strength[remains]), weights

    def _add_rows(self, lower: Floats, rows: Ints, columns: Ints, coefficients: Floats) -> None:
        """Add the constraints `lower <= A x`. `rows` count from the first new one."""
        self._entries.append((rows + self.row_count, columns, coefficients))
        self._lower.append(lower)
        self.row_count += len(lower)

    def _add_variable_rows(self) -> None:
        variables = np.flatnonzero(self._sizes > 2)
        counts = self._sizes[variables] - 1
        columns = concatenate_ranges(self._first_column[variables], counts)
        rows = np.repeat(np.arange(len(variables)), counts)
        self._add_rows(np.full(len(variables), -1.0), rows, columns, np.full(len(columns), -1.0))

    def _add_gate_rows(self) -> Bools:
        """Keep each gate's indicator at 0 unless the gate is true. Return which indicators must be integers."""
        network = self._network
        gate_count = len(network.parent)
        children = np.flatnonzero(network.parent >= 0)
        input_gate = np.concatenate([network.gate, network.parent[children]])
        input_count = np.bincount(input_gate, minlength=gate_count)
        # Under a negative weight the whole tree is negated, so every indicator is one to maximise.
        threshold = np.where(self._is_negated, input_count - network.threshold + 1, network.threshold)
        is_positive = network.positive != self._is_negated[network.gate]

        # A conjunction gets a row for each input, which is a much tighter relaxation than one for their sum.
        is_conjunction = threshold == input_count
        has_own_row = is_conjunction[input_gate]
        sum_gates = np.flatnonzero(~is_conjunction)
        row_gate = np.concatenate([sum_gates, input_gate[has_own_row]])
        row_threshold = np.concatenate([threshold[sum_gates], np.ones(has_own_row.sum())])
        input_row = np.where(
            has_own_row, len(sum_gates) + np.cumsum(has_own_row), np.cumsum(~is_conjunction)[input_gate]
        )
        literal_row, child_row = np.split(input_row - 1, [len(network.gate)])

        # The indicator of a first value is 1 less those of the others.
        is_first = network.value == 0
        is_complement = is_positive == is_first
        widths = np.where(is_first, self._sizes[network.variable] - 1, 1)
        first_columns = self._first_column[network.variable] + np.maximum(network.value - 1, 0)
        self._add_rows(
            -np.bincount(literal_row, is_complement, len(row_gate)).astype(float),
            np.concatenate([np.repeat(literal_row, widths), child_row, np.arange(len(row_gate))]),
            np.concatenate(
                [concatenate_ranges(first_columns, widths), self._first_gate_column + np.append(children, row_gate)]
            ),
            np.concatenate([np.repeat(np.where(is_complement, -1, 1), widths), np.ones(len(children)), -row_threshold]),
        )
        needs_integer: Bools = ~is_conjunction & (threshold > 1)
        return needs_integer

    def _add_clique_rows(self, weights: list[float]) -> Floats:
        """Charge for the true members of each clique by their count, and return the costs of the new columns.

        Each further member costs the weight once for each earlier one. That is the convex hull of the pairs, whose
        own relaxation is satisfied by setting every member to one half.
        """
        sizes = np.array([len(members) for members in self._cliques], int)
        members = np.array([member for clique in self._cliques for member in clique], int)
        steps = concatenate_ranges(np.ones_like(sizes), sizes - 1)
        step_columns = self._first_gate_column + len(self._is_hard) + np.arange(len(steps))
        cliques = np.arange(len(sizes))
        self._add_rows(
            np.full(len(sizes), -1.0),
            np.concatenate([np.repeat(cliques, sizes), np.repeat(cliques, sizes - 1)]),
            np.concatenate([self._first_column[members], step_columns]),
            np.concatenate([np.full(len(members), -1.0), np.ones(len(steps))]),
        )
        costs: Floats = -np.repeat(weights, sizes - 1) * steps
        return costs

    def load_into(self, solver: Any) -> None:
        column_count = len(self.cost)
        gate_columns = slice(self._first_gate_column, self._first_gate_column + len(self._is_hard))
        column_lower = np.zeros(column_count)
        column_lower[gate_columns] = self._is_hard
        is_integer = np.arange(column_count) < self._first_gate_column
        is_integer[gate_columns] = self._needs_integer
        no_entries = np.empty(0, np.int32)
        solver.addCols(column_count, self.cost, column_lower, np.ones(column_count), 0, no_entries, no_entries, [])
        integers = np.flatnonzero(is_integer).astype(np.int32)
        solver.changeColsIntegrality(len(integers), integers, np.ones(len(integers), np.uint8))
        solver.changeObjectiveSense(highspy.ObjSense.kMaximize)

        rows, columns, coefficients = (np.concatenate(part) for part in zip(*self._entries, strict=True))
        lower = np.concatenate(self._lower)
        # HiGHS rejects a column that a row names twice.
        cells, cell = np.unique(rows.astype(np.int64) * column_count + columns, return_inverse=True)
        row_starts = np.searchsorted(cells, np.arange(len(lower)) * column_count).astype(np.int32)
        indices = (cells % column_count).astype(np.int32)
        upper = np.full(len(lower), np.inf)
        solver.addRows(len(lower), lower, upper, len(cells), row_starts, indices, np.bincount(cell, coefficients))

    def encode_world(self, world: Ints) -> Floats:
        indicators = np.zeros(self._first_gate_column)
        indicators[(self._first_column + world - 1)[world > 0]] = 1
        gates = (compute_surpluses(self._network, world) >= 0) != self._is_negated
        steps = [np.arange(1, len(members)) < world[members].sum() for members in self._cliques]
        return np.concatenate([indicators, gates, *steps])

    def decode_world(self, solution: Floats) -> Ints:
        columns = np.flatnonzero(solution[: self._first_gate_column] > 0.5)
        variables = np.searchsorted(self._first_column, columns, "right") - 1
        world = np.zeros(len(self._sizes), np.int32)
        world[variables] = columns - self._first_column[variables] + 1
        return world

    def compute_trivial_bound(self) -> float:
        """Return the objective of a world with the best score for each variable and no violated grounding."""
        network = self._network
        best_scores = np.maximum.reduceat(network.scores, network.starts[:-1]) - network.scores[network.starts[:-1]]
        return float(best_scores.sum() + np.abs(network.weight[~self._is_hard]).sum())
