"""The features of the memory-based layer. Each is a formula of `features.mln`, which the engine grounds."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mln_srl.errors import Diagnostic, SourceError, UserError
from mln_srl.logic.grounding.facts import Facts, Symbols, Table
from mln_srl.logic.grounding.grounder import Grounder
from mln_srl.logic.grounding.planner import Mode
from mln_srl.logic.grounding.store import find_unique_rows
from mln_srl.logic.language.formulas import Constant, iter_atoms
from mln_srl.logic.language.program import Rule
from mln_srl.rules.loader import RuleLoader
from mln_srl.runtime.arrays import Ints

FEATURES_FILE = "features.mln"
# For each layer: the predicate that names its features, and the one that lists its instances.
TASKS = {"frame": ("verb_feature", "predicate"), "learned": ("feature", "focus")}
MISSING_VALUE = "-"
# TiMBL's separators and escapes, and the characters that join values in this module.
SPECIAL_CHARACTER = re.compile(r"[\s\\{}|+%\x00-\x1f]")


def escape_value(name: str) -> str:
    """Return `name` as a non-empty TiMBL value, with special characters percent-encoded."""
    return SPECIAL_CHARACTER.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), name) or "%"


def find_siblings(facts: Facts) -> Ints:
    """Return the indexes of the candidates in `facts` that are siblings of their verb. Only they are classified."""
    packing = np.array([1 << 32, 1])
    candidates = facts.tables["candidate"].rows[:, 1:3] @ packing
    siblings = facts.tables["sibling"].rows[:, 1:3] @ packing
    return np.asarray(np.searchsorted(candidates, siblings))


class FeatureSet:
    """The features of `layer` in `paths`. Those of weight 0 are omitted unless `include_disabled`.

    Raises `UserError` if a formula is no feature, or if no feature remains.
    """

    def __init__(self, layer: str, loader: RuleLoader, paths: Sequence[Path], include_disabled: bool = False) -> None:
        predicate, self._scope = TASKS[layer]
        program = loader.read_program(layer, paths, {name: task for task, (name, _) in TASKS.items()})
        self.rules: dict[str, Rule] = {}
        for rule in program.rules:
            names = [atom.terms[-1] for atom in iter_atoms(rule.formula) if atom.predicate == predicate]
            if len(names) > 1 or any(not isinstance(name, Constant) or name.name in self.rules for name in names):
                raise SourceError([Diagnostic(rule.location, "a feature is one formula that ends in a unique name")])
            if names and (include_disabled or rule.weight):
                self.rules[names[0].name] = rule
        if not self.rules:
            raise UserError(f"{paths[0]} enables no {predicate}. Give at least one the weight 1.")
        program = replace(program, rules=list(self.rules.values()))
        hidden = {predicate: self._scope}
        self._grounder = Grounder(program, loader.symbols, hidden, loader.shared_tables, mode=Mode.LEARN)

    def extract_columns(self, facts: Facts) -> list[list[str]]:
        """Return each feature's value in each instance of `facts`."""
        facts = replace(facts, tables={**facts.tables, "focus": Table(facts.tables["sibling"].rows[:, :3].copy())})
        grounding = self._grounder.ground(facts)
        instance_count = len(facts.tables[self._scope].rows)
        bounds = np.searchsorted(grounding.network.rule, np.arange(len(self.rules) + 1))
        columns = []
        key_offset = 0
        for rule, start, end in zip(self.rules.values(), bounds, bounds[1:], strict=False):
            instances = grounding.network.variable[start:end]
            width = len(rule.expanded)
            keys = grounding.keys[key_offset : key_offset + len(instances) * width].reshape(len(instances), width)
            key_offset += keys.size
            kinds = [rule.types[variable] for variable in self._grounder.schema.weight_columns(rule)]
            columns.append(_format_values(instances, keys, kinds, facts.symbols, instance_count))
        return columns

    def extract_instances(self, facts: Facts) -> list[str]:
        """Return each instance of `facts` as its feature values, separated by spaces."""
        return [" ".join(values) for values in zip(*self.extract_columns(facts), strict=True)]


def _format_values(instances: Ints, keys: Ints, kinds: Sequence[str], symbols: Symbols, count: int) -> list[str]:
    """A value joins the constants of the `+` variables in an instance's groundings. Without `+`, it counts them."""
    if not kinds:
        return list(map(str, np.bincount(instances, minlength=count).tolist()))
    distinct_keys, inverse = find_unique_rows(keys)
    texts = ["+".join(map(escape_value, row)) for row in symbols.decode_rows(kinds, distinct_keys)]
    values: dict[int, str] = {}
    for instance, text in sorted(set(zip(instances.tolist(), [texts[key] for key in inverse.tolist()], strict=True))):
        values[instance] = f"{values[instance]}|{text}" if instance in values else text
    return [values.get(instance, MISSING_VALUE) for instance in range(count)]
