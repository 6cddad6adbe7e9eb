"""Analyses a corpus up to the first layer once, and then scores any number of rule sets on it."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mln_srl.corpus.alignment import Alignment
from mln_srl.corpus.gold_document import GoldDocument, rename_legacy_frames
from mln_srl.corpus.gold_stages import build_gold_stages
from mln_srl.corrections.stage import Corrections, Decisions
from mln_srl.document import Sentence
from mln_srl.evaluation import measures
from mln_srl.evaluation.cache import AnalysisCache
from mln_srl.evaluation.reanalysis import reanalyze
from mln_srl.evaluation.scoring import Candidates, Proposition, Scorer
from mln_srl.pipeline.labeller import Labeller
from mln_srl.pipeline.stages import Analysis, Stage, apply_corrections, run_stages, start_analysis
from mln_srl.runtime.arrays import Ints
from mln_srl.runtime.batching import iter_batches
from mln_srl.runtime.progress import show_progress
from mln_srl.spans.phrases import Phrases
from mln_srl.syntax.gold_parser import build_gold_parse
from mln_srl.syntax.parse import Parse

CORPUS_BATCH_CHARACTERS = 400_000


@dataclass(frozen=True)
class EvaluationResult:
    """The predictions of one rule set, matched with the corpus."""

    scorer: Scorer
    propositions: list[Proposition]
    # By batch.
    analyses: list[Analysis]
    corrections: Corrections

    @property
    def decisions(self) -> list[Decisions]:
        """The roles of each batch."""
        return [analysis.get_decisions() for analysis in self.analyses]

    def count_matches(self, measure: measures.Measure) -> Ints:
        """Return a row (correct, predicted, gold) under `measure` for each sentence."""
        return measures.count_by_sentence(measure, self.scorer.select_headline(self.propositions), self.scorer)

    @cached_property
    def by_head(self) -> Ints:
        """The counts of roles by head."""
        return self.count_matches(measures.count_heads)

    def count_firings(self) -> Counter[str]:
        """Return the number of variables that the rules at each "file:line" weighed on."""
        locations = [str(rule.location) for rule in self.corrections.program.rules]
        counts: Counter[str] = Counter()
        for analysis in self.analyses:
            contributions = analysis.get_decisions().contributions
            pairs = zip(contributions.rule.tolist(), contributions.candidate.tolist(), strict=True)
            counts.update(location for location, _ in {(locations[rule], candidate) for rule, candidate in pairs})
            for outcome in analysis.outcomes.values():
                firings = {(term.location, term.variable) for term in outcome.explain_scores()}
                counts.update(location for location, _ in firings)
        return counts


class CorrectedCorpus(NamedTuple):
    """The corpus after `Stage.FIRST_LAYER` under the corrections whose `target_key` is `key`."""

    key: list[object]
    analyses: list[Analysis]
    candidates: Candidates


class Evaluator:
    """Scores `labeller` on `sentences`.

    `given` names what is taken from the corpus: "syntax", "predicates", "frames", "spans". `targets_only` means that
    the corpus annotates only some predicates. Unless `use_cache`, the analysis is neither read from disk nor saved.
    """

    def __init__(
        self,
        labeller: Labeller,
        sentences: Sequence[Sentence],
        given: Collection[str] = (),
        targets_only: bool = False,
        use_cache: bool = True,
    ) -> None:
        self.labeller = labeller
        self.given = frozenset(given)
        self.gold = GoldDocument(rename_legacy_frames(sentences, labeller.language.renamed))
        is_partial = targets_only or labeller.scheme.has_partial_annotation
        self.scorer = Scorer(self.gold, is_partial, "predicates" in self.given)
        self._has_gold_events = any(frame.modality for frame in self.gold.frames)
        cache = AnalysisCache(labeller, self.gold, self.given) if use_cache else None
        # By batch, after `Stage.FIRST_LAYER` without any correction.
        self._base_analyses = cache.load_analyses() if cache else []
        if not self._base_analyses:
            parses = cache.load_parses() if cache else []
            self._base_analyses = list(self._analyze_corpus(parses or self._parse_corpus()))
            if cache:
                cache.save_analyses(self._base_analyses)
        self._phrases: list[Phrases | None] = [None] * len(self._base_analyses)
        self._latest_corpus: CorrectedCorpus | None = None

    @cached_property
    def alignments(self) -> list[Alignment]:
        """The alignment of each batch."""
        return list(map(self._align_corpus, self._base_analyses))

    @property
    def analyses(self) -> list[Analysis]:
        """Each batch after `Stage.FIRST_LAYER` of `self.labeller`."""
        return self._own_corpus.analyses

    @property
    def candidates(self) -> Candidates:
        """The candidates of each predicate in `analyses`, by character offset."""
        return self._own_corpus.candidates

    def analyze_parse(self, parse: Parse, labeller: Labeller) -> Analysis:
        """Return a batch's `parse` after `Stage.FIRST_LAYER` of `labeller`, with gold stages for what is given."""
        analysis = start_analysis(labeller.add_scores(parse), labeller.loader.symbols)
        analysis = run_stages(labeller.build_stages(), analysis, last=Stage.TOKENS)
        stages = build_gold_stages(labeller, self._align_corpus(analysis), self.given)
        return run_stages(stages, analysis, Stage.TARGETS, Stage.FIRST_LAYER)

    def evaluate(
        self,
        labeller: Labeller | None = None,
        corrections: Corrections | None = None,
        attribute_rules: bool = True,
        run_events: bool = False,
    ) -> EvaluationResult:
        """Return the result of a rule set, repeating only the stages and sentences that its rules can change.

        `labeller`, from `Labeller.replace_texts`, replaces the rules and grammar, and `corrections` only the rules.
        `attribute_rules` is that of `Corrections.apply_rules`. The event rules run if `run_events`, or if the corpus
        gives any modality.
        """
        labeller = labeller or self.labeller
        if corrections:
            labeller = labeller.replace_corrections(corrections)
        corpus = self._own_corpus
        if corpus.key != labeller.corrections.target_key:
            latest = self._latest_corpus
            is_current = latest and latest.key == labeller.corrections.target_key
            self._latest_corpus = corpus = latest if latest and is_current else self.correct_corpus(labeller)
        analyses = [apply_corrections(labeller.corrections, batch, attribute_rules) for batch in corpus.analyses]
        return self._score_analyses(analyses, labeller, corpus.candidates, run_events)

    def score_decisions(self, decisions: list[Decisions]) -> EvaluationResult:
        """Return the result of each batch's `decisions`, which are about the candidates of `analyses`."""
        analyses = [replace(batch, decisions=roles) for batch, roles in zip(self.analyses, decisions, strict=True)]
        return self._score_analyses(analyses, self.labeller, self.candidates, False)

    def correct_corpus(self, labeller: Labeller) -> CorrectedCorpus:
        """Return the corpus after `Stage.FIRST_LAYER` under the predicate, candidate and frame rules of `labeller`."""
        analyses = [
            reanalyze(base, build_gold_stages(labeller, alignment, self.given), labeller.corrections, self.given)
            for base, alignment in zip(self._base_analyses, self.alignments, strict=True)
        ]
        candidates = defaultdict(list)
        for analysis in analyses:
            rows = analysis.facts.tables["dep"].rows
            flags = (rows[:, 3] != analysis.facts.symbols.encode_name("function", "FAR")).tolist()
            for (predicate, head), is_dependent in zip(analysis.parse.start[rows[:, 1:3]].tolist(), flags, strict=True):
                candidates[predicate].append((head, is_dependent))
        return CorrectedCorpus(labeller.corrections.target_key, analyses, dict(candidates))

    def find_sentences(self, batch: int, candidates: Ints) -> Ints:
        """Return the index of the corpus sentence of each of `candidates`, which are indexes in `batch`."""
        analysis = self.analyses[batch]
        starts = analysis.parse.start[analysis.facts.tables["candidate"].rows[candidates, 1]]
        return np.asarray(np.searchsorted(self.gold.starts[1:], starts, "right"))

    @cached_property
    def _own_corpus(self) -> CorrectedCorpus:
        return self.correct_corpus(self.labeller)

    def _score_analyses(
        self, analyses: Sequence[Analysis], labeller: Labeller, candidates: Candidates, run_events: bool
    ) -> EvaluationResult:
        last = Stage.EVENTS if run_events or self._has_gold_events else Stage.SPANS
        results = []
        for index, (analysis, alignment) in enumerate(zip(analyses, self.alignments, strict=True)):
            stages = build_gold_stages(labeller, alignment, self.given)
            results.append(run_stages(stages, replace(analysis, phrases=self._phrases[index]), Stage.PHRASES, last))
            # Phrases memoize their spans.
            self._phrases[index] = results[-1].phrases
        frames = [frame for analysis in results for frame in analysis.frames.values()]
        return EvaluationResult(
            self.scorer, self.scorer.match_frames(frames, candidates), results, labeller.corrections
        )

    def _align_corpus(self, analysis: Analysis) -> Alignment:
        return Alignment(analysis.parse, self.gold.frames, analysis.facts, "predicates" in self.given)

    def _parse_corpus(self) -> Iterator[Parse]:
        if "syntax" in self.given:
            batches = iter_batches(self.gold.sentences, CORPUS_BATCH_CHARACTERS)
            return (build_gold_parse(batch, self.labeller.verb_lexicon) for batch in batches)
        return map(self.labeller.parser.parse, iter_batches(self.gold.split_paragraphs(), CORPUS_BATCH_CHARACTERS))

    def _analyze_corpus(self, parses: Iterable[Parse]) -> Iterator[Analysis]:
        corrections = self.labeller.corrections
        uncorrected = self.labeller.replace_corrections(
            corrections.replace_program(replace(corrections.program, rules=[]))
        )
        with show_progress("Labelling", len(self.gold.text)) as advance:
            offset = 0
            for parse in parses:
                yield self.analyze_parse(parse, uncorrected)
                advance(int(parse.end[-1]) - offset)
                offset = int(parse.end[-1])
            advance(len(self.gold.text) - offset)
