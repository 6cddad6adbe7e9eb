"""Fact tables and their hash indexes, laid out in one block of memory for the join machine."""

from collections.abc import Sequence
from typing import TypeVar, cast

import numpy as np

from mln_srl.logic.grounding.facts import Table
from mln_srl.runtime.arrays import Addresses, Floats, Ints
from mln_srl.runtime.jit import jit_compile, jit_inline, to_int64

# The fields of an index. SLOTS is an open-addressed hash table that holds the first row of each key, and CHAIN leads
# from each row to the next with the same key. KEY has a bit for each key column. VALUES is 0 for a table without real
# values.
CELLS, ROWS, WIDTH, VALUES, KEY, SLOTS, MASK, CHAIN, DISTINCT, FIELD_COUNT = range(10)
MAX_COLUMNS = 32

Array = TypeVar("Array", Ints, Floats)


@jit_inline
def combine_hash(digest: int, code: int) -> int:
    """Return the hash of a sequence whose prefix hashes to `digest` and whose last element is `code`."""
    digest = (digest + code + 1) * 0x2545F4914F6CDD1D
    return digest ^ (digest >> 29)


@jit_compile
def _build_indexes(indexes: Addresses, memory: Ints) -> None:
    columns = np.empty(MAX_COLUMNS, np.int64)
    for index in indexes:
        cells, width, slots, mask, chain = index[CELLS], index[WIDTH], index[SLOTS], index[MASK], index[CHAIN]
        key_size = 0
        for column in range(width):
            if index[KEY] >> column & 1:
                columns[key_size] = column
                key_size += 1
        memory[slots : slots + mask + 1] = -1
        key_count = 0
        # Backwards, so that each chain runs in the order of the table.
        for row in range(index[ROWS] - 1, -1, -1):
            address = cells + row * width
            digest = to_int64(0)
            for k in range(key_size):
                digest = combine_hash(digest, memory[address + columns[k]])
            while True:
                head = memory[slots + (digest & mask)]
                if head < 0:
                    key_count += 1
                    break
                k = 0
                while k < key_size and memory[cells + head * width + columns[k]] == memory[address + columns[k]]:
                    k += 1
                if k == key_size:
                    break
                digest += 1
            memory[chain + row] = head
            memory[slots + (digest & mask)] = row
        index[DISTINCT] = key_count


def _ensure_capacity(array: Array, preserved_count: int, size: int) -> Array:
    if size <= len(array):
        return array
    # Pages that are never written cost nothing, so the capacity is doubled for later batches.
    larger = cast(Array, np.empty(2 * size, array.dtype))
    larger[:preserved_count] = array[:preserved_count]
    return larger


class Store:
    """The memory of the join machine."""

    def __init__(self) -> None:
        self.memory: Ints = np.empty(0, np.int32)
        self.values: Floats = np.empty(1)
        self._persistent_cells = 0
        self._persistent_values = 1

    def load_tables(self, requests: Sequence[tuple[Table, int]], persistent: bool = False) -> Addresses:
        """Index each table of `requests` on the columns of its key bits, and return a row of fields for each.

        Unless `persistent`, the next call overwrites them.
        """
        cell_count = self._persistent_cells
        value_count = self._persistent_values
        addresses: dict[int, tuple[Table, int, int]] = {}
        layout = []
        for table, key in requests:
            row_count, width = table.rows.shape
            if id(table) not in addresses:
                addresses[id(table)] = table, cell_count, 0 if table.values is None else value_count
                cell_count += row_count * width
                value_count += 0 if table.values is None else row_count
            _, first_cell, first_value = addresses[id(table)]
            slot_count = 1 << (2 * row_count).bit_length() if key else 1
            chain = cell_count + slot_count
            layout.append((first_cell, row_count, width, first_value, key, cell_count, slot_count - 1, chain, 0))
            cell_count = chain + row_count
        self.memory = _ensure_capacity(self.memory, self._persistent_cells, cell_count)
        self.values = _ensure_capacity(self.values, self._persistent_values, value_count)
        for table, first_cell, first_value in addresses.values():
            self.memory[first_cell : first_cell + table.rows.size] = table.rows.ravel()
            if table.values is not None:
                self.values[first_value : first_value + len(table.values)] = table.values
        indexes = np.array(layout, np.uint32).reshape(-1, FIELD_COUNT)
        _build_indexes(indexes, self.memory)
        if persistent:
            self._persistent_cells = cell_count
            self._persistent_values = value_count
        return indexes


@jit_compile
def _number_chains(chain: Ints) -> tuple[Ints, Ints]:
    group = np.full(len(chain), -1, np.int32)
    first_rows = np.empty(len(chain), np.int32)
    group_count = 0
    for row in range(len(chain)):
        if group[row] < 0:
            group[row] = group_count
            first_rows[group_count] = row
            group_count += 1
        if chain[row] >= 0:
            group[chain[row]] = group[row]
    return group, first_rows[:group_count]


def find_unique_rows(rows: Ints) -> tuple[Ints, Ints]:
    """Return the distinct `rows` in order of first appearance, and each row's index among them."""
    store = Store()
    chain = int(store.load_tables([(Table(rows), (1 << rows.shape[1]) - 1)])[0, CHAIN])
    group, first_rows = _number_chains(store.memory[chain : chain + len(rows)])
    return rows[first_rows], group
