"""Trains the memory-based first layer, which stores the corpus's examples."""

import gzip
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mln_srl.errors import UserError
from mln_srl.first_layer.calibration import fit_calibration
from mln_srl.first_layer.timbl import EXAMPLE_FILES, predict_probabilities
from mln_srl.first_layer.timbl_classifier import PAPER_SETTINGS, TimblClassifier
from mln_srl.first_layer.timbl_features import FEATURES_FILE, MISSING_VALUE, FeatureSet, escape_value, find_siblings
from mln_srl.resources.language import NONE
from mln_srl.rules.layer import get_options
from mln_srl.runtime.arrays import Ints
from mln_srl.runtime.progress import show_progress
from mln_srl.training.config import LearnerResult
from mln_srl.training.dataset import ParsedFold, TrainingDataset

MAX_CALIBRATION_EXAMPLES = 2_000


class Examples(NamedTuple):
    """The instances of one fold that have a gold label."""

    # The feature values of each instance, then its label.
    rows: list[tuple[str, ...]]
    # The index of each instance among the layer's variables.
    variables: Ints


def select_timbl_folds(folds: Sequence[ParsedFold]) -> list[ParsedFold]:
    """Return the last parse of each of `folds`, with gold frames. A second parse would only add near duplicates."""
    return [fold.add_gold_frames() for fold in {fold.index: fold for fold in folds}.values()]


def extract_examples(fold: ParsedFold, layer: str, paths: Sequence[Path], include_disabled: bool = False) -> Examples:
    """Return the examples of `layer` in `fold`. `paths` and `include_disabled` are those of `FeatureSet`."""
    facts = fold.analysis.facts
    gold_labels = fold.build_gold_labels(layer)
    variables = find_siblings(facts) if layer == "learned" else np.arange(len(gold_labels))
    labelled = np.flatnonzero(gold_labels[variables] >= 0)
    variables = variables[labelled]
    names = fold.loader.roles if layer == "learned" else fold.loader.frames
    labels = [escape_value(names[code]) for code in get_options(facts, layer)[variables, gold_labels[variables]]]
    instances = list(zip(*FeatureSet(layer, fold.loader, paths, include_disabled).extract_columns(facts), strict=True))
    return Examples([(*instances[index], label) for index, label in zip(labelled, labels, strict=True)], variables)


def train_timbl(dataset: TrainingDataset, folds: Sequence[ParsedFold]) -> LearnerResult:
    """Return the examples and calibration from the `folds` of `dataset`. Raises `UserError` if roles are too few."""
    config = dataset.config
    settings = config.timbl_settings or PAPER_SETTINGS
    paths = [config.timbl_features] if config.timbl_features else dataset.language.find_rule_files(FEATURES_FILE)
    folds = select_timbl_folds(folds)
    examples: dict[str, list[Examples]] = {layer: [] for layer in EXAMPLE_FILES}
    files = {}
    with show_progress("Storing examples", len(EXAMPLE_FILES) * len(folds) + 1) as advance:
        for layer, file_name in EXAMPLE_FILES.items():
            for fold in folds:
                examples[layer].append(extract_examples(fold, layer, paths))
                advance()
            lines = _format_examples(examples[layer])
            if not lines:
                # With a corpus without frames, this one example gives every predicate the frame None.
                feature_count = len(FeatureSet(layer, folds[0].loader, paths).rules)
                lines = [" ".join([MISSING_VALUE] * feature_count + [NONE])]
            files[file_name] = gzip.compress("\n".join([*lines, ""]).encode(), 6, mtime=0)
        *training_examples, held_out = examples["learned"]
        if not (lines := _format_examples(training_examples)):
            raise UserError("The corpus has too few arguments to learn from.")
        step = len(held_out.rows) // MAX_CALIBRATION_EXAMPLES + 1
        instances = [" ".join(row[:-1]) for row in held_out.rows[::step]]
        variables = held_out.variables[::step]
        facts = folds[-1].analysis.facts
        probabilities = predict_probabilities(TimblClassifier(lines, settings), instances, facts, "learned", variables)
        is_nominal = folds[-1].analysis.find_noun_candidates()[variables]
        calibration = fit_calibration(probabilities, folds[-1].build_gold_labels("learned")[variables], is_nominal)
        advance()
    return LearnerResult(calibration, {FEATURES_FILE: paths}, files=files, settings={"timbl": settings})


def _format_examples(examples: Sequence[Examples]) -> list[str]:
    return [" ".join(row) for fold_examples in examples for row in fold_examples.rows]
