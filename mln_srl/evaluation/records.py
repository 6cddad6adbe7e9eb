"""The typed records of an evaluation report. Their encoding by msgspec is the output of `--format json`."""

from msgspec import Struct, field

from mln_srl.evaluation.measures import Counts

SCORE_NAMES = ("P", "R", "F1", "F0.5")
# The fields of `Report` that hold one measure, in display order.
MEASURE_TITLES = {
    "head": "roles by head",
    "span": "roles by span",
    "span_by_token": "roles by token",
    "boundaries": "boundaries",
    "boundaries_by_token": "boundaries by token",
    "predicates": "predicates",
    "frames": "frames",
    "both_by_head": "roles and frames by head",
    "both": "roles and frames by span",
    "perfect": "perfect propositions",
}


class Significance(Struct):
    """The gain in a score over the baseline, and its two-sided p-value."""

    gain: float
    p: float


class Figures(Struct, omit_defaults=True):
    """Scores in percent, with their counts. Precision is None without predictions, and recall without gold items."""

    precision: float | None = field(name="P")
    recall: float | None = field(name="R")
    f1: float = field(name="F1")
    f_half: float = field(name="F0.5")
    correct: int
    predicted: int
    gold: int
    # By score name.
    interval: dict[str, list[float]] = {}
    test: dict[str, Significance] = {}

    @property
    def scores(self) -> dict[str, float | None]:
        """Each score by its name in `SCORE_NAMES`."""
        return dict(zip(SCORE_NAMES, (self.precision, self.recall, self.f1, self.f_half), strict=True))


class Precision(Struct, omit_defaults=True):
    """The percentage of predictions that are correct, or None if there are none."""

    precision: float | None = field(name="P")
    correct: int
    predicted: int
    # The mean confidence, in a band of confidence.
    mean: float | None = None


class CurvePoint(Struct):
    """The precision and recall of the roles whose confidence is at least `confidence`."""

    confidence: float
    precision: float = field(name="P")
    recall: float = field(name="R")


class Phrase(Struct, omit_defaults=True):
    """A predicate or argument, with offsets into its sentence."""

    start: int
    end: int
    text: str
    role: str | None = None


class MatchRecord(Struct):
    """A predicted and a gold argument in the `sentence` with this number, from 1. Either may be absent."""

    sentence: int
    text: str
    predicate: Phrase
    predicted: Phrase | None
    true: Phrase | None
    stage: str
    # `NO_PREDICATE` if that side lacks the predicate, and None if it names no frame.
    predicted_frame: str | None
    true_frame: str | None


class Comparison(Struct, omit_defaults=True):
    """The figures of a baseline, with the tests against it."""

    signature: str
    head: Figures
    span: Figures | None = None


class FlaitRun(Struct, omit_defaults=True):
    """One of FLaIT's runs, with or without the corrections, and the figures that are left for it to predict."""

    run: str
    rules: bool
    frame_labelling: Figures | None = field(default=None, name="FL")
    boundaries: Figures | None = field(default=None, name="BR")
    boundaries_by_token: Figures | None = field(default=None, name="BR token")
    arguments: Figures | None = field(default=None, name="AC")
    arguments_by_token: Figures | None = field(default=None, name="AC token")


class NounReport(Struct, omit_defaults=True):
    """The figures of nominal predicates."""

    head: Figures
    predicates: Figures
    roles: dict[str, Figures]
    stages: dict[str, int]
    errors: list[MatchRecord]
    span: Figures | None = None


class Report(Struct, omit_defaults=True, kw_only=True):
    """All the figures of one evaluation. docs/evaluation.md describes the fields."""

    signature: str
    notes: list[str]
    sentences: int
    arguments: int
    head: Figures
    span: Figures | None = None
    predicates: Figures
    frames: Figures | None = None
    both_by_head: Figures | None = None
    both: Figures | None = None
    perfect: Figures | None = None
    boundaries: Figures | None = None
    boundaries_by_token: Figures | None = None
    span_by_token: Figures | None = None
    frame_accuracy: float | None = None
    candidate_coverage: float
    nouns: NounReport | None = None
    # The accuracy of "polarity" and "modality" on the matched predicates that the corpus gives a modality.
    events: dict[str, Precision] = {}
    layers: dict[str, Figures]
    decided_by: dict[str, Precision]
    stages: dict[str, int]
    roles: dict[str, Figures]
    by_frame: dict[str, Figures]
    curve: list[CurvePoint]
    confidence: dict[str, Precision]
    # From the gold role to the predicted one.
    confusion: dict[str, dict[str, int]]
    frame_labelling: dict[str, Precision] = {}
    flait: list[FlaitRun] = []
    baseline: Comparison | None = None
    errors: list[MatchRecord]
    # The missing and spurious predicates and the wrong frames, without arguments.
    frame_errors: list[MatchRecord]


def list_measures(record: Report | NounReport | Comparison) -> dict[str, Figures]:
    """Return the figures of each measure that `record` has, by the measure's title."""
    return {title: figures for name, title in MEASURE_TITLES.items() if (figures := getattr(record, name, None))}


def build_figures(counts: Counts) -> Figures:
    """Return the rounded scores of `counts`."""
    precision, recall, f1, f_half = (round(score, 1) for score in counts.scores.values())
    return Figures(precision if counts.predicted else None, recall if counts.gold else None, f1, f_half, *counts)


def build_precision(correct: int, predicted: int) -> Precision:
    """Return the rounded precision of `correct` among `predicted` items."""
    return Precision(build_figures(Counts(correct, predicted)).precision, correct, predicted)
