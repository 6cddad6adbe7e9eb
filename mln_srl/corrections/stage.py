"""Applies the corrections and the meta-rules to the first layer's scores, and attributes roles to rules."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mln_srl.corrections.decision import HARD_GAIN, DecisionLayer, build_rule_key
from mln_srl.first_layer.protocol import FirstLayerOutput
from mln_srl.logic.grounding.facts import Facts
from mln_srl.logic.grounding.network import compute_effects
from mln_srl.logic.language.program import Program
from mln_srl.rules.layer import Layer, build_assignment_table, build_valued_table
from mln_srl.rules.loader import TARGET_DECISIONS, RuleLoader, find_decision, select_rules
from mln_srl.runtime.arrays import Bools, Floats, Ints

MIN_MARGINAL = 0.001


@dataclass(frozen=True)
class RuleContributions:
    """Parallel arrays with a row for each weight that a correction adds to a role column of a candidate."""

    # An index into the rules of `Corrections.program`.
    rule: Ints
    candidate: Ints
    role: Ints
    weight: Floats


@dataclass(frozen=True)
class Decisions:
    """The final role of each candidate, and its causes."""

    # Includes the facts of the first layer and the corrections.
    facts: Facts
    # By candidate: the final column, and the marginal of each column after the corrections.
    role: Ints
    beliefs: Floats
    contributions: RuleContributions
    # The final columns without the corrections. Equal to `role` unless rules were attributed.
    uncorrected: Ints
    # The file and line of the correction that decided a candidate, for the candidates that have one.
    decided_by: dict[int, str]

    @cached_property
    def confidence(self) -> Floats:
        """The marginal of each candidate's final role, times the confidence of its frame if that has one."""
        confidence: Floats = self.beliefs[np.arange(len(self.role)), self.role]
        if frames := self.facts.tables.get("frame_confidence"):
            owners = np.searchsorted(frames.rows[:, 1], self.facts.tables["candidate"].rows[:, 1])
            confidence = confidence * np.asarray(frames.values)[owners]
        return confidence


