"""Measures what a change of rules fixes and breaks on a corpus."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from msgspec import Struct, field, structs

from mln_srl.document import Frame
from mln_srl.evaluation.evaluator import EvaluationResult, Evaluator
from mln_srl.evaluation.measures import sum_counts
from mln_srl.evaluation.records import MatchRecord, Phrase
from mln_srl.evaluation.report import describe_match
from mln_srl.evaluation.scoring import ArgumentMatch, Proposition
from mln_srl.formats.table import sanitize_for_terminal
from mln_srl.logic.language.program import Rule
from mln_srl.resources.language import NONE
from mln_srl.rules.loader import EVENT_DECISIONS, find_decision
from mln_srl.runtime.parallel import count_cores
from mln_srl.runtime.progress import show_progress

MAX_PHRASE_LENGTH = 60
# The kinds of change that concern a whole frame.
FRAME_KINDS = ("predicate", "frame", "negated", "modality", "tense")


class Change(MatchRecord):
    """A decision that two rule sets make differently. Unless `kind` is "role", each phrase is the predicate, with the
    value of the decision as its `role`.
    """

    before: Phrase | None
    kind: str


class RuleImpact(Struct):
    """The effect of one rule, given all the others. The gains are those of roles by head, in points."""

    location: str = field(name="place")
    text: str
    # The variables that the rule weighs on, and the frames that it changes, whether or not the corpus can judge them.
    fired: int
    changed: int
    fixed: int
    broken: int
    precision_gain: float = field(name="P")
    f1_gain: float = field(name="F1")
    # Under "fixed" and "broken".
    examples: dict[str, list[Change]]


def find_changes(
    evaluator: Evaluator, before: EvaluationResult, after: EvaluationResult
) -> tuple[list[Change], list[Change]]:
    """Return the decisions on the corpus of `evaluator` that are better `after`, and those better `before`."""
    fixed = []
    broken = []
    for old, new in _pair_propositions(before, after):
        for gain, change in (*_compare_frames(evaluator, old, new), *_compare_arguments(evaluator, old, new)):
            if gain > 0:
                fixed.append(change)
            else:
                broken.append(change)
    return fixed, broken


def _pair_propositions(before: EvaluationResult, after: EvaluationResult) -> Iterator[tuple[Proposition, Proposition]]:
    """Yield the pairs that differ. A false predicate that one side lacks is paired with an empty proposition."""
    old, new = (
        {(bool(item.gold), (item.gold or item.frame).predicate.start): item for item in result.propositions}
        for result in (before, after)
    )
    for key, proposition in (new | {key: item for key, item in old.items() if key not in new}).items():
        empty = proposition._replace(predicted=None, matches=[])
        pair = old.get(key, empty), new.get(key, empty)
        if pair[0].predicted != pair[1].predicted:
            yield pair


def _get_value(frame: Frame | None, kind: str) -> str | None:
    if frame is None:
        return None
    polarity = "negated" if frame.negated else "affirmed"
    values = "predicate", frame.name or NONE, polarity, frame.modality, frame.tense
    return values[FRAME_KINDS.index(kind)]


def _is_correct(proposition: Proposition, kind: str) -> bool:
    if kind == "frame":
        return proposition.is_frame_correct
    return _get_value(proposition.predicted, kind) == _get_value(proposition.gold, kind)


def _compare_frames(evaluator: Evaluator, old: Proposition, new: Proposition) -> Iterator[tuple[int, Change]]:
    kinds = ["predicate"]
    if (gold := new.gold) and old.predicted and new.predicted:
        # A corpus that gives no modality says nothing of polarity either.
        annotations = {"frame": gold.name, "negated": gold.modality, "modality": gold.modality, "tense": gold.tense}
        kinds = [kind for kind, annotation in annotations.items() if annotation]
    for kind in kinds:
        if gain := int(_is_correct(new, kind)) - int(_is_correct(old, kind)):
            record = describe_match(evaluator, new if new.predicted else old, ArgumentMatch(None, None))
            before, predicted, true = (
                structs.replace(record.predicate, role=_get_value(frame, kind)) if frame else None
                for frame in (old.predicted, new.predicted, new.gold)
            )
            fields = structs.asdict(structs.replace(record, predicted=predicted, true=true))
            yield gain, Change(**fields, before=before, kind=kind)


def _compare_arguments(evaluator: Evaluator, old: Proposition, new: Proposition) -> Iterator[tuple[int, Change]]:
    old_matches = _index_matches(old)
    new_matches = _index_matches(new)
    proposition = new if new.predicted or new.gold else old
    for key, match in (old_matches | new_matches).items():
        old_match = old_matches.get(key)
        if gain := _rank_match(new_matches.get(key)) - _rank_match(old_match):
            fields = structs.asdict(describe_match(evaluator, proposition, match))
            if key not in new_matches:
                fields["predicted"] = None
            before = describe_match(evaluator, proposition, old_match).predicted if old_match else None
            yield gain, Change(**fields, before=before, kind="role")


def _index_matches(proposition: Proposition) -> dict[tuple[bool, int], ArgumentMatch]:
    """A match with a gold argument is identified by that argument, and a false positive by its head."""
    matches = {}
    for match in proposition.matches:
        span = match.gold.span if match.gold else match.predicted and match.predicted.head
        matches[bool(match.gold), span.start if span else -1] = match
    return matches


def _rank_match(match: ArgumentMatch | None) -> int:
    """From the best: an exact span, a correct head, no prediction, a wrong role."""
    if match is None or match.predicted is None:
        return 0
    if not match.is_correct:
        return -1
    return 1 if match.stage else 2


def measure_impact(evaluator: Evaluator, rules: Sequence[Rule], max_examples: int) -> list[RuleImpact]:
    """Return the impact of each of the corrections `rules` on the corpus of `evaluator`, by leaving it out.

    Each lists up to `max_examples` fixed and broken decisions.
    """
    corrections = evaluator.labeller.corrections
    run_events = any(find_decision(rule) in EVENT_DECISIONS for rule in rules)
    complete = evaluator.evaluate(attribute_rules=False, run_events=run_events)
    firing_counts = complete.count_firings()
    scores = sum_counts(complete.by_head).scores

    def measure_rule(rule: Rule) -> RuleImpact:
        firing_count = firing_counts[str(rule.location)]
        without = complete
        if firing_count and rule.weight:
            program = replace(
                corrections.program, rules=[kept for kept in corrections.program.rules if kept is not rule]
            )
            without = evaluator.evaluate(None, corrections.replace_program(program), False, run_events)
        fixed, broken = find_changes(evaluator, without, complete)
        other_scores = sum_counts(without.by_head).scores
        # Adding 0.0 turns -0.0 into 0.0.
        gains = [round(scores[name] - other_scores[name], 2) + 0.0 for name in ("P", "F1")]
        pairs = _pair_propositions(without, complete)
        return RuleImpact(
            location=str(rule.location),
            text=rule.text,
            fired=firing_count,
            changed=sum(_summarize_frame(old.predicted) != _summarize_frame(new.predicted) for old, new in pairs),
            fixed=len(fixed),
            broken=len(broken),
            precision_gain=gains[0],
            f1_gain=gains[1],
            examples={"fixed": fixed[:max_examples], "broken": broken[:max_examples]},
        )

    impacts = []
    with show_progress("Leaving out each rule", len(rules)) as advance, ThreadPoolExecutor(count_cores()) as executor:
        for impact in executor.map(measure_rule, rules):
            impacts.append(impact)
            advance()
    return impacts


def _summarize_frame(frame: Frame | None) -> list[object]:
    """Confidences are omitted, since a rule that fires always moves them."""
    if frame is None:
        return []
    arguments = [(argument.role, argument.span) for argument in frame.arguments]
    return [*(_get_value(frame, kind) for kind in FRAME_KINDS), arguments, frame.extras]


def format_impacts(impacts: Sequence[RuleImpact]) -> Iterator[str]:
    """Yield the lines of a table of `impacts`, with their examples."""
    yield f"{'fired':>7}{'changed':>8}{'fixed':>7}{'broken':>7}{'P':>7}{'F1':>7}  rule"
    for impact in impacts:
        counts = f"{impact.fired:7}{impact.changed:8}{impact.fixed:7}{impact.broken:7}"
        gains = f"{impact.precision_gain:+7.2f}{impact.f1_gain:+7.2f}"
        yield f"{counts}{gains}  {sanitize_for_terminal(f'{impact.location} {impact.text}')}"
        for title, changes in impact.examples.items():
            yield from (f"{title:>14}  {_format_change(change)}" for change in changes)


def _format_change(change: Change) -> str:
    phrases = change.before, change.predicted, change.true
    before, after, true = (phrase.role if phrase else "none" for phrase in phrases)
    subject = change.predicate.text
    if change.kind == "role":
        text = (change.predicted or change.before or change.true or change.predicate).text
        subject += f" [{text if len(text) <= MAX_PHRASE_LENGTH else text[:MAX_PHRASE_LENGTH] + '…'}]"
    return sanitize_for_terminal(f"sentence {change.sentence}, {subject}: {before} -> {after}; true: {true}")
