"""The answers to a query, by the names of their atoms."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mln_srl.logic.grounding.grounder import Block
from mln_srl.logic.grounding.worlds import Batch
from mln_srl.logic.inference.solver import Solution
from mln_srl.logic.language.formulas import Atom, Constant, Variable, format_constant
from mln_srl.logic.language.query import Query
from mln_srl.runtime.arrays import Bools, Floats, Ints

# Atoms are named this many at a time, so that printing a large result does not hold all its strings.
CHUNK_SIZE = 10_000


class ScoreBound(NamedTuple):
    """The score of a world, and an upper bound on that of any world. They are equal if it is proven optimal.

    Scores omit a constant that depends only on the program and the evidence.
    """

    score: float
    bound: float


class Answer(NamedTuple):
    atom: str
    # 0 or 1 with MAP.
    probability: float
    # 0 if the probability is exact.
    standard_error: float


class Result:
    """`result[i]` maps each atom of the query to its probability in world i. With MAP that is 0 or 1."""

    def __init__(self, batches: Sequence["BatchResult"]) -> None:
        self._worlds = [(batch, world) for batch in batches for world in range(batch.batch.facts.worlds)]
        # By world, after MAP with a time limit. Otherwise empty.
        self.bounds = [bound for batch in batches for bound in batch.bounds]
        is_sampled = any(len(batch.solution.standard_errors) for batch in batches)
        # False if some marginals were sampled, or a world is not proven optimal.
        self.exact = not is_sampled and all(score == bound for score, bound in self.bounds)

    def __len__(self) -> int:
        return len(self._worlds)

    def __iter__(self) -> Iterator[dict[str, float]]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> dict[str, float]:
        batch, world = self._worlds[index]
        return {atom: probability for atom, probability, _ in batch.iter_answers(world)}

    def get_standard_errors(self, index: int) -> dict[str, float]:
        """Return the standard error of each atom's probability in world `index`. It is 0 where that is exact."""
        return {answer.atom: answer.standard_error for answer in self.iter_answers(index)}

    def iter_answers(self, index: int) -> Iterator[Answer]:
        """Yield the answers for world `index` in the order of their atoms, without building a dict."""
        batch, world = self._worlds[index]
        return map(Answer._make, batch.iter_answers(world))


@dataclass(frozen=True)
class BatchResult:
    """The solution for one batch, and the variables of its hidden predicates."""

    batch: Batch
    query: Query
    blocks: Mapping[str, Block]
    solution: Solution
    bounds: Sequence[ScoreBound] = ()

    def iter_answers(self, world: int) -> Iterator[tuple[str, float, float]]:
        """Yield the fields of each `Answer` for `world`, sorted by atom."""
        for name in sorted(self.query.predicates, key=lambda name: f"{name}("):
            types = self.batch.program.declarations[name].types
            columns, variable, value = self._list_atoms(name, world)
            order = np.arange(len(value))
            if types:
                order = np.lexsort([self._ranks[types[index]][columns[index]] for index in reversed(range(len(types)))])
            order = order[self._match_query(name, columns, len(value))[order]]
            for start in range(0, len(order), CHUNK_SIZE):
                chunk = order[start : start + CHUNK_SIZE]
                terms = [self._spellings[t][column[chunk]].tolist() for t, column in zip(types, columns, strict=True)]
                atoms = [f"{name}({','.join(row)})" for row in zip(*terms, strict=True)] if types else [f"{name}()"]
                probabilities, errors = self._get_values(self.blocks[name], variable[chunk], value[chunk])
                yield from zip(atoms, probabilities.tolist(), errors.tolist(), strict=True)

    @cached_property
    def _spellings(self) -> dict[str, np.ndarray]:
        names = self.batch.names
        return {type_name: np.array(list(map(format_constant, names[type_name])), object) for type_name in names}

    @cached_property
    def _ranks(self) -> dict[str, Ints]:
        """By type and code, the position of the constant in the sorted spellings."""
        return {name: np.argsort(np.argsort(names)).astype(np.int32) for name, names in self._spellings.items()}

    def _list_atoms(self, name: str, world: int) -> tuple[list[Ints], Ints, Ints]:
        """Return the codes of each argument, the variable in its block and the value of each atom of `name`."""
        declaration = self.batch.program.declarations[name]
        scope = self.blocks[name].scope
        rows = _find_rows(scope, world)
        values = np.ones(1, np.int32)
        if declaration.functional is not None:
            domain = self.batch.get_domain(declaration.types[declaration.functional])
            values = domain[_find_rows(domain, world), 1]
        variable = np.repeat(np.arange(rows.start, rows.stop, dtype=np.int32), len(values))
        value = np.tile(values, rows.stop - rows.start)
        columns = list(scope[variable, 1:].T)
        if declaration.functional is not None:
            columns.insert(declaration.functional, value)
        return columns, variable, value

    def _match_query(self, name: str, columns: list[Ints], atom_count: int) -> Bools:
        matches = np.zeros(atom_count, bool)
        for pattern in self.query.patterns:
            if pattern.predicate == name:
                matches |= self._match_pattern(pattern, columns, atom_count)
        return matches

    @cached_property
    def _codes(self) -> dict[str, dict[str, int]]:
        return {key: {name: code for code, name in enumerate(names)} for key, names in self.batch.names.items()}

    def _match_pattern(self, pattern: Atom, columns: list[Ints], atom_count: int) -> Bools:
        types = self.batch.program.declarations[pattern.predicate].types
        matches = np.ones(atom_count, bool)
        first_columns: dict[tuple[Variable, str], Ints] = {}
        for term, type_name, column in zip(pattern.terms, types, columns, strict=True):
            if isinstance(term, Constant):
                matches &= column == self._codes[type_name].get(term.name, -1)
            else:
                matches &= column == first_columns.setdefault((term, type_name), column)
        return matches

    def _get_values(self, block: Block, variable: Ints, value: Ints) -> tuple[Floats, Floats]:
        solution = self.solution
        errors: Floats = np.zeros(len(value))
        if len(solution.standard_errors):
            errors = block.rows(solution.standard_errors)[variable, value]
        if len(solution.marginals):
            return np.minimum(block.rows(solution.marginals)[variable, value], 1), errors
        return (block.values(solution.world)[variable] == value).astype(float), errors


def _find_rows(rows: Ints, world: int) -> slice:
    return slice(bisect_left(rows[:, 0], world), bisect_left(rows[:, 0], world + 1))
