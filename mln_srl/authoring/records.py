"""The typed records of an explanation. Their encoding by msgspec is the output of `explain --format json`."""

from msgspec import Struct, field


class Reason(Struct, omit_defaults=True):
    """The `weight` that one grounding of the rule or template `text` adds to a score."""

    weight: float
    # "file:line", or empty if the term comes from no file.
    location: str = field(name="place")
    text: str
    # What the weight is for, where that is not the role, or the predicate itself, that the reason is listed under.
    value: str = ""


class UnfiredRule(Struct):
    """The first condition, `literal`, of a rule that does not fire, and the facts that hold `instead`."""

    location: str = field(name="place")
    literal: str
    # The number of conditions that hold before it.
    passed: int
    instead: list[str]


class RoleScore(Struct):
    """The score of one role of a candidate. `weights`, `adjustment` and `corrections` add up to `total`."""

    role: str
    weights: list[Reason]
    adjustment: float
    score: float
    # The probability before the corrections.
    first_layer: float
    corrections: list[Reason]
    total: float
    # The probability after the corrections.
    belief: float
    meta: list[Reason]


class FrameScore(Struct):
    """The first layer's probability of one frame of a predicate, and the sum of the corrections for it."""

    frame: str
    first_layer: float
    corrections: float


class Word(Struct):
    """A token, under its `name` in facts. `head` is the name of its governor, and empty for a root."""

    name: str
    start: int
    text: str
    lemma: str
    pos: str
    label: str
    head: str


class WordExplanation(Word):
    """A token. Unless it is a predicate, `reasons` and `unfired` say why not."""

    reasons: list[Reason] = []
    unfired: list[UnfiredRule] = []
    # The first layer's probability that it is a predicate, or None if only a rule can make it one.
    predicate_probability: float | None = None


class CandidateExplanation(Word):
    """The head of a candidate, with the scores of its final role and of the `rivals`, the final role first."""

    role: str
    confidence: float
    decided_by: str
    rivals: list[RoleScore]
    # The requested roles that the frame lacks.
    impossible: list[str]
    # The meta-rule that most favours the result.
    settled_by: Reason | None
    facts: list[str]
    unfired: list[UnfiredRule]


class ImplicitArgument(Struct):
    """An extra of a frame. A dropped subject has its person and number as `text`."""

    kind: str
    role: str | None
    text: str


class PredicateExplanation(Word):
    """A predicate, with the `reasons` for each decision about it, by the name of the decision."""

    frame: str
    candidates: list[CandidateExplanation]
    predicate_probability: float | None
    # The final frame first.
    frames: list[FrameScore]
    negated: bool
    modality: str
    tense: str | None
    extras: list[ImplicitArgument]
    # False if the output omits the predicate, for lack of a probable frame.
    is_reported: bool
    reasons: dict[str, list[Reason]]
    unfired: list[UnfiredRule]


class SentenceExplanation(Struct):
    """A sentence, with its facts in the syntax of rules."""

    start: int
    text: str
    words: list[WordExplanation]
    facts: list[str]
    predicates: list[PredicateExplanation]
