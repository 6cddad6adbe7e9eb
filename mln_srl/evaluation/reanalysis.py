"""Applies the predicate, candidate and frame rules to a cached analysis, and repeats only the sentences they change."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mln_srl.corrections.decision import Outcome
from mln_srl.corrections.stage import Corrections
from mln_srl.corrections.targets import correct_candidates
from mln_srl.first_layer.calibration import IMPOSSIBLE_LOG_PROBABILITY
from mln_srl.first_layer.protocol import MAX_SCORE, FirstLayerOutput
from mln_srl.logic.grounding.facts import OPTIONS, Table
from mln_srl.pipeline.stages import Analysis, Stage, Stages, find_forced_predicates, run_stages
from mln_srl.runtime.arrays import Ints


def reanalyze(base: Analysis, stages: Stages, corrections: Corrections, given: Collection[str]) -> Analysis:
    """Return what `stages`, which apply `corrections`, give after `Stage.FIRST_LAYER`.

    `base` is that analysis without corrections. `given` names the stages that copy gold annotation.
    """
    sentence_of = base.parse.sentence
    analysis = base
    changed = [np.empty(0, int)]
    outcomes: dict[str, Outcome] = {}
    if "predicate" in corrections.layers:
        analysis = stages[Stage.PREDICATES](base)
        changed.append(sentence_of[np.setxor1d(base.predicates, analysis.predicates)])
        if "frame_confidence" in base.facts.tables:
            # Without the rule, such a predicate may have lost a doubtful frame.
            changed.append(sentence_of[find_forced_predicates(analysis)])
        outcomes |= analysis.outcomes
    # In a sentence that no earlier rule changed, these rules have the same input as in a complete run.
    if "candidate" in corrections.layers and "spans" not in given:
        edits = correct_candidates(corrections.layers["candidate"], base.parse, base.facts)
        changed.append(edits.rows[:, 0])
        outcomes["candidate"] = edits.outcome
    if "frame" in corrections.layers:
        framed = stages[Stage.FRAMES](base)
        frames = framed.facts.tables["frame"].rows
        changed.append(frames[frames[:, 2] != base.facts.tables["frame"].rows[:, 2], 0])
        outcomes |= framed.outcomes
        if confidences := framed.facts.tables.get("frame_confidence"):
            analysis = analysis.add_facts({"frame_confidence": confidences})
    sentences = np.unique(np.concatenate(changed))
    if len(sentences):
        predicates = analysis.predicates[np.isin(sentence_of[analysis.predicates], sentences)]
        partial = run_stages(stages, replace(analysis, predicates=predicates), Stage.CANDIDATES, Stage.FIRST_LAYER)
        analysis = _replace_sentences(analysis, partial, sentences)
    return replace(analysis, outcomes=outcomes)


def _replace_sentences(analysis: Analysis, partial: Analysis, sentences: Ints) -> Analysis:
    """Return `analysis` with the results for `sentences` taken from `partial`, which has no others."""
    old_tables = analysis.facts.tables
    new_tables = partial.facts.tables

    def select_rows(name: str) -> Ints:
        """Return the rows to keep of the old and the new table `name`, numbered through both."""
        old_sentences = old_tables[name].rows[:, 0]
        row_sentences = np.concatenate([old_sentences, new_tables[name].rows[:, 0]])
        is_kept = np.ones(len(row_sentences), bool)
        is_kept[: len(old_sentences)] = ~np.isin(old_sentences, sentences)
        kept = np.flatnonzero(is_kept)
        return kept[np.argsort(row_sentences[kept], kind="stable")]

    tables = {}
    for name, new in new_tables.items():
        if new is not (old := old_tables[name]):
            rows = select_rows(name.removeprefix(OPTIONS))
            values = None if old.values is None or new.values is None else np.append(old.values, new.values)[rows]
            tables[name] = Table(_stack_rows([old.rows, new.rows], -1)[rows], values)
    outputs = [analysis.get_first_layer_output(), partial.get_first_layer_output()]
    rows = select_rows("candidate")
    learned = np.concatenate([output.learned for output in outputs])[rows]
    scores = _stack_rows([output.scores for output in outputs], MAX_SCORE + IMPOSSIBLE_LOG_PROBABILITY)[rows]
    return replace(analysis.add_facts(tables), first_layer_output=FirstLayerOutput(learned, scores))


def _stack_rows(arrays: Sequence[NDArray[Any]], padding: float) -> NDArray[Any]:
    """Rows of options, and of their scores, are only as wide as their own predicates need."""
    width = max(array.shape[1] for array in arrays)
    return np.vstack(
        [np.pad(array, [(0, 0), (0, width - array.shape[1])], constant_values=padding) for array in arrays]
    )
