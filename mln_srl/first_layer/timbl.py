"""The first layer of Morante and Busser (2007): two memory-based classifiers, for verb classes and for roles."""

import gzip
from collections.abc import Sequence
from urllib.parse import unquote

import numpy as np

from mln_srl.first_layer.timbl_classifier import TimblClassifier
from mln_srl.first_layer.timbl_features import FEATURES_FILE, TASKS, FeatureSet, escape_value, find_siblings
from mln_srl.logic.grounding.facts import Facts
from mln_srl.resources.model import Model
from mln_srl.rules.layer import ScoreTerm, get_options
from mln_srl.rules.loader import RuleLoader
from mln_srl.runtime.arrays import Floats, Ints
from mln_srl.syntax.parse import Parse

EXAMPLE_FILES = {"frame": "frame-examples.txt.gz", "learned": "role-examples.txt.gz"}
# The vote of a role that no neighbour has, so that a correction of moderate weight can still select it.
SMOOTHING = 0.01
TIE_BREAK_VOTE = 1e-6


class TimblFirstLayer:
    """A `FirstLayer` on the features and stored examples of `model`."""

    def __init__(self, model: Model, loader: RuleLoader) -> None:
        self._features = {layer: FeatureSet(layer, loader, model.templates[FEATURES_FILE]) for layer in TASKS}
        settings = model.metadata.settings["timbl"]
        self._classifiers = {
            layer: TimblClassifier(gzip.decompress(model.files[name]).decode().splitlines(), settings)
            for layer, name in EXAMPLE_FILES.items()
        }

    def predict_frames(self, parse: Parse, facts: Facts) -> Ints:
        instances = self._features["frame"].extract_instances(facts)
        probabilities = predict_probabilities(self._classifiers["frame"], instances, facts, "frame", slice(None))
        return np.asarray(probabilities.argmax(axis=1))

    def predict_roles(self, parse: Parse, facts: Facts) -> tuple[Ints, Floats]:
        siblings = find_siblings(facts)
        instances = self._features["learned"].extract_instances(facts)
        probabilities = np.zeros(get_options(facts, "learned").shape)
        probabilities[:, 0] = 1
        classifier = self._classifiers["learned"]
        probabilities[siblings] = predict_probabilities(classifier, instances, facts, "learned", siblings)
        return probabilities.argmax(axis=1), probabilities

    def explain_roles(self, parse: Parse, facts: Facts) -> list[ScoreTerm]:
        """Return the nearest training examples, each with its vote and the features in which it differs."""
        features = self._features["learned"]
        terms = []
        for candidate, instance in zip(find_siblings(facts).tolist(), features.extract_instances(facts), strict=True):
            for example, label, distance, vote in self._classifiers["learned"].find_neighbours(instance):
                values = zip(features.rules, example.split(), instance.split(), strict=True)
                differences = " ".join(f"{name}={unquote(stored)}" for name, stored, value in values if stored != value)
                text = f"example at distance {distance:.3f}: {differences or 'the same in every feature'}"
                terms.append(ScoreTerm(candidate, unquote(label), vote, "", text))
        return terms


def predict_probabilities(
    classifier: TimblClassifier, instances: Sequence[str], facts: Facts, layer: str, variables: Ints | slice
) -> Floats:
    """Return the normalized votes of `classifier` on `instances`, which describe `variables` of `layer` in `facts`."""
    names = facts.symbols.get_names("frame" if layer == "frame" else "role")
    codes = {escape_value(name): code for code, name in enumerate(names)}
    options = get_options(facts, layer)[variables]
    totals = np.where(options >= 0, SMOOTHING, 0.0)
    for row, row_options, votes in zip(totals, options.tolist(), classifier.count_votes(instances), strict=True):
        winner = classifier.select_winner(votes)
        for label, vote in votes.items():
            if codes[label] in row_options:
                row[row_options.index(codes[label])] += vote + TIE_BREAK_VOTE if label == winner else vote
    probabilities: Floats = totals / totals.sum(axis=1, keepdims=True)
    return probabilities
