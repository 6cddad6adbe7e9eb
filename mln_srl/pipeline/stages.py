"""The stage sequence that labelling, training and evaluation share.

A stage takes an `Analysis` and returns a new one. The stages that need no trained model are the methods of
`FactStages`. `Labeller` adds the predicted ones, and `corpus.gold_stages` has those that copy gold annotation.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from functools import cached_property

import numpy as np

from mln_srl.corrections.decision import Outcome
from mln_srl.corrections.stage import Corrections, Decisions
from mln_srl.document import Frame
from mln_srl.facts.candidates import CandidateSelector, build_candidate_facts
from mln_srl.facts.cues import CueMatcher
from mln_srl.facts.encoder_evidence import NOUN_TAGS
from mln_srl.facts.tokens import build_token_facts
from mln_srl.first_layer.calibration import compute_frame_confidences, compute_log_probabilities
from mln_srl.first_layer.protocol import MAX_SCORE, FirstLayerOutput
from mln_srl.logic.grounding.facts import Facts, Symbols, Table
from mln_srl.resources.model import Calibration
from mln_srl.rules.layer import Layer, build_assignment_table
from mln_srl.rules.loader import RuleLoader
from mln_srl.rules.word_entries import apply_lemmas
from mln_srl.runtime.arrays import Bools, Floats, Ints
from mln_srl.schemes.protocol import RoleScheme
from mln_srl.spans.phrases import Phrases
from mln_srl.syntax.parse import Parse


class Stage(IntEnum):
    """The stages after parsing, in execution order."""

    TOKENS = auto()
    TARGETS = auto()
    SENSES = auto()
    PREDICATES = auto()
    CANDIDATES = auto()
    FRAME_EVIDENCE = auto()
    FRAMES = auto()
    ROLE_EVIDENCE = auto()
    FIRST_LAYER = auto()
    CORRECTIONS = auto()
    PHRASES = auto()
    SPANS = auto()
    EVENTS = auto()


@dataclass(frozen=True)
class Analysis:
    """A parsed batch, and the results of the stages that have run on it."""

    parse: Parse
    facts: Facts
    # The tokens that may be predicates, and those that are.
    targets: Ints = field(default_factory=lambda: np.empty(0, int))
    predicates: Ints = field(default_factory=lambda: np.empty(0, int))
    first_layer_output: FirstLayerOutput | None = None
    decisions: Decisions | None = None
    phrases: Phrases | None = None
    # By predicate token.
    frames: Mapping[int, Frame] = field(default_factory=dict)
    # By decision: the results of the predicate, candidate and frame corrections, if any, and of the event rules.
    outcomes: Mapping[str, Outcome] = field(default_factory=dict)

    @cached_property
    def marginals(self) -> dict[str, Floats]:
        """A cache of the first layer's marginals on these facts, by layer, for an evaluation of many rule sets."""
        return {}

    def add_outcome(self, outcome: Outcome) -> "Analysis":
        """Return a copy that records `outcome`."""
        return replace(self, outcomes={**self.outcomes, outcome.layer.name: outcome})

    def add_facts(self, tables: Mapping[str, Table]) -> "Analysis":
        """Return a copy whose facts include `tables`."""
        return replace(self, facts=replace(self.facts, tables={**self.facts.tables, **tables}))

    def find_noun_candidates(self) -> Bools:
        """Return whether the predicate of each candidate is a noun."""
        is_noun = np.array([tag in NOUN_TAGS for tag in self.parse.pos], bool)
        is_nominal: Bools = is_noun[self.facts.tables["candidate"].rows[:, 1]]
        return is_nominal

    def get_first_layer_output(self) -> FirstLayerOutput:
        """Return the result of `Stage.FIRST_LAYER`, which must have run."""
        assert self.first_layer_output
        return self.first_layer_output

    def get_decisions(self) -> Decisions:
        """Return the result of `Stage.CORRECTIONS`, which must have run."""
        assert self.decisions
        return self.decisions

    def get_phrases(self) -> Phrases:
        """Return the result of `Stage.PHRASES`, which must have run."""
        assert self.phrases
        return self.phrases


StageFunction = Callable[[Analysis], Analysis]
Stages = dict[Stage, StageFunction]


def start_analysis(parse: Parse, symbols: Symbols) -> Analysis:
    """Return the input of the first stage for `parse`. Its facts will be encoded with `symbols`."""
    return Analysis(parse, Facts(symbols, len(parse.paragraph)))


def run_stages(stages: Stages, analysis: Analysis, first: Stage = Stage.TOKENS, last: Stage = Stage.EVENTS) -> Analysis:
    """Return `analysis` after each of `stages` from `first` to `last` inclusive."""
    for stage in Stage:
        if first <= stage <= last:
            analysis = stages[stage](analysis)
    return analysis


