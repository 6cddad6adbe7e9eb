"""Selects the features of the memory-based layer by hill climbing on cross-validated accuracy."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np

from mln_srl.errors import UserError
from mln_srl.first_layer.timbl_classifier import PAPER_SETTINGS, TimblClassifier
from mln_srl.first_layer.timbl_features import FEATURES_FILE, MISSING_VALUE, FeatureSet
from mln_srl.logic.language.writer import rewrite_weights
from mln_srl.runtime.files import read_text
from mln_srl.runtime.parallel import count_cores, open_pool
from mln_srl.runtime.progress import print_message, show_progress
from mln_srl.training.dataset import TrainingDataset
from mln_srl.training.templates import TemplateLearner, train_predicates
from mln_srl.training.timbl import extract_examples, select_timbl_folds

Selection = frozenset[str]
AccuracyFunction = Callable[[Selection], float]
# A smaller sample is classified before a worker process has started.
MIN_PARALLEL_EXAMPLES = 1_000


def _search_forward(names: Sequence[str], selection: Selection, measure: AccuracyFunction) -> Iterator[Selection]:
    """The paper's method: in the order of the file, keep each feature that raises the accuracy."""
    with show_progress("Trying each feature", len(names)) as advance:
        for name in names:
            if measure(selection | {name}) > measure(selection):
                selection |= {name}
                yield selection
            advance()


def _search_bidirectionally(
    names: Sequence[str], selection: Selection, measure: AccuracyFunction
) -> Iterator[Selection]:
    """Apply the best single addition or removal until none helps."""
    while True:
        yield selection
        best = selection
        with show_progress("Trying each change", len(names)) as advance:
            for name in names:
                # Of two equally accurate sets, the smaller is faster.
                best = max(best, selection ^ {name}, key=lambda features: (measure(features), -len(features)))
                advance()
        if best == selection:
            return
        selection = best


def select_features(dataset: TrainingDataset, layer: str, method: str, fold_count: int, sample_size: int) -> str:
    """Return the text of the features file, with weight 1 on the selected features of `layer` and 0 on its others.

    `method` is "forward" or "bidirectional". Accuracy is cross-validated in `fold_count` folds of `sample_size`
    examples from `dataset`. Raises `UserError` if `fold_count` is out of range.
    """
    path = dataset.config.timbl_features or dataset.language.find_rule_files(FEATURES_FILE)[-1]
    settings = dataset.config.timbl_settings or PAPER_SETTINGS
    rules = FeatureSet(layer, dataset.loader, [path], include_disabled=True).rules
    folds, _ = train_predicates(dataset, TemplateLearner(dataset, "predicate"))
    folds, _ = dataset.add_frame_evidence(folds)
    rows = [row for fold in select_timbl_folds(folds) for row in extract_examples(fold, layer, [path], True).rows]
    # In corpus order, so that the instances of one clause seldom lie in two folds.
    rows = [rows[index] for index in np.sort(np.random.default_rng(0).permutation(len(rows))[:sample_size])]
    if not 2 <= fold_count <= len(rows):
        raise UserError(f"The number of folds must be from 2 to the {len(rows)} instances, got {fold_count}.")
    bounds = np.linspace(0, len(rows), fold_count + 1).astype(int).tolist()
    test_ranges = [slice(bounds[index], bounds[index + 1]) for index in range(fold_count)]
    worker_count = count_cores() if len(rows) >= MIN_PARALLEL_EXAMPLES else 1
    selection: Selection = frozenset()
    search = _search_forward
    if method == "bidirectional":
        selection = frozenset(name for name, rule in rules.items() if rule.weight)
        search = _search_bidirectionally
    with open_pool(partial(_count_correct, rows, settings), worker_count) as map_tasks:

        @cache
        def measure_accuracy(features: Selection) -> float:
            columns = [index for index, name in enumerate(rules) if name in features]
            return 100 * sum(map_tasks([(columns, test_range) for test_range in test_ranges])) / len(rows)

        for improved in search(list(rules), selection, measure_accuracy):
            changes = " ".join(f"{'+' if name in improved else '-'}{name}" for name in improved ^ selection)
            print_message(f"accuracy {measure_accuracy(improved):.2f} with {len(improved)} features  {changes}")
            selection = improved
    return rewrite_weights(read_text(path), {rule: 1.0 if name in selection else 0.0 for name, rule in rules.items()})


def _count_correct(rows: list[tuple[str, ...]], settings: str, task: tuple[list[int], slice]) -> int:
    columns, test_range = task
    instances = [" ".join(row[column] for column in columns) or MISSING_VALUE for row in rows]
    examples = [f"{instance} {row[-1]}" for instance, row in zip(instances, rows, strict=True)]
    del examples[test_range]
    predictions = TimblClassifier(examples, settings).classify(instances[test_range])
    return sum(label == row[-1] for label, row in zip(predictions, rows[test_range], strict=True))
