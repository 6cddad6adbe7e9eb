"""Answers a query on a batch of worlds: chooses the hidden predicates, grounds them, and runs inference."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from mln_srl.errors import Diagnostic, SourceError
from mln_srl.logic.grounding.facts import Facts, Symbols
from mln_srl.logic.grounding.grounder import NO_FILTER, Grounder, Grounding, JoinLimitError, NetworkLimitError
from mln_srl.logic.grounding.machine import LazyFilter
from mln_srl.logic.grounding.network import compute_score
from mln_srl.logic.grounding.worlds import SCOPE, AtomLimitError, Batch
from mln_srl.logic.inference.cutting_planes import solve_lazily
from mln_srl.logic.inference.request import InferenceRequest
from mln_srl.logic.inference.solver import Solution, run_inference
from mln_srl.logic.language.evidence import find_valued_predicates
from mln_srl.logic.language.program import Program
from mln_srl.logic.language.query import Query
from mln_srl.logic.result import BatchResult, ScoreBound

MAX_CACHED_GROUNDERS = 16


class BatchSolver:
    """Holds the plans of one `program`, whose own constants are in `symbols`."""

    def __init__(self, program: Program, symbols: Symbols) -> None:
        self._program = program
        self._symbols = symbols
        self._valued = find_valued_predicates(program)
        self._sized_types = sorted({name for rule in program.rules for name in rule.sized_types})
        self._grounders: dict[tuple[tuple[str, ...], tuple[int, ...]], Grounder] = {}

    def solve_batch(
        self, batch: Batch, query: Query, open_world: bool, request: InferenceRequest
    ) -> Iterator[BatchResult]:
        """Yield the results for `batch`, in parts if it is too large: the limits apply to each world alone.

        Raises the errors of `Grounder.ground`, `Batch.add_scopes` and `run_inference`.
        """
        # The score and the bound of a world need a network of its own.
        needs_bounds = request.best and request.deadline is not None
        if len(batch.worlds) == 1 or not needs_bounds:
            try:
                yield self._solve_together(batch, query, open_world, request)
                return
            except (AtomLimitError, JoinLimitError, NetworkLimitError):
                if len(batch.worlds) == 1:
                    raise
        size = 1 if needs_bounds else (len(batch.worlds) + 1) // 2
        for start in range(0, len(batch.worlds), size):
            part = Batch(self._program, self._symbols, batch.worlds[start : start + size])
            yield from self.solve_batch(part, query, open_world, request)

    def ground_batch(self, batch: Batch, query: Query, open_world: bool, max_size: int) -> Grounding:
        """Return the full ground network of `batch` with its evidence applied, within `max_size` gates and literals."""
        grounder, facts, closed = self._prepare(batch, query, open_world)
        return _ground_with_evidence(grounder, batch, facts, closed, NO_FILTER, max_size)

    def _solve_together(self, batch: Batch, query: Query, open_world: bool, request: InferenceRequest) -> BatchResult:
        grounder, facts, closed = self._prepare(batch, query, open_world)
        ground = partial(_ground_with_evidence, grounder, batch, facts, closed)
        request.report_progress("Grounding")
        grounding = None
        try:
            grounding = ground(NO_FILTER)
        except NetworkLimitError:
            if request.marginals or len(batch.worlds) > 1:
                raise
        if grounding is None:
            blocks = grounder.lay_out_variables(facts)
            world, score, bound = solve_lazily(ground, sum(len(block.scope) for block in blocks.values()), request)
            bounds = [] if request.deadline is None else [ScoreBound(score, bound)]
            return BatchResult(batch, query, blocks, Solution(world, np.empty(0)), bounds)
        solution = run_inference(grounding, request)
        bounds = []
        if request.best and request.deadline is not None:
            score = compute_score(grounding.network, solution.world)
            bounds = [ScoreBound(score, score + sum(solution.gaps.values()))]
        return BatchResult(batch, query, grounding.blocks, solution, bounds)

    def _prepare(self, batch: Batch, query: Query, open_world: bool) -> tuple[Grounder, Facts, set[str]]:
        """Return the grounder, the facts, and the closed predicates that are hidden only for their soft evidence."""
        queried = query.predicates
        names = self._program.declarations
        open_names = {name for name in names if name in queried or self._is_open(name, batch, open_world)}
        hidden = tuple(name for name in names if name in open_names or name in batch.soft_predicates)
        sizes = tuple(len(batch.get_domain(name)) for name in self._sized_types)
        if (hidden, sizes) not in self._grounders:
            if len(self._grounders) == MAX_CACHED_GROUNDERS:
                self._grounders.clear()
            program = self._evaluate_weights(dict(zip(self._sized_types, sizes, strict=True)))
            self._grounders[hidden, sizes] = Grounder(program, self._symbols, {name: SCOPE + name for name in hidden})
        return self._grounders[hidden, sizes], batch.add_scopes(hidden), batch.soft_predicates - open_names

    def _is_open(self, name: str, batch: Batch, open_world: bool) -> bool:
        declaration = self._program.declarations[name]
        if declaration.closed or name in self._valued:
            return False
        # As in pracmln, closing the world leaves open a functional argument that the evidence does not give.
        return open_world if declaration.functional is None else not batch.is_complete(name)

    def _evaluate_weights(self, domain_sizes: dict[str, int]) -> Program:
        try:
            rules = [
                replace(rule, weight=rule.weight_function(domain_sizes), weight_function=None)
                if rule.weight_function
                else rule
                for rule in self._program.rules
            ]
        except Diagnostic as diagnostic:
            raise SourceError([diagnostic]) from None
        return replace(self._program, rules=rules)


def _ground_with_evidence(
    grounder: Grounder,
    batch: Batch,
    facts: Facts,
    closed: set[str],
    lazy_filter: LazyFilter,
    max_size: int | None = None,
) -> Grounding:
    grounding = grounder.ground(facts, lazy_filter, max_size)
    for name, block in grounding.blocks.items():
        batch.apply_evidence(name, block, block.rows(grounding.network.scores), closed=name in closed)
    return grounding