@dataclass(frozen=True)
class FactStages:
    """The stages that derive facts, for the language and the shared tables of `loader` and for `scheme`."""

    loader: RuleLoader
    scheme: RoleScheme

    @cached_property
    def cue_matcher(self) -> CueMatcher:
        """The matcher of the language's cues."""
        return CueMatcher(self.loader.language)

    def build_stages(self) -> Stages:
        """Return the function of each of these stages."""
        return {
            Stage.TOKENS: self._add_token_facts,
            Stage.TARGETS: self._find_targets,
            Stage.SENSES: self.add_senses,
            Stage.CANDIDATES: self.add_candidates,
            Stage.FRAME_EVIDENCE: self._add_frame_evidence,
            Stage.ROLE_EVIDENCE: self._add_role_evidence,
        }

    def add_candidates(self, analysis: Analysis, selector: CandidateSelector | None = None) -> Analysis:
        """Return `analysis` with the facts about each predicate's clause. `selector` may replace its candidates."""
        tables = build_candidate_facts(
            analysis.parse,
            analysis.facts,
            self.loader.language,
            analysis.predicates,
            self.scheme.has_nonlocal_arguments,
            selector,
            self.scheme.propose_heads(analysis.parse, analysis.facts, analysis.predicates),
        )
        return analysis.add_facts(tables)

    def _add_token_facts(self, analysis: Analysis) -> Analysis:
        parse = apply_lemmas(analysis.parse, self.loader.language)
        tables = build_token_facts(parse, self.loader.language, analysis.facts.symbols)
        return replace(analysis, parse=parse).add_facts(
            tables | {"cue": self.cue_matcher.build_table(parse, analysis.facts.symbols)}
        )

    def _find_targets(self, analysis: Analysis) -> Analysis:
        return replace(analysis, targets=analysis.facts.tables["verbal"].rows[:, 1])

    def add_senses(self, analysis: Analysis) -> Analysis:
        """Return `analysis` with the scheme's evidence on the frames of its targets."""
        lemma_frames = self.loader.shared_tables["lemma_frame"]
        return analysis.add_facts(
            self.scheme.build_sense_facts(analysis.parse, analysis.facts, analysis.targets, lemma_frames)
        )

    def _add_frame_evidence(self, analysis: Analysis) -> Analysis:
        return analysis.add_facts(self.scheme.build_frame_facts(analysis.parse, analysis.facts))

    def _add_role_evidence(self, analysis: Analysis) -> Analysis:
        return analysis.add_facts(self.scheme.build_role_facts(analysis.parse, analysis.facts))


def predict_predicates(layer: Layer, analysis: Analysis) -> Analysis:
    """Return `analysis` with the targets that the predicate `layer` accepts as its predicates."""
    return replace(analysis, predicates=analysis.targets[layer.infer_map(analysis.facts) == 1])


def assign_frames(analysis: Analysis, columns: Ints) -> Analysis:
    """Return `analysis` with the facts of `frame`, given each predicate's frame in `columns`."""
    return analysis.add_facts({"frame": build_assignment_table(analysis.facts, "frame", columns)})


def add_frame_confidence(analysis: Analysis, parameters: tuple[float, float], probabilities: Floats) -> Analysis:
    """Return `analysis` with `frame_confidence`: the `probabilities` of its frames, calibrated by `parameters`."""
    confidences = compute_frame_confidences(parameters, probabilities)
    return analysis.add_facts({"frame_confidence": Table(analysis.facts.tables["predicate"].rows, confidences)})


def find_forced_predicates(analysis: Analysis) -> Ints:
    """Return the tokens that corrections make predicates with a score that the first layer alone never gives."""
    outcome = analysis.outcomes.get("predicate")
    return (
        np.flatnonzero((outcome.scores[:, 1] > MAX_SCORE + 1) & (outcome.columns == 1)) if outcome else np.empty(0, int)
    )


def remove_doubtful_frames(analysis: Analysis, min_confidences: Mapping[str, float]) -> Analysis:
    """Return `analysis` with None for each frame whose confidence is under that in `min_confidences` for its tag.

    A predicate that corrections force keeps its frame.
    """
    frames = analysis.facts.tables["frame"].rows.copy()
    thresholds = [min_confidences.get(analysis.parse.pos[token], 0) for token in frames[:, 1].tolist()]
    is_doubtful = np.asarray(analysis.facts.tables["frame_confidence"].values) < np.array(thresholds)
    frames[is_doubtful & ~np.isin(frames[:, 1], find_forced_predicates(analysis)), 2] = 0
    return analysis.add_facts({"frame": Table(frames)})


def assign_role_scores(analysis: Analysis, calibration: Calibration, roles: Ints, probabilities: Floats) -> Analysis:
    """Return `analysis` with the first layer's `roles`, and its `probabilities` as scores after `calibration`."""
    scores = MAX_SCORE + compute_log_probabilities(calibration, probabilities)
    return replace(analysis, first_layer_output=FirstLayerOutput(roles, scores))


def apply_corrections(corrections: Corrections, analysis: Analysis, attribute_rules: bool = True) -> Analysis:
    """Return `analysis` with the decisions of `corrections`. `attribute_rules` is that of `apply_rules`."""
    decisions = corrections.apply_rules(analysis.facts, analysis.get_first_layer_output(), attribute_rules)
    return replace(analysis, decisions=decisions)
