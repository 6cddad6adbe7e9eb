"""Evidence for a batch of worlds, as tables of integer-coded constants."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mln_srl.logic.language.program import Program
from mln_srl.runtime.arrays import Floats, Ints

# Prefixes of the names of tables: the false atoms of a predicate, its soft evidence, and the constants of a type.
FALSE_ATOMS = "!"
SOFT_ATOMS = "?"
DOMAIN = "#domain "
# Before the name of a scope: a row for each of its variables, with the only values that it can take and then -1s.
# Its scores then have a column for each of these, not for each constant of the type. A row has at least one -1.
OPTIONS = "#options "


class Symbols:
    """Numbers the constants of each type from 0. Those of the `integers` types are their own codes.

    With a `base`, new constants are kept apart from it, so that a stream of batches does not make it grow.
    The base must take no more constants while such an extension is in use.
    """

    def __init__(self, integers: Collection[str] = (), base: "Symbols | None" = None) -> None:
        self.integers: Collection[str] = base.integers if base else integers
        self._inherited: dict[str, dict[str, int]] = base._codes if base else {}
        self._codes: dict[str, dict[str, int]] = {}

    def add_domains(self, program: Program) -> None:
        """Encode the constants that `program` names."""
        for type_name, members in program.domains.items():
            self.encode_names(type_name, members)

    def encode_names(self, type_name: str, names: Iterable[str]) -> Ints:
        """Return the codes of `names` in the type `type_name`, adding those that are new."""
        if type_name in self.integers:
            return np.array([int(name) for name in names], np.int32)
        inherited = self._inherited.get(type_name, {})
        own = self._codes.setdefault(type_name, {})
        first = len(inherited)
        codes = [inherited[name] if name in inherited else own.setdefault(name, first + len(own)) for name in names]
        return np.array(codes, np.int32)

    def encode_name(self, type_name: str, name: str) -> int:
        """Return the code of `name` in the type `type_name`, adding it if it is new."""
        return int(self.encode_names(type_name, [name])[0])

    def get_names(self, type_name: str) -> list[str]:
        """Return the constants of `type_name`, in the order of their codes."""
        return [*self._inherited.get(type_name, ()), *self._codes.get(type_name, ())]

    def decode_rows(self, type_names: Sequence[str], rows: Ints) -> list[list[str]]:
        """Return the names in `rows` of codes, whose columns have the types `type_names`."""
        names_by_column = [
            None if type_name in self.integers else self.get_names(type_name) for type_name in type_names
        ]
        return [
            [names[code] if names else str(code) for names, code in zip(names_by_column, row, strict=True)]
            for row in rows.tolist()
        ]

    def size(self, type_name: str) -> int:
        """Return the number of constants of `type_name`."""
        return len(self._inherited.get(type_name, ())) + len(self._codes.get(type_name, ()))


class Table(NamedTuple):
    """The true atoms of one predicate: a row each, no row twice, and optionally a real value for each.

    In `Facts` the first column is the world. A shared table, which holds in every world, has no such column.
    """

    rows: Ints
    values: Floats | None = None

    @staticmethod
    def from_columns(columns: Sequence[Ints], values: Floats | None = None) -> "Table":
        """Return the table with these `columns` and real `values`."""
        rows = np.empty((len(columns[0]), len(columns)), np.int32)
        for position, column in enumerate(columns):
            rows[:, position] = column
        return Table(rows, values)


@dataclass
class Facts:
    """What is observed in each of `worlds` worlds. An atom that no table lists is false."""

    symbols: Symbols
    worlds: int
    tables: dict[str, Table] = field(default_factory=dict)

    def build_domain(self, type_name: str, program: Program) -> Table:
        """Return the constants of `type_name` in each world: those that `program` names, and those in its facts."""
        named = self.symbols.encode_names(type_name, program.domains.get(type_name, ()))
        pairs = [(np.repeat(np.arange(self.worlds), len(named)), np.tile(named, self.worlds))]
        for name, table in self.tables.items():
            declaration = program.declarations.get(name.lstrip(FALSE_ATOMS + SOFT_ATOMS))
            types = declaration.types if declaration else (name.removeprefix(DOMAIN),)
            pairs += [
                (table.rows[:, 0], table.rows[:, column])
                for column, column_type in enumerate(types, 1)
                if column_type == type_name
            ]
        # One number a pair sorts far faster than rows do. The shift keeps negative integers apart.
        packed = np.sort(np.concatenate([(world.astype(np.int64) << 32) + code + 2**31 for world, code in pairs]))
        packed = packed[np.diff(packed, prepend=-1) > 0]
        return Table.from_columns([packed >> 32, (packed & 0xFFFFFFFF) - 2**31])
