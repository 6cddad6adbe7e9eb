"""Evaluates edited rules by repeating only the sentences in which they can differ from an evaluated rule set."""

from collections import Counter
from dataclasses import replace

import numpy as np

from mln_srl.corpus.gold_stages import build_gold_stages
from mln_srl.document import Frame
from mln_srl.evaluation.evaluator import EvaluationResult, Evaluator
from mln_srl.first_layer.protocol import FirstLayerOutput
from mln_srl.logic.grounding.facts import OPTIONS, Table
from mln_srl.logic.language.program import Program, Rule
from mln_srl.pipeline.labeller import Labeller
from mln_srl.pipeline.stages import Analysis, Stage, apply_corrections, run_stages
from mln_srl.rules.layer import Layer
from mln_srl.rules.loader import select_rules
from mln_srl.runtime.arrays import Ints

# The facts that the predicate, candidate and frame rules decide. The first layer's output follows from them.
TARGET_FACTS = ("frame", "candidate", "frame_confidence")
# Above this share of changed sentences, selecting their facts costs more than it saves.
MAX_SUBSET_SHARE = 0.6


class IncrementalEvaluator:
    """Evaluates `reference` on the corpus of `evaluator` once, and other labellers by their differences from it."""

    def __init__(self, evaluator: Evaluator, reference: Labeller) -> None:
        self._evaluator = evaluator
        self._reference = reference
        self._corpus = evaluator.correct_corpus(reference)
        self._result = evaluator.evaluate(reference, attribute_rules=False)

    def evaluate(self, labeller: Labeller) -> EvaluationResult:
        """Return the propositions of `Evaluator.evaluate` for `labeller`, in a result that may have no `analyses`."""
        if labeller is self._reference:
            return self._result
        evaluator = self._evaluator
        if not self._differs_only_in_corrections(labeller):
            return evaluator.evaluate(labeller, attribute_rules=False)
        corrections = labeller.corrections
        corpus = self._corpus if corrections.target_key == self._corpus.key else evaluator.correct_corpus(labeller)
        edited_rules = _find_edited_role_rules(self._reference.corrections.program, corrections.program)
        layer = Layer("assign", replace(corrections.program, rules=edited_rules), labeller.loader)
        frames: list[Frame] = []
        for old, new, alignment in zip(self._result.analyses, corpus.analyses, evaluator.alignments, strict=True):
            sentences = _find_changed_targets(old, new)
            if edited_rules:
                sentences = np.union1d(sentences, _find_grounded_sentences(layer, old))
            if len(sentences) > MAX_SUBSET_SHARE * new.facts.worlds:
                sentences = np.arange(new.facts.worlds)
            is_changed = np.isin(old.parse.sentence, sentences).tolist()
            by_token = {token: frame for token, frame in old.frames.items() if not is_changed[token]}
            if len(sentences):
                subset = replace(_select_sentences(new, sentences), phrases=old.phrases)
                stages = build_gold_stages(labeller, alignment, evaluator.given)
                corrected = apply_corrections(corrections, subset, attribute_rules=False)
                by_token |= run_stages(stages, corrected, Stage.SPANS, Stage.SPANS).frames
            frames += (by_token[token] for token in sorted(by_token))
        propositions = evaluator.scorer.match_frames(frames, corpus.candidates)
        return EvaluationResult(evaluator.scorer, propositions, [], corrections)

    def _differs_only_in_corrections(self, labeller: Labeller) -> bool:
        reference = self._reference
        # The event rules run only on such a corpus, and are not traced here.
        has_events = any(frame.modality for frame in self._evaluator.gold.frames)
        meta_rules, reference_meta_rules = (
            list(map(_get_rule_key, item.corrections.meta_program.rules)) for item in (labeller, reference)
        )
        return (
            not has_events and meta_rules == reference_meta_rules and labeller.grammar.rules == reference.grammar.rules
        )


def _get_rule_key(rule: Rule) -> tuple[float, str]:
    return rule.weight, rule.text


def _find_edited_role_rules(old: Program, new: Program) -> list[Rule]:
    """Return the role rules that only one of the programs has, or that they have a different number of times."""
    old_rules, new_rules = (select_rules(program, "assign").rules for program in (old, new))
    balance = Counter(map(_get_rule_key, new_rules))
    balance.subtract(map(_get_rule_key, old_rules))
    return [rule for rule in old_rules + new_rules if balance[_get_rule_key(rule)]]


def _find_grounded_sentences(layer: Layer, analysis: Analysis) -> Ints:
    facts = analysis.get_decisions().facts
    # Facts of the hidden predicate would be evidence.
    facts = replace(facts, tables={name: table for name, table in facts.tables.items() if name != "assign"})
    candidates = layer.tracing_grounder.ground(facts).network.variable
    sentences: Ints = facts.tables["candidate"].rows[candidates, 0]
    return sentences


def _find_changed_targets(old: Analysis, new: Analysis) -> Ints:
    sentences: list[int] = []
    for name in TARGET_FACTS:
        old_table, new_table = old.facts.tables.get(name), new.facts.tables.get(name)
        if old_table is not new_table:
            sentences += [int(row[0]) for row in _collect_rows(old_table) ^ _collect_rows(new_table)]
    return np.array(sentences, int)


def _collect_rows(table: Table | None) -> set[tuple[float, ...]]:
    if table is None:
        return set()
    rows = table.rows if table.values is None else np.column_stack([table.rows, table.values])
    return set(map(tuple, rows.tolist()))


def _select_sentences(analysis: Analysis, sentences: Ints) -> Analysis:
    """Return `analysis` with the facts and scores of only `sentences`. Tokens and sentences keep their numbers."""
    if len(sentences) == analysis.facts.worlds:
        return analysis
    is_selected = np.zeros(analysis.facts.worlds, bool)
    is_selected[sentences] = True
    tables = analysis.facts.tables
    selected_tables = {}
    for name, table in tables.items():
        # A table of options has a row for each row of its scope.
        mask = is_selected[tables[name.removeprefix(OPTIONS)].rows[:, 0]]
        selected_tables[name] = Table(table.rows[mask], None if table.values is None else table.values[mask])
    output = analysis.get_first_layer_output()
    mask = is_selected[tables["candidate"].rows[:, 0]]
    selected_output = FirstLayerOutput(output.learned[mask], output.scores[mask])
    return replace(analysis.add_facts(selected_tables), first_layer_output=selected_output)
