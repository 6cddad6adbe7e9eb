"""Runs the stage sequence over the folds of a training corpus.

A model must learn from the kind of input that it will get. So the corpus is parsed, with noise, instead of read as
trees, and the predicates, frames and subcategorization tables that one fold sees come from the other folds.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from mln_srl.corpus.alignment import Alignment
from mln_srl.corpus.gold_document import GoldDocument, rename_legacy_frames
from mln_srl.corpus.gold_stages import copy_gold_frames
from mln_srl.document import Sentence
from mln_srl.errors import UserError
from mln_srl.facts.encoder_evidence import NOUN_TAGS
from mln_srl.facts.subcategorization import Subcategorization
from mln_srl.pipeline.stages import Analysis, FactStages, Stage, Stages, run_stages, start_analysis
from mln_srl.resources.language import Language
from mln_srl.rules.loader import LAYER_SCOPES, RuleLoader
from mln_srl.runtime.arrays import Ints
from mln_srl.runtime.parallel import count_cores, map_in_parallel
from mln_srl.runtime.progress import show_progress
from mln_srl.schemes.factory import bind_scheme, create_scheme
from mln_srl.schemes.protocol import RoleScheme
from mln_srl.syntax.encoder_parser import EncoderParser
from mln_srl.syntax.gold_parser import CORPUS_SYNTAX, build_gold_parse
from mln_srl.syntax.lemmas import VerbLexicon, collect_verb_lemmas
from mln_srl.syntax.parse import Parse
from mln_srl.syntax.protocol import Parser
from mln_srl.syntax.spacy_parser import SpacyParser
from mln_srl.training.config import TrainingConfig

FOLD_COUNT = 5
# Each worker holds a parser or a design matrix, so more would need too much memory.
MAX_WORKERS = 2
# A smaller corpus is parsed before a worker process has loaded its parser.
MIN_PARALLEL_CHARACTERS = 500_000


@dataclass(frozen=True)
class ParsedFold:
    """One parse of one fold of the corpus, analysed up to some stage."""

    index: int
    analysis: Analysis
    alignment: Alignment
    # Its shared tables are counted on the other folds.
    loader: RuleLoader
    scheme: RoleScheme
    # Whether the encoder was trained on its sentences, which makes it overconfident on them.
    is_seen: bool
    # The nouns of the sentences whose corpus annotates only verbs.
    unannotated_tokens: Ints

    def run_stages(self, first: Stage, last: Stage, decision_stages: Stages | None = None) -> "ParsedFold":
        """Return the fold after the stages from `first` to `last`, with `decision_stages` for those of a model."""
        stages = FactStages(self.loader, self.scheme).build_stages() | (decision_stages or {})
        return replace(self, analysis=run_stages(stages, self.analysis, first, last))

    def add_gold_frames(self) -> "ParsedFold":
        """Return the fold with the corpus's frames, and the evidence for roles under them."""
        gold_stages: Stages = {Stage.FRAMES: partial(copy_gold_frames, self.alignment)}
        return self.run_stages(Stage.FRAMES, Stage.ROLE_EVIDENCE, gold_stages)

    def build_gold_labels(self, layer: str, predicted_roles: Ints | None = None) -> Ints:
        """Return the gold column of each variable of `layer`, or -1 where the corpus gives none.

        `predicted_roles` is the `predicted` of `Alignment.build_role_labels`.
        """
        facts = self.analysis.facts
        if layer == "predicate":
            labels = self.alignment.build_predicate_labels()
        elif layer == "frame":
            labels = self.alignment.build_frame_labels(facts)
        else:
            labels = self.alignment.build_role_labels(facts, predicted_roles)
        return np.where(np.isin(facts.tables[LAYER_SCOPES[layer]].rows[:, 1], self.unannotated_tokens), -1, labels)


