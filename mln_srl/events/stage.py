"""Runs the event rules: one layer for each of `EVENT_DECISIONS`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mln_srl.corrections.decision import DecisionLayer, Outcome, build_rule_key
from mln_srl.events.facts import EventFacts
from mln_srl.logic.grounding.facts import Facts
from mln_srl.logic.language.program import Program, Rule
from mln_srl.resources.language import Language
from mln_srl.resources.paths import RULES
from mln_srl.rules.loader import EVENT_DECISIONS, RuleLoader, find_decision, select_rules
from mln_srl.runtime.arrays import Ints

EVENTS_FILE = "events.mln"
# The decisions whose variables are pairs of a predicate and a token.
PAIR_DECISIONS = ("addressee", "subject", "object", "implicit")


def find_event_files(language: Language) -> list[Path]:
    """Return the event rules of `language`. A rules directory that has none uses the shipped ones."""
    shipped_files = [RULES / EVENTS_FILE, RULES / language.code / EVENTS_FILE]
    return language.find_rule_files(EVENTS_FILE) or [path for path in shipped_files if path.exists()]


class EventRules:
    """The event rules of `program`, read by `loader`, and the event rules `corrections` from other files."""

    def __init__(self, loader: RuleLoader, program: Program, corrections: Sequence[Rule] = ()) -> None:
        self._loader = loader
        self.program = program
        self._corrections = list(corrections)

    def replace_corrections(self, program: Program) -> "EventRules":
        """Return the same rules with the event rules among the corrections of `program`."""
        rules = [rule for rule in program.rules if find_decision(rule) in EVENT_DECISIONS]
        if build_rule_key(rules) == build_rule_key(self._corrections):
            return self
        return EventRules(self._loader, self.program, rules)

    @cached_property
    def layers(self) -> dict[str, DecisionLayer]:
        """The layer of each decision, in execution order."""
        program = replace(self.program, rules=self.program.rules + self._corrections)
        return {name: DecisionLayer(name, select_rules(program, name), self._loader) for name in EVENT_DECISIONS}

    def apply_rules(self, event_facts: EventFacts) -> dict[str, Outcome]:
        """Return the outcome of each decision on `event_facts`. Each sees the conclusions of those before it."""
        facts = event_facts.facts
        outcomes = {}
        for name, layer in self.layers.items():
            scope = event_facts.pairs if name in PAIR_DECISIONS else facts.tables["predicate"].rows
            options = self._find_role_options(facts, scope) if name == "implicit" else None
            outcomes[name] = layer.decide(facts, scope, options=options)
            facts = replace(facts, tables=facts.tables | {name: outcomes[name].build_table()})
        return outcomes

    def _find_role_options(self, facts: Facts, pairs: Ints) -> Ints | None:
        if not (frame_roles := self._loader.frame_roles):
            return None
        frame_rows = facts.tables["frame"].rows
        frames, inverse = np.unique(frame_rows[np.searchsorted(frame_rows[:, 1], pairs[:, 1]), 2], return_inverse=True)
        roles = [frame_roles.get(self._loader.frames[frame], ()) for frame in frames.tolist()]
        options = np.full((len(frames), max(map(len, roles), default=0) + 2), -1, np.int32)
        options[:, 0] = 0
        for row, names in zip(options, roles, strict=True):
            row[1 : len(names) + 1] = facts.symbols.encode_names("role", names)
        return options[inverse]


def read_event_rules(loader: RuleLoader, paths: Sequence[Path], texts: Iterable[tuple[Path, str]]) -> EventRules:
    """Return the event rules that `loader` reads from `paths`, or from their `texts`. Raises `SourceError`."""
    return EventRules(loader, loader.read_corrections(paths, dict(texts), EVENT_DECISIONS))
