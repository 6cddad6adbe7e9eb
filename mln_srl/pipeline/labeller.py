"""Loads the resources that a configuration names, and runs the stage sequence with them."""

import copy
import multiprocessing
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np

from mln_srl.corrections.stage import Corrections, read_corrections
from mln_srl.corrections.targets import CandidateEditor, correct_candidates, correct_frames, correct_predicates
from mln_srl.document import Sentence
from mln_srl.encoder.scores import compute_log_softmax
from mln_srl.errors import UserError
from mln_srl.events.annotation import annotate_frames
from mln_srl.events.columns import ColumnMapper
from mln_srl.events.facts import EventFactBuilder
from mln_srl.events.stage import find_event_files, read_event_rules
from mln_srl.facts.subcategorization import Subcategorization
from mln_srl.first_layer.calibration import find_confidence_threshold, find_noun_threshold
from mln_srl.first_layer.factory import create_first_layer
from mln_srl.first_layer.protocol import FirstLayer
from mln_srl.first_layer.templates import TemplateFirstLayer
from mln_srl.formats.paragraphs import Paragraph
from mln_srl.logic.grounding.facts import Symbols
from mln_srl.logic.language.program import Rule
from mln_srl.pipeline.config import LabellerConfig
from mln_srl.pipeline.stages import (
    Analysis,
    FactStages,
    Stage,
    Stages,
    add_frame_confidence,
    apply_corrections,
    assign_frames,
    assign_role_scores,
    find_forced_predicates,
    predict_predicates,
    remove_doubtful_frames,
    run_stages,
    start_analysis,
)
from mln_srl.resources.language import load_language
from mln_srl.resources.model import (
    find_preset_directories,
    get_default_model_directory,
    load_model,
    select_model_scheme,
)
from mln_srl.rules.layer import Layer, get_options, load_learned_layer
from mln_srl.rules.loader import RuleLoader
from mln_srl.rules.unused_edits import find_unused_edits
from mln_srl.rules.word_entries import add_word_entries
from mln_srl.runtime.arrays import Floats
from mln_srl.runtime.batching import BATCH_CHARACTERS, iter_batches
from mln_srl.runtime.progress import print_message
from mln_srl.schemes.factory import bind_scheme, create_scheme
from mln_srl.spans.frames import add_glosses, build_frames
from mln_srl.spans.grammar import read_grammar
from mln_srl.spans.phrases import Grammar, Phrases
from mln_srl.syntax.encoder_parser import EncoderParser
from mln_srl.syntax.factory import create_parser, find_encoder_directory
from mln_srl.syntax.gold_parser import CORPUS_SYNTAX, build_gold_parse
from mln_srl.syntax.lemmas import VerbLexicon
from mln_srl.syntax.parse import Parse
from mln_srl.syntax.protocol import Parser


