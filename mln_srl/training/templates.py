"""Learns the weights of the Markov logic templates."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from mln_srl.corpus.gold_stages import copy_gold_predicates
from mln_srl.first_layer.calibration import fit_calibration
from mln_srl.logic.grounding.facts import Table
from mln_srl.logic.language.program import Program, Rule
from mln_srl.logic.learning.design_matrix import TrainingBatch
from mln_srl.logic.learning.optimizers import Schedule, learn_by_descent
from mln_srl.logic.learning.weights import Weights, add_weight_tables
from mln_srl.pipeline.stages import Analysis, Stage, assign_frames, predict_predicates
from mln_srl.resources.model import PREFERENCES_FILE, TEMPLATE_FILES
from mln_srl.rules.layer import Layer
from mln_srl.rules.loader import LAYER_SCOPES, select_rules
from mln_srl.runtime.arrays import Floats
from mln_srl.runtime.parallel import count_cores
from mln_srl.runtime.progress import show_progress
from mln_srl.training.config import LearnerResult
from mln_srl.training.dataset import FOLD_COUNT, MAX_WORKERS, ParsedFold, TrainingDataset
from mln_srl.training.frame_calibration import calibrate_frames
from mln_srl.training.mixing import HeldOutScores, fit_mixing_factors

SCHEDULES = {
    "predicate": Schedule(epochs=5, rate=0.15, dropout=0.3, prune_threshold=0.05),
    "frame": Schedule(epochs=8, rate=0.15, dropout=0.3, prune_threshold=0.03),
    "learned": Schedule(epochs=8, rate=0.08, dropout=0.3, prune_threshold=0.05),
}
# FrameNet's templates rely on a few real-valued facts, to which dropout only adds noise.
FRAME_SPECIFIC_SCHEDULES = SCHEDULES | {
    "frame": replace(SCHEDULES["frame"], epochs=4, dropout=0.05),
    "learned": replace(SCHEDULES["learned"], epochs=4, dropout=0.1),
}
# An adaptation corpus is small, so a feature that occurs once gets a weight.
ADAPTATION_SCHEDULE = Schedule(epochs=30, rate=0.3, dropout=0.3, min_count=1)

# The factors of the prior and of the learned weights where no held-out labels say otherwise.
ENCODER_FACTORS = 0.6, 0.3
ADAPTATION_FACTORS = 1.0, 0.0
# Beside the encoder, smaller weights change too few results to be worth their loading time.
ENCODER_PRUNE_FACTOR = 2

# By the text of the template.
WeightTables = Mapping[str, Table]


class TemplateLearner:
    """Learns the layer `name` on folds of `dataset`. Raises `SourceError` if a template is invalid.

    The layer may have prior weights: those of a model that is adapted, or the templates of the encoder's evidence.
    Held-out folds then decide how much the prior and the learned weights each count.
    """

    def __init__(self, dataset: TrainingDataset, name: str) -> None:
        self.name = name
        base = dataset.config.base
        file_name = TEMPLATE_FILES[name]
        self.files = base.templates[file_name] if base else dataset.language.find_rule_files(file_name)
        self._program = dataset.loader.read_program(name, self.files)
        self._schedule = (FRAME_SPECIFIC_SCHEDULES if dataset.scheme.has_frame_specific_roles else SCHEDULES)[name]
        self._prior: WeightTables = base.weights[name].tables(dataset.loader.symbols) if base else {}
        self._max_encoder_weight = dataset.config.max_encoder_weight
        self.is_adapting = bool(self._prior)
        evidence_rules = list(filter(_is_encoder_template, self._program.rules))
        self._learned_program = _select_rules(self._program, lambda rule: rule not in evidence_rules)
        self._corrections: Program | None = None
        if self.is_adapting and name == "learned" and dataset.scheme.has_frame_specific_roles:
            # The corrections name elements, and would overrule a corpus that uses others unless learning sees them.
            program = dataset.loader.read_corrections(dataset.language.find_rule_files("corrections.mln"))
            self._corrections = _select_rules(select_rules(program, "assign"), lambda rule: not rule.hard)
        if self.is_adapting:
            self._schedule = ADAPTATION_SCHEDULE
        elif dataset.config.encoder:
            self._prior = {rule.text: Table(np.empty((1, 0), np.int32), np.ones(1)) for rule in evidence_rules}
            threshold = ENCODER_PRUNE_FACTOR * self._schedule.prune_threshold
            self._schedule = replace(self._schedule, prune_threshold=threshold)

    def cross_validate(
        self, folds: Sequence[ParsedFold], title: str, held_out_indexes: Sequence[int] = range(FOLD_COUNT)
    ) -> tuple[dict[int, WeightTables], WeightTables]:
        """Return the weights learned without each of `held_out_indexes`, and those learned on all `folds`.

        More folds are held out if the prior weights need them. `title` labels the progress bar.
        """
        if self._prior:
            needed_indexes = range(FOLD_COUNT) if self.is_adapting else [FOLD_COUNT - 1]
            held_out_indexes = sorted({*held_out_indexes, *needed_indexes})
        results = []
        with show_progress(title, len(held_out_indexes) + 1) as advance:
            for weights in self._learn_held_out_weights(folds, [*held_out_indexes, None]):
                results.append(weights)
                advance()
        held_out = dict(zip(held_out_indexes, results, strict=False))
        if not self._prior:
            return held_out, results[-1]
        unseen_folds = [fold for fold in folds if fold.index in held_out and not fold.is_seen]
        factors = self._fit_factors(unseen_folds, held_out)
        # On a fold that the encoder has seen, the next layer must learn from the errors of the templates alone.
        mixed_indexes = held_out if self.is_adapting else {fold.index for fold in unseen_folds}
        held_out |= {index: self._mix_weights(held_out[index], *factors) for index in mixed_indexes}
        return held_out, self._mix_weights(results[-1], *factors)

    def build_layer(self, fold: ParsedFold, weights: WeightTables) -> Layer:
        """Return the layer with `weights` and the shared tables of `fold`."""
        return Layer(self.name, self._program, fold.loader, weights)

    def pack_weights(self, fold: ParsedFold, weights: WeightTables) -> Weights:
        """Return `weights` in the form that a model stores. Any `fold` supplies the symbols."""
        return Weights.from_tables(weights, self._program, self.build_layer(fold, weights).grounder.schema)

    def _learn_held_out_weights(
        self, folds: Sequence[ParsedFold], held_out_indexes: Sequence[int | None]
    ) -> Iterator[WeightTables]:
        """Yield, for each of `held_out_indexes`, the weights learned on the other `folds`. None holds out no fold."""
        # Planning encodes the constants of the templates, which must not happen concurrently.
        self.build_layer(folds[0], {})
        batches = list(map(self._build_batch, folds))

        def learn_weights(held_out_index: int | None) -> WeightTables:
            subset = [batch for batch, fold in zip(batches, folds, strict=True) if fold.index != held_out_index]
            return learn_by_descent(self._learned_program, {self.name: LAYER_SCOPES[self.name]}, subset, self._schedule)

        # Grounding and descent are compiled and release the GIL, so threads run in parallel and share the facts.
        executor = ThreadPoolExecutor(min(count_cores(), MAX_WORKERS))
        try:
            yield from executor.map(learn_weights, held_out_indexes)
        finally:
            executor.shutdown(wait=False, cancel_futures=True)

    def _build_batch(self, fold: ParsedFold) -> TrainingBatch:
        """In adaptation, the new weights are learned on top of the prior ones."""
        scores = self._compute_prior_scores(fold).ravel() if self.is_adapting else None
        labels = fold.build_gold_labels(self.name)
        return TrainingBatch(fold.analysis.facts, labels, fold.loader.shared_tables, scores=scores)

    def _compute_prior_scores(self, fold: ParsedFold) -> Floats:
        scores = self._compute_scores(fold, self._prior)
        if not self._corrections:
            return scores
        grounding = Layer("assign", self._corrections, fold.loader).grounder.ground(fold.analysis.facts)
        corrected: Floats = scores + grounding.blocks["assign"].rows(grounding.network.scores)
        return corrected

    def _compute_scores(self, fold: ParsedFold, weights: WeightTables) -> Floats:
        """Return a row of scores for each variable, from the templates of `weights` alone."""
        program = _select_rules(self._program, lambda rule: rule.text in weights and not rule.fixed)
        grounding = Layer(self.name, program, fold.loader, weights).grounder.ground(fold.analysis.facts)
        return grounding.blocks[self.name].rows(grounding.network.scores)

    def _fit_factors(self, folds: Sequence[ParsedFold], held_out: Mapping[int, WeightTables]) -> tuple[float, float]:
        batches = [
            HeldOutScores(
                self._compute_prior_scores(fold),
                self._compute_scores(fold, held_out[fold.index]),
                fold.build_gold_labels(self.name),
            )
            for fold in folds
        ]
        if not self.is_adapting:
            return fit_mixing_factors(batches, ENCODER_FACTORS, self._max_encoder_weight)
        # The adapted model keeps the scale of its base, to which the calibration and any fixed weights belong.
        prior_factor, learned_factor = fit_mixing_factors(batches, ADAPTATION_FACTORS)
        return 1.0, min(learned_factor / prior_factor, 1.0)

    def _mix_weights(self, learned: WeightTables, prior_factor: float, learned_factor: float) -> WeightTables:
        mixed = {text: _scale_table(table, prior_factor) for text, table in self._prior.items()}
        for text, table in learned.items():
            scaled = _scale_table(table, learned_factor)
            mixed[text] = add_weight_tables(scaled, mixed[text]) if text in mixed else scaled
        return mixed


def _is_encoder_template(rule: Rule) -> bool:
    return bool(rule.factor and rule.factor.predicate.startswith("encoder_") and not (rule.expanded or rule.fixed))


def _select_rules(program: Program, is_selected: Callable[[Rule], bool]) -> Program:
    return replace(program, rules=list(filter(is_selected, program.rules)))


def _scale_table(table: Table, factor: float) -> Table:
    return Table(table.rows, factor * np.asarray(table.values))


def train_predicates(dataset: TrainingDataset, learner: TemplateLearner) -> tuple[list[ParsedFold], Weights]:
    """Parse `dataset`, and return its folds after `Stage.CANDIDATES` with the predicate weights of `learner`."""
    folds = dataset.parse_folds()
    if dataset.has_given_predicates:
        # A partial annotation has no negative examples.
        weights: WeightTables = {}
        if not dataset.scheme.has_partial_annotation:
            _, weights = learner.cross_validate(folds, "Learning predicates", ())
        stages = (partial(copy_gold_predicates, fold.alignment) for fold in folds)
    else:
        held_out_weights, weights = learner.cross_validate(folds, "Learning predicates")
        layers = (learner.build_layer(fold, held_out_weights[fold.index]) for fold in folds)
        stages = (partial(predict_predicates, layer) for layer in layers)
    analysed_folds = [
        fold.run_stages(Stage.PREDICATES, Stage.CANDIDATES, {Stage.PREDICATES: stage})
        for fold, stage in zip(folds, stages, strict=True)
    ]
    return analysed_folds, learner.pack_weights(folds[0], weights)


def train_templates(dataset: TrainingDataset, folds: Sequence[ParsedFold]) -> LearnerResult:
    """Return the frame and role weights learned on the `folds` of `dataset`, which have their frame evidence."""
    frame_learner = TemplateLearner(dataset, "frame")
    role_learner = TemplateLearner(dataset, "learned")
    if dataset.scheme.has_frame_specific_roles:
        held_out_frames, frame_weights = frame_learner.cross_validate(folds, "Learning frames", [folds[-1].index])
        # Under a wrong frame, the gold roles would not be among the options.
        folds = [fold.add_gold_frames() for fold in folds]
    else:
        held_out_weights, frame_weights = frame_learner.cross_validate(folds, "Learning frames")
        folds = [
            _add_predicted_frames(fold, frame_learner.build_layer(fold, held_out_weights[fold.index])) for fold in folds
        ]
    # Calibration is fitted on the noisiest parse of the last fold, with weights from the other folds.
    held_out = folds[-1]
    held_out_weights, role_weights = role_learner.cross_validate(folds, "Learning roles", [held_out.index])
    layer = role_learner.build_layer(held_out, held_out_weights[held_out.index])
    _, probabilities = layer.infer_marginals(held_out.analysis.facts)
    base_calibration = dataset.config.base.calibration if dataset.config.base else None
    preference_files = [] if dataset.config.base else dataset.language.find_rule_files(PREFERENCES_FILE)
    frame_files = [*frame_learner.files, *preference_files]
    gold_labels = held_out.build_gold_labels("learned", probabilities.argmax(axis=1))
    calibration = fit_calibration(
        probabilities, gold_labels, held_out.analysis.find_noun_candidates(), base_calibration
    )
    if dataset.scheme.has_frame_specific_roles:
        program = held_out.loader.read_program("frame", frame_files)
        frame_layer = Layer("frame", program, held_out.loader, held_out_frames[held_out.index])
        calibration = calibrate_frames(held_out, frame_layer, layer, calibration, base_calibration)
    return LearnerResult(
        calibration,
        templates={
            TEMPLATE_FILES["frame"]: frame_files,
            TEMPLATE_FILES["learned"]: role_learner.files,
        },
        weights={
            "frame": frame_learner.pack_weights(folds[0], frame_weights),
            "learned": role_learner.pack_weights(folds[0], role_weights),
        },
    )


def _add_predicted_frames(fold: ParsedFold, layer: Layer) -> ParsedFold:
    def predict_frames(analysis: Analysis) -> Analysis:
        return assign_frames(analysis, layer.infer_map(analysis.facts))

    return fold.run_stages(Stage.FRAMES, Stage.ROLE_EVIDENCE, {Stage.FRAMES: predict_frames})