class TrainingDataset:
    """The annotated `sentences` of `language`, with the vocabulary, lexicon and scheme that they determine.

    Raises `UserError` if there are fewer sentences than folds.
    """

    def __init__(self, language: Language, sentences: Sequence[Sentence], config: TrainingConfig) -> None:
        if len(sentences) < FOLD_COUNT:
            raise UserError(f"Training needs at least {FOLD_COUNT} sentences, and the corpus has {len(sentences)}.")
        self.language = language
        self.config = config
        sentences = rename_legacy_frames(sentences, language.renamed)
        frames = [frame for sentence in sentences for frame in sentence.frames]
        roles = [argument.role for frame in frames for argument in frame.arguments]
        self.counts = {"sentences": len(sentences), "predicates": len(frames), "arguments": len(roles)}
        role_names = sorted(set(roles))
        frame_names = sorted({frame.name for frame in frames if frame.name})
        pairs = ((sentence.slice(frame.predicate), frame.lemma) for sentence in sentences for frame in sentence.frames)
        verbs = collect_verb_lemmas(pairs, language.infinitive_endings)
        if base := config.base:
            role_names = base.metadata.roles + role_names
            frame_names = base.metadata.frames + frame_names
            verbs = dict(sorted((base.verbs | verbs).items()))
        self.verbs = verbs
        self.loader = RuleLoader(language, role_names, frame_names)
        self._verb_lexicon = VerbLexicon(verbs, language)
        self.scheme = create_scheme(self.loader, self._verb_lexicon)
        self.has_given_predicates = "predicates" in config.given or self.scheme.has_partial_annotation
        self._parser: Parser | None = None
        if config.encoder:
            self._parser = EncoderParser(language, config.encoder)
        elif "syntax" not in config.given:
            self._parser = SpacyParser(language, self._verb_lexicon)
        self.parser_name = self._parser.name if self._parser else CORPUS_SYNTAX
        self._documents = list(map(GoldDocument, split_folds(sentences, self._is_seen)))
        self._noun_sources = {
            sentence.source for sentence in sentences if any(frame.pos == "NOUN" for frame in sentence.frames)
        }

    def parse_folds(self) -> list[ParsedFold]:
        """Return each parse of each fold after `Stage.TARGETS`."""
        stages = FactStages(self.loader, self.scheme).build_stages()
        folds = []
        with show_progress("Parsing", FOLD_COUNT) as advance:
            for index, parses in enumerate(self._parse_documents()):
                document = self._documents[index]
                is_seen = 2 * sum(map(self._is_seen, document.sentences)) > len(document.sentences)
                for parse in parses:
                    nouns = self._find_unannotated_nouns(parse, document)
                    analysis = run_stages(stages, start_analysis(parse, self.loader.symbols), last=Stage.TARGETS)
                    alignment = Alignment(parse, document.frames, analysis.facts, self.has_given_predicates)
                    folds.append(ParsedFold(index, analysis, alignment, self.loader, self.scheme, is_seen, nouns))
                advance()
        return folds

    def add_frame_evidence(self, folds: Sequence[ParsedFold]) -> tuple[list[ParsedFold], Subcategorization]:
        """Return `folds`, which have candidates, after `Stage.FRAME_EVIDENCE`, and their subcategorization counts."""
        first_parses = {fold.index: fold for fold in reversed(folds)}
        counts = [
            first_parses[index].alignment.count_subcategorization(first_parses[index].analysis.facts)
            for index in range(FOLD_COUNT)
        ]
        if self.config.base:
            counts.append(Subcategorization(self.config.base.subcategorization_counts))
        tables = [
            Subcategorization.merge(counts[:index] + counts[index + 1 :]).build_tables(self.loader.symbols)
            for index in range(FOLD_COUNT)
        ]
        total = Subcategorization.merge(counts)
        scheme = self.scheme.extend_inventory(total)
        loader = bind_scheme(self.loader, scheme)
        folds = [replace(fold, loader=loader.extend(tables[fold.index]), scheme=scheme) for fold in folds]
        # The senses depend on the counts, and those on the candidates, so here this stage runs after them.
        folds = [fold.run_stages(Stage.SENSES, Stage.SENSES) for fold in folds]
        return [fold.run_stages(Stage.FRAME_EVIDENCE, Stage.FRAME_EVIDENCE) for fold in folds], total

    def _is_seen(self, sentence: Sentence) -> bool:
        return self._parser is not None and self._parser.was_trained_on(sentence.text)

    def _find_unannotated_nouns(self, parse: Parse, document: GoldDocument) -> Ints:
        if not parse.scores or self.scheme.has_partial_annotation:
            return np.empty(0, int)
        lacks_nouns = np.array([sentence.source not in self._noun_sources for sentence in document.sentences])
        sentences = np.searchsorted(document.starts, parse.start, "right") - 1
        return np.flatnonzero(lacks_nouns[sentences] & np.isin(parse.pos, NOUN_TAGS))

    def _parse_documents(self) -> Iterator[list[Parse]]:
        if not self._parser:
            return ([build_gold_parse(document.sentences, self._verb_lexicon)] for document in self._documents)
        parser = self._parser
        # Noise imitates unseen text on the parser's own training corpus. A corpus to adapt to is unseen already.
        noise_levels = [0.0] if self.config.base else self.language.noise
        is_large = sum(len(document.text) for document in self._documents) >= MIN_PARALLEL_CHARACTERS
        return map_in_parallel(
            lambda item: parser.parse_with_noise(item[1], noise_levels, seed=item[0]),
            list(enumerate(document.split_paragraphs() for document in self._documents)),
            min(count_cores(), MAX_WORKERS) if is_large else 1,
        )


def split_folds(sentences: Sequence[Sentence], is_seen: Callable[[Sentence], bool]) -> list[Sequence[Sentence]]:
    """Return `sentences` in `FOLD_COUNT` folds, the last of which has none that `is_seen`, if that is possible.

    A fold is a run of sentences, so that a document seldom lies in two folds.
    """
    flags = list(map(is_seen, sentences))
    ordered = [sentences[index] for index in np.argsort(np.logical_not(flags), kind="stable").tolist()]
    bounds = np.linspace(0, len(ordered), FOLD_COUNT + 1).astype(int)
    if bounds[-2] < sum(flags) < len(ordered):
        bounds[:-1] = np.linspace(0, sum(flags), FOLD_COUNT).astype(int)
    return [ordered[start:end] for start, end in pairwise(bounds.tolist())]
