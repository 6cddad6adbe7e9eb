"""Counts, taken once for each sentence, and the scores and intervals that derive from them.

A measure takes a proposition and its scorer, and returns the counts (correct, predicted, gold).
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mln_srl.document import Argument, Frame
from mln_srl.evaluation.scoring import ArgumentMatch, Proposition, Scorer
from mln_srl.runtime.arrays import Floats, Ints

BOOTSTRAP_SAMPLES = 1_000
WORD = re.compile(r"\w+")

CountRow = tuple[int, int, int]
Measure = Callable[[Proposition, Scorer], CountRow]


class Counts(NamedTuple):
    """The numbers of correct, predicted and gold items."""

    correct: int = 0
    predicted: int = 0
    gold: int = 0

    @property
    def scores(self) -> dict[str, float]:
        """P, R, F1 and F0.5 in percent. A score whose divisor is 0 is 0."""
        return {name: float(value) for name, value in compute_scores(np.array(self)).items()}


class PairedTest(NamedTuple):
    """The gain in a score over a baseline, and its two-sided p-value."""

    gain: float
    p: float


def compute_scores(counts: Ints | Floats) -> dict[str, Floats]:
    """Return P, R, F1 and F0.5 in percent, for `counts` whose last axis is (correct, predicted, gold)."""
    correct, predicted, gold = np.moveaxis(counts, -1, 0)
    divisors = {"P": predicted, "R": gold, "F1": (predicted + gold) / 2, "F0.5": 0.8 * predicted + 0.2 * gold}
    return {name: 100 * correct / np.where(divisor > 0, divisor, 1) for name, divisor in divisors.items()}


def count_heads(proposition: Proposition, _: Scorer) -> CountRow:
    """Count the roles by head."""
    return _count_arguments(proposition, sum(match.is_correct for match in proposition.matches))


def count_spans(proposition: Proposition, _: Scorer) -> CountRow:
    """Count the roles by span."""
    return _count_arguments(proposition, sum(match.is_exact for match in proposition.matches))


def count_predicates(proposition: Proposition, _: Scorer) -> CountRow:
    """Count the predicate."""
    predicted, gold = int(bool(proposition.predicted)), int(bool(proposition.gold))
    return min(predicted, gold), predicted, gold


def count_frames(proposition: Proposition, _: Scorer) -> CountRow:
    """Count the frame, unless the corpus has the predicate without one."""
    is_named = bool(proposition.gold and proposition.gold.name)
    is_predicted = bool(proposition.predicted) and (is_named or not proposition.gold)
    return int(proposition.is_frame_correct), int(is_predicted), int(is_named)


def count_matched_frames(proposition: Proposition, _: Scorer) -> CountRow:
    """Count the frame of a matched predicate, so that precision is the frame accuracy."""
    total = int(bool(proposition.predicted and proposition.gold and proposition.gold.name))
    return int(proposition.is_frame_correct), total, total


def count_heads_and_frames(proposition: Proposition, scorer: Scorer) -> CountRow:
    """Count the roles by head and the frame together, as CoNLL-2009's labelled F1 does."""
    return _add_rows(count_heads(proposition, scorer), count_frames(proposition, scorer))


def count_spans_and_frames(proposition: Proposition, scorer: Scorer) -> CountRow:
    """Count the roles by span and the frame together, as SemEval-2007 does."""
    return _add_rows(count_spans(proposition, scorer), count_frames(proposition, scorer))


def count_perfect_propositions(proposition: Proposition, scorer: Scorer) -> CountRow:
    """Count the predicate as correct if all its roles and spans are."""
    matched, predicted, gold = count_predicates(proposition, scorer)
    return matched if all(match.is_exact for match in proposition.matches) else 0, predicted, gold


def count_boundaries(proposition: Proposition, scorer: Scorer) -> CountRow:
    """Count the spans, whatever their roles."""
    spans = [argument.span for argument in _list_arguments(proposition.predicted)]
    golds = _list_arguments(proposition.gold)
    correct = sum(any(scorer.is_same_span(span, gold.span) for span in spans) for gold in golds)
    return _count_arguments(proposition, correct)


def count_boundary_tokens(proposition: Proposition, scorer: Scorer) -> CountRow:
    """Count each word of each span, whatever its role."""
    return _count_tokens(proposition, scorer, lambda _: "")


def count_role_tokens(proposition: Proposition, scorer: Scorer) -> CountRow:
    """Count each word of each span with its role."""
    correct, predicted, gold = _count_tokens(proposition, scorer, lambda argument: argument.role)
    return correct if proposition.is_frame_correct or not scorer.targets_only else 0, predicted, gold


def count_polarities(proposition: Proposition, _: Scorer) -> CountRow:
    """Count the polarity of a matched predicate, if the corpus annotates its event."""
    return _count_event_property(proposition, lambda frame: frame.negated)


def count_modalities(proposition: Proposition, _: Scorer) -> CountRow:
    """Count the modality of a matched predicate, if the corpus annotates its event."""
    return _count_event_property(proposition, lambda frame: frame.modality)


