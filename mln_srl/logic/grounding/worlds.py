"""Encodes named evidence as tables, and finds which random variables it leaves."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, groupby, pairwise

import numpy as np

from mln_srl.errors import UserError
from mln_srl.logic.grounding.facts import DOMAIN, FALSE_ATOMS, SOFT_ATOMS, Facts, Symbols, Table
from mln_srl.logic.grounding.grounder import Block
from mln_srl.logic.grounding.store import find_unique_rows
from mln_srl.logic.language.evidence import Constants, World
from mln_srl.logic.language.formulas import format_constant
from mln_srl.logic.language.program import Program
from mln_srl.runtime.arrays import Bools, Floats, Ints, concatenate_ranges

# The prefix of the table that lists a predicate's random variables.
SCOPE = "#scope "
FACTS_PER_BATCH = 20_000
# The atoms of all the hidden predicates of one world.
MAX_ATOMS = 3_000_000


class AtomLimitError(UserError):
    """There are too many atoms to infer. A batch of fewer worlds may succeed."""


class Evidence:
    """Any number of worlds. They are solved a batch at a time, so that the working set stays in the cache."""

    def __init__(self, program: Program, symbols: Symbols, worlds: Sequence[World]) -> None:
        self.program = program
        self.worlds = worlds
        # The worlds of a batch share the weights, which `domSize` would make differ, and the hidden predicates.
        max_facts = 1 if any(rule.sized_types for rule in program.rules) else FACTS_PER_BATCH
        self.batches = []
        for _, members in groupby(worlds, lambda world: world.soft.keys()):
            group = list(members)
            sizes = [1 + sum(map(len, chain(*(part.values() for part in vars(world).values())))) for world in group]
            _, starts = np.unique(np.cumsum(sizes) // max_facts, return_index=True)
            bounds = pairwise([*starts.tolist(), len(group)])
            self.batches += [Batch(program, symbols, group[start:end]) for start, end in bounds]

    def __len__(self) -> int:
        return len(self.worlds)


class Batch:
    """Some `worlds`, encoded for one `program`. `symbols` has the program's own constants."""

    def __init__(self, program: Program, symbols: Symbols, worlds: Sequence[World]) -> None:
        self.program = program
        self.worlds = worlds
        self.facts = Facts(Symbols(base=symbols), len(worlds))
        self.soft_predicates = {name for world in worlds for name in world.soft}
        type_names = dict.fromkeys(name for declaration in program.declarations.values() for name in declaration.types)
        tables: list[tuple[str, Constants, list[dict[Constants, float]]]] = [
            (DOMAIN + name, (name,), [world.domains.get(name, {}) for world in worlds]) for name in type_names
        ]
        for name, declaration in program.declarations.items():
            tables.append((name, declaration.types, [world.true.get(name, {}) for world in worlds]))
            tables.append((FALSE_ATOMS + name, declaration.types, [world.false.get(name, {}) for world in worlds]))
            if name in self.soft_predicates:
                tables.append((SOFT_ATOMS + name, declaration.types, [world.soft.get(name, {}) for world in worlds]))
        columns = {name: list(zip(*chain(*atoms), strict=True)) or [()] * len(types) for name, types, atoms in tables}
        # Ties go to the lowest code. Sorting makes that the same constant whatever other worlds are in the batch.
        typed_columns = [pair for name, types, _ in tables for pair in zip(types, columns[name], strict=True)]
        for type_name in type_names:
            constants = {name for column_type, column in typed_columns if column_type == type_name for name in column}
            self.facts.symbols.encode_names(type_name, sorted(constants))
        for name, types, atoms_by_world in tables:
            world = np.repeat(np.arange(len(worlds)), [len(atoms) for atoms in atoms_by_world])
            values = np.array([value for atoms in atoms_by_world for value in atoms.values()], float)
            codes = map(self.facts.symbols.encode_names, types, columns[name])
            self.facts.tables[name] = Table.from_columns([world, *codes], values if (values != 1).any() else None)
        self.facts.tables |= {DOMAIN + name: self.facts.build_domain(name, program) for name in type_names}
        self.names = {name: self.facts.symbols.get_names(name) for name in type_names}
        # By type and world.
        self._domain_sizes = {
            name: np.bincount(self.get_domain(name)[:, 0], minlength=len(worlds)) for name in type_names
        }

    def get_domain(self, type_name: str) -> Ints:
        """Return the sorted rows (world, code) of the constants of `type_name`."""
        return self.facts.tables[DOMAIN + type_name].rows

    def is_complete(self, name: str) -> bool:
        """Return whether the functional argument of the predicate `name` is given for every binding of the others."""
        declaration = self.program.declarations[name]
        key_types = [declaration.types[position] for position in declaration.key]
        return len(self.facts.tables[name].rows) == self._count_bindings(key_types)

    def _count_bindings(self, type_names: Iterable[str]) -> float:
        counts = (self._domain_sizes[name] for name in type_names)
        return float(math.prod(counts, start=np.ones(self.facts.worlds)).sum())

    def _count_atoms(self, name: str) -> float:
        declaration = self.program.declarations[name]
        width = 1 if declaration.functional is None else len(self.names[declaration.types[declaration.functional]])
        return self._count_bindings(declaration.types[position] for position in declaration.key) * max(width, 1)

    def add_scopes(self, hidden: Collection[str]) -> Facts:
        """Return the facts, with a table of all the bindings of the key of each `hidden` predicate in each world.

        Raises `AtomLimitError` if those predicates have over `MAX_ATOMS` atoms.
        """
        atom_counts = {name: self._count_atoms(name) for name in hidden}
        if sum(atom_counts.values()) > MAX_ATOMS:
            largest = max(atom_counts, key=atom_counts.__getitem__)
            raise AtomLimitError(
                f"There are {sum(atom_counts.values()):,.0f} atoms to infer, past the limit of {MAX_ATOMS:,}; "
                f"{largest} has {atom_counts[largest]:,.0f}. Leave it out of the query, or use fewer constants."
            )
        tables = dict(self.facts.tables)
        for name in hidden:
            declaration = self.program.declarations[name]
            rows = np.arange(self.facts.worlds, dtype=np.int32)[:, None]
            for position in declaration.key:
                type_name = declaration.types[position]
                sizes = self._domain_sizes[type_name]
                repeats = sizes[rows[:, 0]]
                members = concatenate_ranges((sizes.cumsum() - sizes)[rows[:, 0]], repeats)
                codes = self.get_domain(type_name)[members, 1]
                rows = np.column_stack([rows.repeat(repeats, axis=0), codes])
            tables[SCOPE + name] = Table(rows)
        return Facts(self.facts.symbols, self.facts.worlds, tables)

    def find_existing_values(self, name: str, block: Block) -> Bools:
        """Return which values of each variable of `block` are atoms of its world, or the "none" of a `?` argument."""
        declaration = self.program.declarations[name]
        if declaration.functional is None:
            return np.ones((len(block.scope), 2), bool)
        by_world = np.zeros((self.facts.worlds, block.width), bool)
        by_world[*self.get_domain(declaration.types[declaration.functional]).T] = True
        if declaration.optional:
            by_world[:, -1] = True
        return by_world[block.scope[:, 0]]

    def apply_evidence(self, name: str, block: Block, scores: Floats, *, closed: bool) -> None:
        """Update `scores`, the rows of the predicate `name`: exclude values, and add the soft evidence.

        If `closed`, an atom that the evidence omits is false, unless the predicate has a functional argument.
        """
        declaration = self.program.declarations[name]
        allowed = self.find_existing_values(name, block)
        variable, value = self._locate_atoms(name, block)
        allowed[variable] = False
        allowed[variable, value] = True
        allowed[self._locate_atoms(name, block, FALSE_ATOMS)] = False
        if name in self.soft_predicates:
            soft_variable, soft_value = self._locate_atoms(name, block, SOFT_ATOMS)
            if closed and declaration.functional is None:
                is_omitted = np.ones(len(allowed), bool)
                is_omitted[np.concatenate([variable, soft_variable])] = False
                allowed[is_omitted, 1] = False
            likelihoods = np.zeros(allowed.shape)
            likelihoods[soft_variable, soft_value] = self.facts.tables[SOFT_ATOMS + name].values
            _add_likelihoods(likelihoods, allowed, scores)
        np.putmask(scores, ~allowed, -np.inf)

    def get_true_values(self, name: str, block: Block) -> Ints:
        """Return the value of each variable of `block`, taking what the evidence omits to be false.

        Raises a `UserError` if a functional argument marked `!` has no value.
        """
        declaration = self.program.declarations[name]
        default = 0 if declaration.functional is None else block.width - 1 if declaration.optional else -1
        values = np.full(len(block.scope), default, np.int32)
        variable, value = self._locate_atoms(name, block)
        values[variable] = value
        if (values < 0).any():
            world, *key = block.scope[values.argmin()].tolist()
            terms = [
                format_constant(self.names[declaration.types[position]][code])
                for position, code in zip(declaration.key, key, strict=True)
            ]
            terms.insert(declaration.functional or 0, "...")
            raise UserError(f"World {world + 1} of the training data gives no value for {name}({', '.join(terms)}).")
        return values

    def _locate_atoms(self, name: str, block: Block, prefix: str = "") -> tuple[Ints, Ints]:
        """Return the variable and value of each true atom in the evidence, or each atom of the table `prefix`."""
        declaration = self.program.declarations[name]
        rows = self.facts.tables[prefix + name].rows
        if not len(rows):
            return np.empty(0, np.int32), np.empty(0, np.int32)
        keys = rows[:, [0, *(position + 1 for position in declaration.key)]]
        # The rows of the scope are distinct and come first, so their indices are those of the variables.
        variable = find_unique_rows(np.concatenate([block.scope, keys]))[1][len(block.scope) :]
        value = np.ones_like(variable) if declaration.functional is None else rows[:, declaration.functional + 1]
        return variable, value


def _add_likelihoods(likelihoods: Floats, allowed: Bools, scores: Floats) -> None:
    """Add the logs of the stated `likelihoods` to `scores`. A variable's other values share the rest evenly."""
    variables = np.flatnonzero(likelihoods.any(axis=1))
    stated = likelihoods[variables]
    other_count = np.maximum((allowed[variables] & (stated == 0)).sum(axis=1), 1)
    remainder = np.maximum(1 - stated.sum(axis=1), 0) / other_count
    with np.errstate(divide="ignore"):
        scores[variables] += np.log(np.where(stated > 0, stated, remainder[:, None]))
