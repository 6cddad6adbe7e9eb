"""The engine as a general tool: any program, any evidence."""

import math
import time
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path

import numpy as np

from mln_srl.errors import Diagnostic, SourceError, UserError
from mln_srl.logic.batch_solver import BatchSolver
from mln_srl.logic.grounding.facts import Symbols
from mln_srl.logic.grounding.grounder import MAX_NETWORK_SIZE, Grounder
from mln_srl.logic.grounding.worlds import SCOPE, Batch, Evidence
from mln_srl.logic.inference.request import InferenceRequest
from mln_srl.logic.language.evidence import find_valued_predicates, read_evidence
from mln_srl.logic.language.query import Query, read_query
from mln_srl.logic.language.reader import Reader
from mln_srl.logic.language.typecheck import find_singleton_variables, iter_constants
from mln_srl.logic.learning.design_matrix import TrainingBatch
from mln_srl.logic.learning.optimizers import learn_exactly
from mln_srl.logic.learning.program_writer import format_program
from mln_srl.logic.result import Result
from mln_srl.runtime.files import read_text

QueryLike = str | Iterable[str] | Query
ProgressCallback = Callable[[str], object]
DEFAULT_DEVIATION = 10.0


class MarkovLogic:
    """A program. A query lists predicates or atoms, as an iterable, with commas between, or from `load_query`."""

    def __init__(self, text: str, path: str | PathLike[str] | None = None) -> None:
        """Parse `text`, or raise a `UserError`. Messages call it `path`, and its includes are relative to that."""
        self.text = text
        self.program = program = Reader().read_text(text, Path(path) if path else None).finish()
        self._symbols = Symbols()
        self._symbols.add_domains(program)
        for rule in program.rules:
            for type_name, constant, _ in iter_constants(rule, program.declarations):
                self._symbols.encode_name(type_name, constant.name)
        self.solver = BatchSolver(program, self._symbols)
        # Parsing a query would be a tenth of the time of solving one sentence.
        self._read_query = lru_cache(partial(read_query, program))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "MarkovLogic":
        """Return the program in the file at `path`, or raise a `UserError`."""
        return cls(read_text(Path(path)), path)

    @property
    def warnings(self) -> list[Diagnostic]:
        """The variables that look like unquoted constants. A short name, or a prefix of its type, looks intended."""
        return [
            warning
            for rule in self.program.rules
            for variable, warning in find_singleton_variables(rule)
            if len(variable.name.rstrip("0123456789")) > 1 and not rule.types[variable].startswith(variable.name)
        ]

    def evidence(self, text: str) -> Evidence:
        """Return the worlds in `text`, which has `---` between them, or raise a `UserError`."""
        return Evidence(self.program, self._symbols, read_evidence(self.program, text))

    def load_evidence(self, *paths: str | PathLike[str]) -> Evidence:
        """Return the worlds in the files at `paths`, each of which has one or more, or raise a `UserError`."""
        worlds = [world for path in paths for world in read_evidence(self.program, read_text(Path(path)), str(path))]
        return Evidence(self.program, self._symbols, worlds)

    def load_query(self, path: str | PathLike[str]) -> Query:
        """Return the query in the file at `path`, which lists atoms as Tuffy's do, or raise a `UserError`."""
        return read_query(self.program, read_text(Path(path)), str(path))

    def marginals(
        self,
        evidence: Evidence,
        query: QueryLike,
        *,
        open_world: bool = False,
        rounds: int = InferenceRequest.rounds,
        seed: int = 0,
        tolerance: float = InferenceRequest.tolerance,
        time_limit: float | None = None,
        on_progress: ProgressCallback | None = None,
    ) -> Result:
        """Return the probability of each atom of `query` in each world of `evidence`.

        With `open_world`, the atoms of other predicates that the evidence omits are unknown rather than false. Where
        exact inference is infeasible, at least `rounds` samples are drawn from `seed`, and more until no standard
        error exceeds `tolerance`. `on_progress` receives descriptions of the work.

        Raises `TimeLimitError` if that takes over `time_limit` seconds (by default, 300 for each component), and a
        `UserError` for invalid input, contradictory hard formulas or a problem past the size limits.
        """
        if rounds < 1:
            raise UserError(f"rounds must be at least 1, got {rounds}.")
        if not 0 <= seed < 2**32:
            raise UserError(f"seed must be in [0, {2**32 - 1}], got {seed}.")
        if not 0 < tolerance <= 0.5:
            raise UserError(f"tolerance must be in (0, 0.5], got {tolerance:g}.")
        request = InferenceRequest(False, True, rounds, seed, tolerance, _compute_deadline(time_limit), on_progress)
        return self._infer(evidence, query, open_world, request)

    def map(
        self,
        evidence: Evidence,
        query: QueryLike,
        *,
        open_world: bool = False,
        time_limit: float | None = None,
        on_progress: ProgressCallback | None = None,
    ) -> Result:
        """Return the most probable world, as 0 or 1 for each atom. The parameters and errors are those of `marginals`.

        After `time_limit` seconds the best world so far is returned, with its score and bound in `Result.bounds`.
        `TimeLimitError` is raised only if none satisfies the hard formulas by then.
        """
        request = InferenceRequest(deadline=_compute_deadline(time_limit), on_progress=on_progress)
        return self._infer(evidence, query, open_world, request)

    def learn(
        self, evidence: Evidence, query: QueryLike | None = None, *, deviation: float = DEFAULT_DEVIATION
    ) -> "MarkovLogic":
        """Return the program with the weights that best predict the `query` predicates, by default all.

        What `evidence` omits is false. `deviation` is that of the Gaussian prior. Raises a `UserError` if the
        evidence is soft, lacks a functional value or violates a hard formula.
        """
        if not 0 < deviation < 1e100:
            raise UserError(f"deviation must be a positive number, got {deviation:g}.")
        if query is None:
            valued = find_valued_predicates(self.program)
            declarations = self.program.declarations.values()
            query = [item.name for item in declarations if not item.closed and item.name not in valued]
        hidden = {name: SCOPE + name for name in self._resolve_query(query, evidence).predicates}
        batch = Batch(self.program, self._symbols, evidence.worlds)
        if batch.soft_predicates:
            raise UserError(f"Learning from soft evidence is not supported, and {min(batch.soft_predicates)} has some.")
        facts = batch.add_scopes(hidden)
        grounder = Grounder(self.program.copy_vocabulary(), facts.symbols, hidden)
        blocks = grounder.lay_out_variables(facts)
        answers = np.concatenate([batch.get_true_values(name, block) for name, block in blocks.items()])
        possible = np.concatenate([batch.find_existing_values(name, block).ravel() for name, block in blocks.items()])
        training_batch = TrainingBatch(facts, answers, possible=possible, max_network_size=MAX_NETWORK_SIZE)
        weights = learn_exactly(self.program, hidden, [training_batch], deviation)
        return MarkovLogic(format_program(self.program, grounder.schema, weights))

    def _resolve_query(self, query: QueryLike, evidence: Evidence) -> Query:
        if evidence.program is not self.program:
            raise UserError("evidence was read for another program; read it again with this one.")
        if not isinstance(query, Query):
            query = self._read_query(query if isinstance(query, str) else ",".join(query))
        if not query.patterns:
            raise UserError(f"query is empty; the predicates are {', '.join(self.program.declarations) or 'none'}.")
        return query

    def _infer(self, evidence: Evidence, query: QueryLike, open_world: bool, request: InferenceRequest) -> Result:
        if unweighted := [rule for rule in self.program.rules if not rule.weighted]:
            message = "this formula has no weight; give it one, learn one, or end it with '.' to make it hard"
            raise SourceError(Diagnostic(rule.location, message) for rule in unweighted)
        query = self._resolve_query(query, evidence)
        return Result(
            [part for batch in evidence.batches for part in self.solver.solve_batch(batch, query, open_world, request)]
        )


def _compute_deadline(time_limit: float | None) -> float | None:
    if time_limit is None:
        return None
    if not 0 < time_limit <= math.inf:
        raise UserError(f"time_limit must be a positive number of seconds, got {time_limit:g}.")
    return time.monotonic() + time_limit