class Labeller:
    """Labels text as `config` specifies. `texts` replace the contents of rule and grammar files.

    Raises `UserError` if an option, or a file that one names, is invalid.
    """

    def __init__(self, config: LabellerConfig, texts: Mapping[Path, str] = {}) -> None:
        self.config = config
        language = load_language(config.language, config.rules_dir, config.scheme)
        if config.model and config.preset:
            raise UserError("A preset selects a shipped model, so it cannot be combined with another model.")
        preset = config.preset or ("fast" if config.parser and "fast" in find_preset_directories(language) else None)
        self.model_directory = config.model or get_default_model_directory(language, preset)
        self.model = load_model(self.model_directory)
        metadata = self.model.metadata
        if metadata.language != language.code:
            raise UserError(
                f"The model in {self.model_directory} is for the language {metadata.language}, not {language.code}."
            )
        language = select_model_scheme(language, self.model, config.scheme)
        self.language = language = add_word_entries(language, config.lexicons)
        self.verb_lexicon = VerbLexicon(self.model.verbs, language)
        self.subcategorization = Subcategorization(self.model.subcategorization_counts)
        loader = RuleLoader(language, metadata.roles, metadata.frames)
        scheme = create_scheme(loader, self.verb_lexicon, config.lexicons, self.model.format_version)
        self.scheme = scheme.extend_inventory(self.subcategorization)
        self.loader = bind_scheme(loader, self.scheme).extend(self.subcategorization.build_tables(loader.symbols))
        self.fact_stages = FactStages(self.loader, self.scheme)
        self._event_fact_builder = EventFactBuilder(language, self.fact_stages.cue_matcher, self.subcategorization)
        self.min_confidence = find_confidence_threshold(
            self.model.calibration, config.precision, self.scheme.has_frame_specific_roles
        )
        self._min_noun_confidence = find_noun_threshold(self.model.calibration, config.precision)
        shipped_files = language.find_rule_files("corrections.mln") if config.shipped_rules else []
        self.correction_files = [*shipped_files, *config.rules]
        self.grammar_file = config.grammar or language.grammar_file
        self.corrections = read_corrections(self.loader, self.correction_files, texts)
        self.event_files = find_event_files(language)
        # An editor sends the same text of the event files with every edit of another file.
        self._read_events = lru_cache(1)(partial(read_event_rules, self.loader, self.event_files))
        event_texts = tuple((path, texts[path]) for path in self.event_files if path in texts)
        self.events = self._read_events(event_texts).replace_corrections(self.corrections.program)
        self.grammar = self._read_grammar(texts)
        self.column_mapper = ColumnMapper(self.loader)
        # A worker process would repeat the messages of its parent.
        if multiprocessing.parent_process() is None:
            for message in find_unused_edits(language, self.model, self.source_files):
                print_message(message)

    @cached_property
    def parser(self) -> Parser:
        """The parser that the model names, or the one that overrides it."""
        model_parser = self.model.metadata.parser
        parser = create_parser(self.language, self.verb_lexicon, self.model, self.config.parser)
        if parser.name != model_parser:
            print_message(f"The model was trained with {model_parser}; with {parser.name} it may be less accurate.")
        return parser

    @cached_property
    def encoder_parser(self) -> EncoderParser | None:
        """The encoder whose scores the model weighs, if any."""
        directory = find_encoder_directory(self.model)
        return EncoderParser(self.language, directory) if directory else None

    @cached_property
    def learned_layers(self) -> tuple[Layer, FirstLayer]:
        """The predicate layer and the first layer. They load together, before any batch extends the symbols."""
        return load_learned_layer("predicate", self.model, self.loader), create_first_layer(self.model, self.loader)

    @property
    def source_files(self) -> list[Path]:
        """The rule, grammar, lexicon and model files that the labeller reads."""
        rule_files = [
            *self.corrections.source_files,
            *self.events.program.files,
            self.grammar_file,
            *self.scheme.source_files,
            *self.config.lexicons,
            self.column_mapper.path,
        ]
        return [*rule_files, *self.language.config_files, *self.model_directory.iterdir()]

    def list_rules(self) -> list[Rule]:
        """Return the corrections, and then the rules of `event_files`."""
        return [*self.corrections.program.rules, *self.events.program.rules]

    def load(self) -> None:
        """Load the resources that would otherwise be loaded on first use."""
        _ = self.learned_layers, self.events.layers
        if self.model.metadata.parser != CORPUS_SYNTAX:
            self.parser.load()

    def replace_texts(self, texts: Mapping[Path, str]) -> "Labeller":
        """Return a labeller that reads `texts` instead of those rule and grammar files. Raises `SourceError`."""
        edited = copy.copy(self)
        event_texts = tuple((path, texts[path]) for path in self.event_files if path in texts)
        edited.events = self._read_events(event_texts)
        edited.grammar = self._read_grammar(texts)
        return edited.replace_corrections(read_corrections(self.loader, self.correction_files, texts))

    def replace_corrections(self, corrections: Corrections) -> "Labeller":
        """Return a labeller that applies `corrections`."""
        edited = copy.copy(self)
        edited.corrections = corrections
        edited.events = self.events.replace_corrections(corrections.program)
        return edited

    def build_stages(self) -> Stages:
        """Return the function of every stage."""
        return self.fact_stages.build_stages() | {
            Stage.PREDICATES: self._predict_predicates,
            Stage.CANDIDATES: self._find_candidates,
            Stage.FRAMES: self.predict_frames,
            Stage.FIRST_LAYER: self._predict_roles,
            Stage.CORRECTIONS: partial(apply_corrections, self.corrections),
            Stage.PHRASES: self._find_phrases,
            Stage.SPANS: self._build_frames,
            Stage.EVENTS: self._add_events,
        }

    def get_frame_layer(self) -> Layer | None:
        """Return the layer of the learned frame templates, or None if another learner chooses the frames."""
        _, first_layer = self.learned_layers
        return first_layer.layers["frame"] if isinstance(first_layer, TemplateFirstLayer) else None

    def compute_frame_probabilities(self, analysis: Analysis) -> Floats:
        """Return the first layer's probability of each frame option of each predicate of `analysis`."""
        if frame_layer := self.get_frame_layer():
            return _get_marginals(frame_layer, analysis)
        _, first_layer = self.learned_layers
        columns = first_layer.predict_frames(analysis.parse, analysis.facts)
        probabilities = np.zeros(get_options(analysis.facts, "frame").shape)
        probabilities[np.arange(len(columns)), columns] = 1
        return probabilities

    def predict_frames(self, analysis: Analysis, keep_doubtful: bool = False) -> Analysis:
        """Return `analysis` after `Stage.FRAMES`. Unless `keep_doubtful`, a frame of low confidence becomes None."""
        layer = self.corrections.layers.get("frame")
        parameters = self.model.calibration.frames
        if not layer and not parameters:
            _, first_layer = self.learned_layers
            return assign_frames(analysis, first_layer.predict_frames(analysis.parse, analysis.facts))
        probabilities = self.compute_frame_probabilities(analysis)
        if layer:
            outcome = correct_frames(layer, analysis.facts, probabilities)
            analysis = analysis.add_outcome(outcome).add_facts({"frame": outcome.build_table()})
            probabilities = np.exp(compute_log_softmax(outcome.scores))
        else:
            analysis = assign_frames(analysis, probabilities.argmax(axis=1))
        if not parameters:
            return analysis
        analysis = add_frame_confidence(analysis, parameters, probabilities.max(axis=1))
        min_confidences = {} if keep_doubtful else self.language.role_inventory.min_frame_confidence
        return remove_doubtful_frames(analysis, min_confidences)

    def add_scores(self, parse: Parse) -> Parse:
        """Return `parse` with the encoder's scores, if the model needs them and another source made the parse."""
        return self.encoder_parser.add_scores(parse) if self.encoder_parser and not parse.scores else parse

    def analyze_parse(self, parse: Parse, last: Stage = Stage.EVENTS) -> Analysis:
        """Return the analysis of `parse` after the stage `last`."""
        _ = self.learned_layers, self.events.layers
        # The batch's new words are discarded with it, so that a stream needs constant memory.
        analysis = start_analysis(self.add_scores(parse), Symbols(base=self.loader.symbols))
        return run_stages(self.build_stages(), analysis, last=last)

    def label(self, paragraphs: Iterable[Paragraph]) -> Iterator[Sentence]:
        """Yield the labelled sentences of `paragraphs`, which are read in batches."""
        for batch in iter_batches(paragraphs, BATCH_CHARACTERS):
            for sentences in self.label_each(batch):
                yield from sentences

    def label_each(self, units: Sequence[Paragraph | Sentence], words: bool = False) -> list[list[Sentence]]:
        """Return the sentences of each of `units`, a paragraph or a parsed sentence, with their tokens if `words`."""
        results: dict[int, list[Sentence]] = {id(unit): [] for unit in units}
        paragraphs = [unit for unit in units if isinstance(unit, Paragraph)]
        if paragraphs and (parse := self.parser.parse(paragraphs)).form:
            for paragraph, sentence in zip(parse.paragraph, self.label_parsed(parse, words), strict=True):
                results[id(paragraph)].append(sentence)
        if trees := [unit for unit in units if isinstance(unit, Sentence)]:
            sentences = self.label_parsed(build_gold_parse(trees, self.verb_lexicon), words)
            for tree, sentence in zip(trees, sentences, strict=True):
                results[id(tree)].append(sentence)
        return [results[id(unit)] for unit in units]

    def label_parsed(self, parse: Parse, words: bool = False) -> list[Sentence]:
        """Return the labelled sentences of `parse`, with their tokens if `words`."""
        analysis = self.analyze_parse(parse)
        frames = analysis.frames
        for token in frames.keys() & set(find_forced_predicates(analysis).tolist()):
            frames[token].is_forced = True
        sentences = [analysis.parse.build_sentence(index, words) for index in range(len(parse.paragraph))]
        for frame, index in zip(frames.values(), parse.sentence[list(frames)].tolist(), strict=True):
            sentences[index].frames.append(self.column_mapper.add_columns(add_glosses(frame, self.language)))
        return sentences

    def _read_grammar(self, texts: Mapping[Path, str]) -> Grammar:
        tags = self.loader.vocabulary.domains["tag"]
        return Grammar(read_grammar(self.grammar_file, tags, texts.get(self.grammar_file)))

    def _predict_predicates(self, analysis: Analysis) -> Analysis:
        predicate_layer, _ = self.learned_layers
        if not (layer := self.corrections.layers.get("predicate")):
            return predict_predicates(predicate_layer, analysis)
        probabilities = _get_marginals(predicate_layer, analysis)
        outcome = correct_predicates(layer, analysis.facts, analysis.targets, probabilities)
        analysis = replace(analysis.add_outcome(outcome), predicates=np.flatnonzero(outcome.columns))
        if len(targets := np.union1d(analysis.targets, analysis.predicates)) > len(analysis.targets):
            return self.fact_stages.add_senses(replace(analysis, targets=targets))
        return analysis

    def _find_candidates(self, analysis: Analysis) -> Analysis:
        analysis = self.fact_stages.add_candidates(analysis)
        if not (layer := self.corrections.layers.get("candidate")):
            return analysis
        edits = correct_candidates(layer, analysis.parse, analysis.facts)
        if len(edits.rows):
            analysis = self.fact_stages.add_candidates(analysis, CandidateEditor(analysis.parse, edits.rows))
        return analysis.add_outcome(edits.outcome)

    def _predict_roles(self, analysis: Analysis) -> Analysis:
        _, first_layer = self.learned_layers
        roles, probabilities = first_layer.predict_roles(analysis.parse, analysis.facts)
        return assign_role_scores(analysis, self.model.calibration, roles, probabilities)

    def _find_phrases(self, analysis: Analysis) -> Analysis:
        # Phrases memoize their spans, so an evaluation that repeats the later stages keeps them.
        if analysis.phrases and analysis.phrases.grammar.rules == self.grammar.rules:
            return analysis
        return replace(analysis, phrases=Phrases(self.grammar, analysis.parse))

    def _find_thresholds(self, analysis: Analysis) -> Floats | float:
        """Return the confidence that the role of each candidate needs for the requested precision."""
        if self._min_noun_confidence is None:
            return self.min_confidence
        return np.where(analysis.find_noun_candidates(), self._min_noun_confidence, self.min_confidence)

    def _build_frames(self, analysis: Analysis) -> Analysis:
        require_name = self.scheme.has_frame_specific_roles
        thresholds = self._find_thresholds(analysis)
        frames = build_frames(analysis.get_phrases(), analysis.get_decisions(), thresholds, require_name)
        return replace(analysis, frames=frames)

    def _add_events(self, analysis: Analysis) -> Analysis:
        event_facts = self._event_fact_builder.build_facts(
            analysis.parse, analysis.get_decisions(), self._find_thresholds(analysis)
        )
        outcomes = self.events.apply_rules(event_facts)
        frames = annotate_frames(
            analysis.frames, analysis.get_phrases(), event_facts, outcomes, self.language.contractions
        )
        return replace(analysis, frames=frames, outcomes={**analysis.outcomes, **outcomes})


def _get_marginals(layer: Layer, analysis: Analysis) -> Floats:
    if layer.name not in analysis.marginals:
        _, analysis.marginals[layer.name] = layer.infer_marginals(analysis.facts)
    return analysis.marginals[layer.name]
