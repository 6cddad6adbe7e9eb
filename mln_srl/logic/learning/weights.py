"""Learned weights with their constants by name, so that they outlive the symbols that they were learned under."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mln_srl.logic.grounding.facts import Symbols, Table
from mln_srl.logic.grounding.planner import Schema
from mln_srl.logic.grounding.store import find_unique_rows
from mln_srl.logic.language.program import Program
from mln_srl.runtime.arrays import Floats, Ints


@dataclass(frozen=True)
class Weights:
    # For each formula, by its text: the `+` variable and the type of each column, and the number of rows.
    formulas: dict[str, tuple[list[str], list[str], int]]
    names: dict[str, list[str]]
    # The formulas' columns one after another, as positions in `names`, and the weights of their rows.
    constants: Ints
    values: Floats

    @staticmethod
    def from_tables(tables: Mapping[str, Table], program: Program, schema: Schema) -> "Weights":
        """Return the learned `tables` of the rules of `program`, with their constants named by `schema`."""
        formulas = {}
        columns: list[tuple[str, Ints]] = []
        for rule in (rule for rule in program.rules if rule.text in tables):
            variables = schema.weight_columns(rule)
            rows = tables[rule.text].rows
            types = [rule.types[variable] for variable in variables]
            formulas[rule.text] = [variable.name for variable in variables], types, len(rows)
            columns += zip(types, rows.T, strict=True)
        used = {
            type_name: np.unique(
                np.concatenate([column for column_type, column in columns if column_type == type_name])
            )
            for type_name in dict(columns)
        }
        names = {}
        for type_name, codes in used.items():
            all_names = schema.symbols.get_names(type_name)
            names[type_name] = [
                str(code) if type_name in schema.symbols.integers else all_names[code] for code in codes
            ]
        constants = np.concatenate([[], *(np.searchsorted(used[type_name], column) for type_name, column in columns)])
        values = np.concatenate([[], *(np.asarray(tables[text].values) for text in formulas)])
        return Weights(formulas, names, constants.astype(np.int32), values)

    def tables(self, symbols: Symbols) -> dict[str, Table]:
        """Return a table for each formula, by its text, with its constants encoded by `symbols`."""
        codes = {type_name: symbols.encode_names(type_name, names) for type_name, names in self.names.items()}
        tables = {}
        cell = first = 0
        for text, (_, types, count) in self.formulas.items():
            rows = np.empty((count, len(types)), np.int32)
            for column, type_name in enumerate(types):
                rows[:, column] = codes[type_name][self.constants[cell : cell + count]]
                cell += count
            tables[text] = Table(rows, self.values[first : first + count])
            first += count
        return tables


def add_weight_tables(first: Table, second: Table) -> Table:
    """Return the sum of `first` and `second`, two tables of the weights of one formula."""
    rows, row = find_unique_rows(np.concatenate([first.rows, second.rows]))
    values = np.concatenate([np.asarray(first.values), np.asarray(second.values)])
    return Table(rows, np.bincount(row, values, len(rows)).astype(float))