class Corrections:
    """The corrections `program` and the meta-rules. `score_program` carries the first layer's scores to `assign`.

    `program` holds the rules of every decision. Its event rules run with those of `events.mln`.
    """

    def __init__(self, loader: RuleLoader, score_program: Program, program: Program, meta_program: Program) -> None:
        self._loader = loader
        self._score_program = score_program
        self.program = program
        self.meta_program = meta_program
        # With the files that they include.
        self.source_files = [*score_program.files, *program.files, *meta_program.files]
        target_programs = {name: select_rules(program, name) for name in TARGET_DECISIONS}
        # A layer for each decision that precedes the roles and has rules.
        self.layers = {
            name: DecisionLayer(name, rules, loader) for name, rules in target_programs.items() if rules.rules
        }
        # Equal for two sets of corrections only if the first layer's output is equal.
        self.target_key = build_rule_key([rule for rules in target_programs.values() for rule in rules.rules])
        self._role_rule_indexes = np.flatnonzero([find_decision(rule) == "assign" for rule in program.rules])
        role_program = select_rules(program, "assign")
        self.assign_layer = Layer("assign", replace(program, rules=score_program.rules + role_program.rules), loader)
        self.meta_layer = Layer("role", meta_program, loader)
        self._score_layer = Layer("assign", score_program, loader)
        self._correction_layer = Layer("assign", role_program, loader)

    def replace_program(self, program: Program) -> "Corrections":
        """Return the same stage with the corrections of `program`."""
        return Corrections(self._loader, self._score_program, program, self.meta_program)

    def apply_rules(self, facts: Facts, output: FirstLayerOutput, attribute_rules: bool = True) -> Decisions:
        """Return the role of each candidate in `facts`, given the first layer's `output`.

        If `attribute_rules` is false, skip the second inference pass and leave `decided_by` empty.
        """
        tables = {
            "learned": build_assignment_table(facts, "learned", output.learned),
            "score": build_valued_table(facts, output.scores, output.scores > 0),
        }
        facts = replace(facts, tables=facts.tables | tables)
        assigned, beliefs = self.assign_layer.infer_marginals(facts)
        contributions = self._compute_contributions(facts, assigned)
        gains = np.zeros_like(beliefs)
        np.add.at(gains, (contributions.candidate, contributions.role), contributions.weight)
        corrected_facts = _add_assignment_facts(facts, assigned, beliefs, gains)
        roles = self.meta_layer.infer_map(corrected_facts)
        if not attribute_rules or not len(contributions.rule):
            return Decisions(corrected_facts, roles, beliefs, contributions, roles, {})
        # A correction has decided a role if the result differs without the corrections.
        plain_facts = _add_assignment_facts(facts, *self._score_layer.infer_marginals(facts), np.zeros_like(gains))
        uncorrected = self.meta_layer.infer_map(plain_facts)
        decided_by = self._attribute_roles(contributions, roles, roles != uncorrected, output.scores)
        return Decisions(corrected_facts, roles, beliefs, contributions, uncorrected, decided_by)

    def compute_abstention_weights(self, decisions: Decisions) -> Floats:
        """Return, for each candidate of `decisions`, the weight by which the meta-rules favour None over any role."""
        tables = {name: table for name, table in decisions.facts.tables.items() if name not in ("belief", "gain")}
        grounding = self.meta_layer.grounder.ground(replace(decisions.facts, tables=tables))
        scores = grounding.blocks["role"].rows(grounding.network.scores)
        weights: Floats = scores[:, 0] - scores[:, 1:].max(axis=1)
        return weights

    def _compute_contributions(self, facts: Facts, assigned: Ints) -> RuleContributions:
        network = self._correction_layer.tracing_grounder.ground(facts).network
        effects = compute_effects(network, assigned)
        # A rule may name an element that this candidate's frame lacks.
        is_possible = network.scores[network.starts[effects[:, 1]] + effects[:, 2]] > -np.inf
        roots, candidates, roles, signs = effects[is_possible].T
        weights = np.where(network.weight[roots] == np.inf, HARD_GAIN, network.weight[roots])
        return RuleContributions(self._role_rule_indexes[network.rule[roots]], candidates, roles, signs * weights)

    def _attribute_roles(
        self, contributions: RuleContributions, roles: Ints, is_changed: Bools, scores: Floats
    ) -> dict[int, str]:
        """Select the rule that most raised the odds of each changed role, directly or by lowering other roles."""
        mask = is_changed[contributions.candidate]
        candidates = contributions.candidate[mask]
        columns = contributions.role[mask]
        rows = np.arange(len(candidates))
        other_odds = np.exp(np.maximum(scores[candidates], 0))
        other_odds[rows, roles[candidates]] = 0
        shares = other_odds[rows, columns] / other_odds.sum(axis=1)
        effects = contributions.weight[mask] * np.where(columns == roles[candidates], 1, -shares)
        totals: Counter[tuple[int, int]] = Counter()
        for candidate, rule, effect in zip(
            candidates.tolist(), contributions.rule[mask].tolist(), effects.tolist(), strict=True
        ):
            totals[candidate, rule] += effect
        ranking = sorted((total, *key) for key, total in totals.items() if total > 0)
        return {candidate: str(self.program.rules[rule].location) for _, candidate, rule in ranking}


def read_corrections(loader: RuleLoader, files: Sequence[Path], texts: Mapping[Path, str] = {}) -> Corrections:
    """Return the corrections of `files` with the meta-rules of `loader.language`. `texts` replace their files.

    Raises `SourceError` if a rule is invalid.
    """
    find_files = loader.language.find_rule_files
    return Corrections(
        loader,
        loader.read_program("assign", find_files("assign.mln"), texts=texts),
        loader.read_corrections(files, texts),
        loader.read_program("role", find_files("meta.mln"), texts=texts),
    )


def _add_assignment_facts(facts: Facts, assigned: Ints, beliefs: Floats, gains: Floats) -> Facts:
    tables = {
        "assign": build_assignment_table(facts, "assign", assigned),
        "belief": build_valued_table(facts, beliefs, beliefs > MIN_MARGINAL),
        "gain": build_valued_table(facts, gains, gains != 0),
    }
    return replace(facts, tables=facts.tables | tables)
