"""Mines corrections from the errors on a corpus, and keeps those that also help on held-out sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mln_srl.authoring.impact import find_changes
from mln_srl.evaluation.evaluator import EvaluationResult, Evaluator
from mln_srl.evaluation.measures import sum_counts
from mln_srl.formats.table import sanitize_for_terminal
from mln_srl.logic.grounding.facts import Facts
from mln_srl.logic.grounding.store import find_unique_rows
from mln_srl.logic.language.formulas import format_constant
from mln_srl.resources.language import NONE
from mln_srl.rules.layer import get_options
from mln_srl.runtime.arrays import Bools, Floats, Ints
from mln_srl.runtime.progress import show_progress


class Feature(NamedTuple):
    """A fact that a rule may test, and its variables: the predicate `p`, the head `a`, or both."""

    fact: str
    variables: str


FEATURES = [
    Feature("dep", "p, a"),
    Feature("learned", "p, a"),
    Feature("lemma", "p"),
    Feature("frame", "p"),
    Feature("voice", "p"),
    Feature("marker", "a"),
    Feature("lemma", "a"),
    Feature("noun_class", "a"),
    Feature("pos", "a"),
    Feature("category", "p, a"),
    Feature("side", "p, a"),
]
MAX_CONDITIONS = 3
WEIGHTS = (1.0, 2.0, 4.0)
MIN_FIXES = 3
# This share of the candidates that a rule matches must have its role.
MIN_RULE_PRECISION = 0.5
# Every third block of this many sentences is held out.
BLOCK_SIZE = 10
# What a predicted role costs in F1, relative to the gain from a correct one.
FALSE_POSITIVE_COST = 0.45
CONDITION_PENALTY = 0.1
MAX_PATTERNS = 300


@dataclass(frozen=True)
class CandidateTable:
    """A row for each candidate of a corpus. A role is a column of `beliefs`, and `role_codes` has its code."""

    feature_values: Ints
    role_codes: Ints
    beliefs: Floats
    # The belief that a role must exceed under the meta-rules.
    abstention_weights: Floats
    gold_labels: Ints
    is_held_out: Bools

    def compute_utilities(self, rows: Ints, beliefs: Floats) -> Floats:
        """Return the contribution to F1 of each of `rows`, if it had `beliefs`."""
        best = beliefs.argmax(axis=1)
        has_role = (best > 0) & (beliefs.max(axis=1) > self.abstention_weights[rows])
        utilities = np.where(best == self.gold_labels[rows], 1 - FALSE_POSITIVE_COST, -FALSE_POSITIVE_COST)
        return np.where(has_role, utilities, 0.0)

    def compute_beliefs(self, rows: Ints, role: int, weight: float) -> Floats:
        """Return the beliefs of `rows` after adding `weight` to the role with the code `role`."""
        odds = self.beliefs[rows] * np.where(self.role_codes[rows] == role, np.exp(weight), 1)
        beliefs: Floats = odds / odds.sum(axis=1, keepdims=True)
        return beliefs

    def compute_gains(self, rows: Ints, role: int, weight: float) -> Floats:
        """Return the change in the utility of each of `rows` from adding `weight` to `role`."""
        utilities = self.compute_utilities(rows, self.compute_beliefs(rows, role, weight))
        return utilities - self.compute_utilities(rows, self.beliefs[rows])


@dataclass(frozen=True)
class Pattern:
    """A rule that adds `weight` to `role` where the `features`, indexes into `FEATURES`, have `values`."""

    features: tuple[int, ...]
    values: tuple[int, ...]
    role: int
    weight: float

    def find_rows(self, table: CandidateTable) -> Ints:
        """Return the rows of `table` that the pattern matches."""
        return np.flatnonzero((table.feature_values[:, self.features] == self.values).all(axis=1))


def suggest_rules(evaluator: Evaluator, max_count: int) -> Iterator[str]:
    """Yield up to `max_count` rules for the corpus of `evaluator`, the best first, each as lines of a rule file.

    Each is verified with the engine, on top of those before it.
    """
    labeller = evaluator.labeller
    result = evaluator.evaluate(attribute_rules=False)
    table = _build_candidate_table(evaluator, result)
    is_held_out = _is_held_out(np.arange(len(evaluator.gold.sentences)))
    path = Path("suggestions")
    rules: list[str] = []
    for _, pattern in sorted(_mine_patterns(table), key=lambda pair: -pair[0])[:MAX_PATTERNS]:
        if len(rules) >= max_count:
            return
        rows = pattern.find_rows(table)
        gains = table.compute_gains(rows, pattern.role, pattern.weight)
        mined_gains = gains[~table.is_held_out[rows]]
        if gains[table.is_held_out[rows]].sum() <= 0 or mined_gains.sum() <= np.sqrt((mined_gains**2).sum()):
            continue
        rule = _format_pattern(pattern, evaluator)
        program = labeller.loader.read_program("assign", [path], texts={path: "\n".join([*rules, rule])})
        program.rules[:0] = labeller.corrections.program.rules
        trial = evaluator.evaluate(corrections=labeller.corrections.replace_program(program), attribute_rules=False)
        if all(_compute_f1(trial, mask) > _compute_f1(result, mask) for mask in (is_held_out, ~is_held_out)):
            comments = _format_comments(evaluator, result, trial, labeller.loader.roles[pattern.role])
            yield "\n".join([*comments, rule, ""])
            rules.append(rule)
            table.beliefs[rows] = table.compute_beliefs(rows, pattern.role, pattern.weight)
            result = trial


def format_example(text: str, start: int, end: int, role: str) -> str:
    """Return the comment by which `mlnsrl rules test` checks that `text` has `role` from `start` to `end`."""
    text = text.replace("[", "(").replace("]", ")")
    marked = f"{text[:start]}[{text[start:end]}]{text[end:]}"
    return f"// example: {sanitize_for_terminal(marked)} => {role}"


def _is_held_out(sentences: Ints) -> Bools:
    mask: Bools = sentences // BLOCK_SIZE % 3 == 2
    return mask


def _compute_f1(result: EvaluationResult, mask: Bools) -> float:
    return sum_counts(result.by_head[mask]).scores["F1"]


def _get_feature_values(facts: Facts, feature: Feature) -> Ints:
    rows = facts.tables[feature.fact].rows
    if feature.variables == "p, a":
        return rows[:, -1]
    tokens = facts.tables["candidate"].rows[:, 1 if feature.variables == "p" else 2]
    values: Ints = rows[np.searchsorted(rows[:, 1], tokens), -1]
    return values


def _build_candidate_table(evaluator: Evaluator, result: EvaluationResult) -> CandidateTable:
    width = max(decisions.beliefs.shape[1] for decisions in result.decisions)
    # The corpus says nothing about the candidates of a predicate that is not scored.
    headline = evaluator.scorer.select_headline(result.propositions)
    scored_offsets = [proposition.predicted.predicate.start for proposition in headline if proposition.predicted]
    batches = []
    for batch, (decisions, alignment) in enumerate(zip(result.decisions, evaluator.alignments, strict=True)):
        facts = decisions.facts
        predicates = facts.tables["candidate"].rows[:, 1]
        padding = (0, 0), (0, width - decisions.beliefs.shape[1])
        columns = (
            np.column_stack([_get_feature_values(facts, feature) for feature in FEATURES]),
            np.pad(get_options(facts, "role"), padding, constant_values=-1),
            np.pad(decisions.beliefs, padding),
            evaluator.labeller.corrections.compute_abstention_weights(decisions),
            alignment.build_role_labels(facts),
            _is_held_out(evaluator.find_sentences(batch, np.arange(len(predicates)))),
        )
        mask = np.isin(alignment.parse.start[predicates], scored_offsets)
        batches.append([column[mask] for column in columns])
    return CandidateTable(*map(np.concatenate, zip(*batches, strict=True)))


def _mine_patterns(table: CandidateTable) -> Iterator[tuple[float, Pattern]]:
    """Yield each pattern that several errors share, with its expected gain on the sentences that are not held out."""
    rows = np.flatnonzero(~table.is_held_out)
    gold_labels = table.gold_labels[rows]
    gold_codes = np.where(gold_labels >= 0, table.role_codes[rows, gold_labels], 0)
    utilities = table.compute_utilities(rows, table.beliefs[rows])
    is_error = (utilities < 0) | ((utilities == 0) & (gold_codes > 0))
    # By role and weight: the indexes into `rows` of the candidates that would change, and their gains.
    effects = {}
    for role in np.unique(gold_codes[is_error]).tolist():
        indexes = np.flatnonzero((table.role_codes[rows] == role).any(axis=1))
        for weight in WEIGHTS:
            gains = table.compute_gains(rows[indexes], role, weight)
            effects[role, weight] = indexes[gains != 0], gains[gains != 0]
    indexes_by_role = {role: np.flatnonzero(gold_codes == role) for role, _ in effects}
    subsets = [subset for size in range(1, MAX_CONDITIONS + 1) for subset in combinations(range(len(FEATURES)), size)]
    with show_progress("Mining", len(subsets)) as advance:
        for features in subsets:
            values, groups = find_unique_rows(np.ascontiguousarray(table.feature_values[rows][:, features]))
            sizes = np.bincount(groups)
            for (role, weight), (changed, gains) in effects.items():
                gold_counts = np.bincount(groups[indexes_by_role[role]], minlength=len(values))
                # One standard deviation is subtracted, so that a few chance fixes do not qualify.
                deviations = np.sqrt(np.bincount(groups[changed], gains**2, len(values)))
                lower_bounds = np.bincount(groups[changed], gains, len(values)) - deviations
                fix_counts = np.bincount(groups[changed[gains > 0]], minlength=len(values))
                mask = (fix_counts >= MIN_FIXES) & (gold_counts >= MIN_RULE_PRECISION * sizes) & (lower_bounds > 0)
                for group in np.flatnonzero(mask).tolist():
                    expected_gain = float(lower_bounds[group]) - CONDITION_PENALTY * len(features)
                    yield expected_gain, Pattern(features, tuple(values[group].tolist()), role, weight)
            advance()


def _format_pattern(pattern: Pattern, evaluator: Evaluator) -> str:
    loader = evaluator.labeller.loader
    features = [FEATURES[index] for index in pattern.features]
    literals = [] if any(feature.variables == "p, a" for feature in features) else ["candidate(p, a)"]
    for (fact, variables), value in zip(features, pattern.values, strict=True):
        constant = loader.symbols.get_names(loader.vocabulary.declarations[fact].types[-1])[value]
        literals.append(f"{fact}({variables}, {format_constant(constant)})")
    role = format_constant(loader.roles[pattern.role])
    return f"{pattern.weight:g} {' ^ '.join(literals)} => assign(p, a, {role})"


def _format_comments(
    evaluator: Evaluator, before: EvaluationResult, after: EvaluationResult, role: str
) -> Iterator[str]:
    fixed, broken = find_changes(evaluator, before, after)
    yield f"// Fixes {len(fixed)} and breaks {len(broken)}."
    examples = [change for change in fixed if (change.predicted.role if change.predicted else NONE) == role]
    shortest = min(examples, key=lambda change: len(change.text), default=None)
    if shortest and (phrase := shortest.predicted or shortest.before):
        yield format_example(shortest.text, phrase.start, phrase.end, role)
