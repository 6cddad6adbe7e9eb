"""The interface between the pipeline and a first layer."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from mln_srl.logic.grounding.facts import Facts
from mln_srl.rules.layer import ScoreTerm
from mln_srl.runtime.arrays import Floats, Ints
from mln_srl.syntax.parse import Parse

# `score` is this plus a log-probability. Its range bounds the weight that a correction needs to override it.
MAX_SCORE = 10.0


class FirstLayer(Protocol):
    """Predicts frames and roles. Values are columns, in the sense of `rules.layer.get_options`."""

    def predict_frames(self, parse: Parse, facts: Facts) -> Ints:
        """Return the frame of each predicate in `facts`."""

    def predict_roles(self, parse: Parse, facts: Facts) -> tuple[Ints, Floats]:
        """Return the role of each candidate in `facts`, and its probability of each role."""

    def explain_roles(self, parse: Parse, facts: Facts) -> list[ScoreTerm]:
        """Return the terms that determine the probabilities of `predict_roles`."""


@dataclass(frozen=True)
class FirstLayerOutput:
    """The first layer's result for each candidate: its role column, and the calibrated score of each column."""

    learned: Ints
    scores: Floats

    @property
    def probabilities(self) -> Floats:
        """The calibrated probability of each column."""
        probabilities: Floats = np.exp(self.scores - MAX_SCORE)
        return probabilities
