"""The options of training, and what a learner returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mln_srl.logic.learning.weights import Weights
from mln_srl.resources.model import Calibration, Model


@dataclass(frozen=True)
class TrainingConfig:
    """The options of training."""

    learner: str = "mln"
    # What the corpus supplies, so that the model need not predict it: "syntax", "predicates".
    given: frozenset[str] = frozenset()
    credits: Sequence[str] = ()
    # A model to adapt.
    base: Model | None = None
    # The encoder that parses the corpus. Without one, spaCy does.
    encoder: Path | None = None
    # The upper bound of the weight of the encoder's evidence.
    max_encoder_weight: float = float("inf")
    timbl_settings: str | None = None
    timbl_features: Path | None = None


@dataclass(frozen=True)
class LearnerResult:
    """The parts of a model that a learner of frames and roles produces. The fields are those of `Model`."""

    calibration: Calibration
    templates: dict[str, list[Path]]
    weights: dict[str, Weights] = field(default_factory=dict)
    files: dict[str, bytes] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
