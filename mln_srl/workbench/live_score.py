"""Compares rule sets on the named corpora and on the accepted sentences together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mln_srl.authoring.impact import Change, find_changes
from mln_srl.document import Sentence
from mln_srl.evaluation.evaluator import EvaluationResult, Evaluator
from mln_srl.evaluation.incremental import IncrementalEvaluator
from mln_srl.evaluation.measures import Counts, count_heads, count_total, sum_counts
from mln_srl.evaluation.records import MEASURE_TITLES, Figures, build_figures
from mln_srl.evaluation.report import COMMON_MEASURES, EVENT_MEASURES
from mln_srl.pipeline.labeller import Labeller

# Accepting a sentence analyses only its chunk again.
CHUNK_SIZE = 50
# The baseline, the current rules and the two latest edits.
MAX_CACHED_RESULTS = 4


@dataclass(frozen=True)
class ChangeList:
    """`count` changes in `sentence_count` sentences. `sentences` has the changes of the first ones."""

    count: int
    sentence_count: int
    sentences: list[list[Change]]


@dataclass(frozen=True)
class ScoreComparison:
    """The figures of two rule sets, by the title of the measure, and the decisions that differ."""

    sentence_count: int
    before: dict[str, Figures]
    after: dict[str, Figures]
    fixed: ChangeList
    broken: ChangeList


class _ChunkResult(NamedTuple):
    result: EvaluationResult
    counts: dict[str, Counts]


class _Chunk:
    def __init__(self, evaluator: Evaluator, sentences: Sequence[Sentence] = ()) -> None:
        self.evaluator = evaluator
        self.sentences = sentences
        self._incremental: IncrementalEvaluator | None = None
        self.evaluate_cached = lru_cache(MAX_CACHED_RESULTS)(self.evaluate)

    def evaluate(self, labeller: Labeller) -> _ChunkResult:
        # The first labeller is a baseline, from which the user's rules differ little.
        self._incremental = self._incremental or IncrementalEvaluator(self.evaluator, labeller)
        result = self._incremental.evaluate(labeller)
        return _ChunkResult(result, _count_measures(result))


class LiveScore:
    """Scores edited versions of `labeller` on the corpus of `evaluator`, if any, and on the accepted sentences."""

    def __init__(self, labeller: Labeller, evaluator: Evaluator | None) -> None:
        self._labeller = labeller
        self._corpus_chunks = [_Chunk(evaluator)] if evaluator else []
        self._accepted_chunks: list[_Chunk] = []

    @property
    def sentence_count(self) -> int:
        """The number of sentences that are scored."""
        return sum(len(chunk.evaluator.gold.sentences) for chunk in self._corpus_chunks + self._accepted_chunks)

    def set_accepted(self, sentences: Sequence[Sentence]) -> None:
        """Make `sentences` the accepted sentences."""
        chunks = []
        for start in range(0, len(sentences), CHUNK_SIZE):
            part = sentences[start : start + CHUNK_SIZE]
            unchanged = next((chunk for chunk in self._accepted_chunks if chunk.sentences == part), None)
            chunks.append(unchanged or _Chunk(Evaluator(self._labeller, part, use_cache=False), part))
        self._accepted_chunks = chunks

    def compare_labellers(self, before: Labeller, after: Labeller, limit: int, is_trial: bool) -> ScoreComparison:
        """Return how `after` differs from `before`, with the changes of up to `limit` sentences of each kind.

        If `is_trial`, the result of `after` is not cached.
        """
        before_results, after_results = [], []
        fixed: defaultdict[tuple[int, int], list[Change]] = defaultdict(list)
        broken: defaultdict[tuple[int, int], list[Change]] = defaultdict(list)
        # The user's own sentences are listed first.
        for index, chunk in enumerate(self._accepted_chunks + self._corpus_chunks):
            before_results.append(chunk.evaluate_cached(before))
            after_results.append(chunk.evaluate(after) if is_trial else chunk.evaluate_cached(after))
            chunk_changes = find_changes(chunk.evaluator, before_results[-1].result, after_results[-1].result)
            for groups, changes in zip((fixed, broken), chunk_changes, strict=True):
                for change in changes:
                    groups[index, change.sentence].append(change)
        return ScoreComparison(
            self.sentence_count,
            _sum_figures(before_results),
            _sum_figures(after_results),
            _build_change_list(list(fixed.values()), limit),
            _build_change_list(list(broken.values()), limit),
        )


def _build_change_list(sentences: list[list[Change]], limit: int) -> ChangeList:
    return ChangeList(sum(map(len, sentences)), len(sentences), sentences[:limit])


def _count_measures(result: EvaluationResult) -> dict[str, Counts]:
    """Return the total counts of each measure that the corpus can score, by its title."""
    scorer = result.scorer
    selected = {
        MEASURE_TITLES[name]: measure
        for name, measure in COMMON_MEASURES.items()
        if name != "span" or not scorer.gold.heads_only
    }
    if any(frame.modality for frame in scorer.gold.frames):
        selected |= EVENT_MEASURES
    headline = scorer.select_headline(result.propositions)
    counts = {title: count_total(measure, headline, scorer) for title, measure in selected.items()}
    nouns = [proposition for proposition in result.propositions if proposition.is_nominal]
    return counts | {"roles of nouns": count_total(count_heads, nouns, scorer)}


def _sum_figures(results: Sequence[_ChunkResult]) -> dict[str, Figures]:
    rows = defaultdict(list)
    for result in results:
        for title, counts in result.counts.items():
            rows[title].append(counts)
    totals = {title: sum_counts(np.array(counts)) for title, counts in rows.items()}
    return {title: build_figures(row) for title, row in totals.items() if row.gold or title == MEASURE_TITLES["head"]}
