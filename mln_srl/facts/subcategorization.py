"""Subcategorization tables: the roles that a verb gives to a head of some POS, function and preposition.

They are counted on the parsed training corpus, and saved as an editable table.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mln_srl.logic.grounding.facts import Symbols, Table
from mln_srl.logic.grounding.store import find_unique_rows
from mln_srl.resources.language import NONE
from mln_srl.resources.model import SUBCATEGORIZATION_COLUMNS

# The columns that each table keeps. Its values are the shares of the last column, given the others.
TABLE_COLUMNS = {
    "subcat": ("lemma", "pos", "function", "prep", "role"),
    "subcat_by_frame": ("frame", "pos", "function", "prep", "role"),
    "subcat_by_function": ("lemma", "function", "prep", "role"),
    "subcat_by_pos": ("lemma", "pos", "role"),
    "lemma_frame": ("lemma", "frame"),
}
# The function of the row that counts the predicate itself.
PREDICATE_FUNCTION = "V"
# Rarer outcomes would only lengthen the joins.
MIN_SHARE = 0.03
MIN_VERB_COUNT = 5
UNKNOWN_SHARE = 0.5


@dataclass(frozen=True)
class Subcategorization:
    """The count of each row of `SUBCATEGORIZATION_COLUMNS`."""

    counts: Mapping[tuple[str, ...], int]

    @staticmethod
    def merge(parts: Iterable["Subcategorization"]) -> "Subcategorization":
        """Return the sum of `parts`, sorted by row."""
        counts: Counter[tuple[str, ...]] = Counter()
        for part in parts:
            counts.update(part.counts)
        return Subcategorization(dict(sorted(counts.items())))

    def find_usual_roles(self, lemma: str, frame: str, is_passive: bool) -> list[tuple[str, str, float]]:
        """Return (function, role, share) for the subject, object and indirect object of `lemma` in `frame`.

        The role is the most frequent one, or that of `frame` for a rare verb. The share is that of the lemma's uses
        that have the function, and `UNKNOWN_SHARE` for a rare verb. If `is_passive`, the subject has an object's role.
        """
        key = lemma, frame, is_passive
        if key not in self._usual_roles:
            counts = self._role_counts
            use_count = counts.get((lemma, "", PREDICATE_FUNCTION), Counter()).total()
            entries = []
            for function in ("SUBJ", "OBJ", "IOBJ"):
                sources = ["OBJ", "SUBJ"] if is_passive and function == "SUBJ" else [function]
                tables = [counts.get((verb, frame, source)) for source in sources for verb in (lemma, "")]
                frequent = [table for table in tables if table and table.total() >= MIN_VERB_COUNT]
                if roles := next(iter(frequent or filter(None, tables)), None):
                    count = counts.get((lemma, "", function), Counter()).total()
                    share = count / use_count if use_count >= MIN_VERB_COUNT else UNKNOWN_SHARE
                    entries.append((function, roles.most_common(1)[0][0], share))
            # A stream has unboundedly many unknown lemmas.
            if not use_count:
                return entries
            self._usual_roles[key] = entries
        return self._usual_roles[key]

    def build_tables(self, symbols: Symbols) -> dict[str, Table]:
        """Return the real-valued facts of `TABLE_COLUMNS`, encoded with `symbols`."""
        names = {column: [row[index] for row in self.counts] for index, column in enumerate(SUBCATEGORIZATION_COLUMNS)}
        codes = {
            column: symbols.encode_names(kind, names[column]) for column, kind in SUBCATEGORIZATION_COLUMNS.items()
        }
        counts = np.array(list(self.counts.values()), float)
        is_predicate = np.array([function == PREDICATE_FUNCTION for function in names["function"]], bool)
        tables = {}
        for name, columns in TABLE_COLUMNS.items():
            mask = is_predicate if name == "lemma_frame" else ~is_predicate
            rows, inverse = find_unique_rows(np.column_stack([codes[column][mask] for column in columns]))
            row_counts = np.bincount(inverse, counts[mask], len(rows))
            _, contexts = find_unique_rows(rows[:, :-1])
            # Smoothing by one unseen case makes 1 of 1 a smaller share than 9 of 9.
            shares = row_counts / (np.bincount(contexts, row_counts)[contexts] + 1)
            tables[name] = Table(rows[shares >= MIN_SHARE], shares[shares >= MIN_SHARE])
        return tables

    @cached_property
    def _usual_roles(self) -> dict[tuple[str, str, bool], list[tuple[str, str, float]]]:
        return {}

    @cached_property
    def _role_counts(self) -> dict[tuple[str, str, str], Counter[str]]:
        """The roles of subjects and objects by lemma, frame and function. The lemma or frame "" sums over all."""
        roles: defaultdict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
        for (lemma, frame, _, function, preposition, role), count in self.counts.items():
            if function == PREDICATE_FUNCTION:
                roles[lemma, "", function][role] += count
            elif function in ("SUBJ", "OBJ", "IOBJ") and preposition == NONE != role:
                roles[lemma, frame, function][role] += count
                roles["", frame, function][role] += count
                roles[lemma, "", function][role] += count
        return roles