def count_by_sentence(measure: Measure, propositions: Sequence[Proposition], scorer: Scorer) -> Ints:
    """Return a row (correct, predicted, gold) under `measure` of `propositions` for each sentence of `scorer`."""
    counts = np.zeros((len(scorer.gold.sentences), 3), np.int64)
    rows = np.array([measure(proposition, scorer) for proposition in propositions], np.int64).reshape(-1, 3)
    np.add.at(counts, np.array([proposition.sentence for proposition in propositions], int), rows)
    return counts


def count_total(measure: Measure, propositions: Iterable[Proposition], scorer: Scorer) -> Counts:
    """Return the counts under `measure` of all of `propositions`, which `scorer` matched."""
    return Counts(*map(sum, zip(*(measure(proposition, scorer) for proposition in propositions), strict=True)))


def sum_counts(counts: Ints) -> Counts:
    """Return the sum of the rows of `counts`."""
    return Counts(*counts.sum(axis=0).tolist())


def count_by_key(
    propositions: Iterable[Proposition], get_key: Callable[[Proposition, ArgumentMatch, Argument], str]
) -> dict[str, Counts]:
    """Return the counts by head of `propositions`, grouped by `get_key` of each argument, the most frequent first."""
    counts: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    for proposition in propositions:
        for match in proposition.matches:
            if match.is_correct and match.gold:
                row = counts[get_key(proposition, match, match.gold)]
                row[0] += 1
                row[1] += 1
            elif match.predicted:
                counts[get_key(proposition, match, match.predicted)][1] += 1
            if match.gold:
                counts[get_key(proposition, match, match.gold)][2] += 1
    return {key: Counts(*row) for key, row in sorted(counts.items(), key=lambda item: (-item[1][2], item[0]))}


def compute_intervals(counts: Mapping[str, Ints]) -> dict[str, dict[str, list[float]]]:
    """Return a 95% bootstrap interval of each score, for each measure's `counts` by sentence."""
    scores = compute_scores(_resample_totals(np.hstack(list(counts.values()))).reshape(BOOTSTRAP_SAMPLES, -1, 3))
    bounds = {
        score: np.percentile(samples, [2.5, 97.5], axis=0).round(1).T.tolist() for score, samples in scores.items()
    }
    return {name: {score: pairs[index] for score, pairs in bounds.items()} for index, name in enumerate(counts)}


def run_paired_bootstrap(counts: Ints, baseline_counts: Ints) -> dict[str, PairedTest]:
    """Return, for each score, the test of `counts` against `baseline_counts`, both by sentence."""
    samples = _resample_totals(np.hstack([counts, baseline_counts]))
    baseline_scores = compute_scores(samples[:, 3:])
    tests = {}
    for name, scores in compute_scores(samples[:, :3]).items():
        gain = sum_counts(counts).scores[name] - sum_counts(baseline_counts).scores[name]
        # With no difference, every sample is as extreme as the gain of 0, and p is 1.
        extreme_count = np.count_nonzero(np.abs(scores - baseline_scores[name] - gain) >= abs(gain))
        tests[name] = PairedTest(round(gain, 2), round((int(extreme_count) + 1) / (BOOTSTRAP_SAMPLES + 1), 3))
    return tests


def _list_arguments(frame: Frame | None) -> list[Argument]:
    return frame.arguments if frame else []


def _count_arguments(proposition: Proposition, correct: int) -> CountRow:
    return correct, len(_list_arguments(proposition.predicted)), len(_list_arguments(proposition.gold))


def _add_rows(first: CountRow, second: CountRow) -> CountRow:
    return first[0] + second[0], first[1] + second[1], first[2] + second[2]


def _count_event_property(proposition: Proposition, get_value: Callable[[Frame], object]) -> CountRow:
    # Only a corpus that gives the modality is known to mark negation too.
    if not proposition.predicted or not proposition.gold or not proposition.gold.modality:
        return 0, 0, 0
    return int(get_value(proposition.predicted) == get_value(proposition.gold)), 1, 1


def _count_tokens(proposition: Proposition, scorer: Scorer, get_label: Callable[[Argument], str]) -> CountRow:
    predicted, gold = (
        {
            (word.start(), get_label(argument))
            for argument in _list_arguments(frame)
            for word in WORD.finditer(scorer.gold.text, argument.span.start, argument.span.end)
        }
        for frame in (proposition.predicted, proposition.gold)
    )
    return len(predicted & gold), len(predicted), len(gold)


def _resample_totals(counts: Ints) -> Floats:
    """The seed is fixed, so that any two arrays of counts get the same samples of sentences."""
    generator = np.random.default_rng(0)
    size = len(counts)
    values = counts.astype(float)
    weights = (np.bincount(generator.integers(size, size=size), minlength=size) for _ in range(BOOTSTRAP_SAMPLES))
    return np.array([weight @ values for weight in weights])
