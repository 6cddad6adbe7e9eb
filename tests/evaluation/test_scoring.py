import numpy as np
import pytest

from mln_srl.corpus.gold_document import GoldDocument
from mln_srl.document import Argument, Frame, Sentence, Span
from mln_srl.evaluation import measures
from mln_srl.evaluation.measures import (
    Counts,
    compute_intervals,
    count_by_key,
    count_by_sentence,
    run_paired_bootstrap,
    sum_counts,
)
from mln_srl.evaluation.scoring import Scorer

TEXT = 'Ana vendió "su coche" a un vino.'


def find_span(words):
    return Span(TEXT.index(words), TEXT.index(words) + len(words))


def build_argument(role, words, head):
    return Argument(role, find_span(words), find_span(head))


def test_heads_spans_and_false_positives():
    gold_arguments = [
        build_argument("arg0-agt", "Ana", "Ana"),
        build_argument("arg1", "su coche", "su"),
        build_argument("arg2-ben", "a un vino", "vino"),
    ]
    gold = GoldDocument([Sentence("", 0, TEXT, [Frame(find_span("vendió"), "vender", "A3", gold_arguments)])])
    predicted_arguments = [
        build_argument("arg0-cau", "Ana", "Ana"),
        build_argument("arg1-pat", '"su coche"', "coche"),
        build_argument("arg1-pat", "su", "su"),
        build_argument("arg2-ben", "un vino", "vino"),
    ]
    predicted = [
        Frame(find_span("vendió"), "vender", "A32", predicted_arguments),
        Frame(find_span("vino"), "venir", "B11", predicted_arguments[:1]),
    ]
    scorer = Scorer(gold)
    propositions = scorer.match_frames(predicted, {4: [(0, True), (15, True)]})
    head, span, predicates, frames = (
        sum_counts(count_by_sentence(measure, propositions, scorer))
        for measure in (
            measures.count_heads,
            measures.count_spans,
            measures.count_predicates,
            measures.count_matched_frames,
        )
    )
    assert head == Counts(gold=3, predicted=5, correct=2)
    assert span == Counts(gold=3, predicted=5, correct=1)
    assert predicates == Counts(gold=1, predicted=2, correct=1)
    assert count_by_key(propositions, lambda _, __, argument: argument.role)["arg0-cau"] == Counts(predicted=2)
    assert frames.scores["P"] == 100
    assert head.scores == pytest.approx({"P": 40, "R": 200 / 3, "F1": 50, "F0.5": 200 / 4.6})
    assert [match.stage for proposition in propositions for match in proposition.matches] == [
        "",
        "boundary",
        "role",
        "parse",
        "predicate",
    ]


@pytest.mark.parametrize(("candidates", "stage"), [([(0, True)], "role"), ([(0, False)], "parse"), ([], "candidate")])
def test_false_negative_is_attributed_to_its_stage(candidates, stage):
    gold = GoldDocument(
        [Sentence("", 0, TEXT, [Frame(find_span("vendió"), "", None, [build_argument("arg0", "Ana", "Ana")])])]
    )
    (proposition,) = Scorer(gold).match_frames([Frame(find_span("vendió"), "", None)], {4: candidates})
    assert [match.stage for match in proposition.matches] == [stage]


def test_targets_only_ignores_unmarked_predicates_and_requires_the_frame():
    seller = [build_argument("Seller", "Ana", "Ana")]
    scorer = Scorer(
        GoldDocument([Sentence("", 0, TEXT, [Frame(find_span("vendió"), "", "Commerce_sell", seller)])]), True
    )
    for name, correct in (("Commerce_sell", 1), ("Commerce_buy", 0)):
        propositions = scorer.match_frames(
            [Frame(find_span("vendió"), "", name, seller), Frame(find_span("vino"), "", "Food", seller)], {}
        )
        assert sum_counts(count_by_sentence(measures.count_heads, propositions, scorer)) == Counts(correct, 1, 1)


def test_bootstrap():
    correct = np.random.default_rng(1).binomial(4, 0.75, 400)
    counts = np.column_stack([correct, np.full(400, 4), np.full(400, 4)])
    low, high = compute_intervals({"head": counts})["head"]["P"]
    assert (low + high) / 2 == pytest.approx(25 * correct.mean(), abs=0.3)
    assert high - low == pytest.approx(2 * 1.96 * 25 * correct.std() / 20, rel=0.15)
    assert run_paired_bootstrap(counts, counts)["F1"] == (0, 1)
    for error_count, significant in ((1, False), (30, True)):
        baseline = counts.copy()
        baseline[:error_count, 0] = 0
        assert (run_paired_bootstrap(counts, baseline)["F1"].p < 0.05) == significant


def build_frame(word, pos):
    return Frame(find_span(word), "", None, [build_argument("arg0", "Ana", "Ana")], pos=pos)


VERB = build_frame("vendió", "VERB")
NOUN = build_frame("vino", "NOUN")
MISTAGGED_NOUN = build_frame("vino", "VERB")


@pytest.mark.parametrize(
    ("gold", "predicted", "predicates_given", "expected_headline", "expected_nouns"),
    [
        ([VERB], [VERB, NOUN], False, (1, 1, 1), (0, 0, 0)),
        ([VERB], [build_frame("vendió", "NOUN")], False, (0, 0, 1), (0, 0, 0)),
        ([VERB, NOUN], [VERB, NOUN], False, (1, 1, 1), (1, 1, 1)),
        ([VERB, NOUN], [VERB, MISTAGGED_NOUN], False, (1, 2, 1), (0, 0, 1)),
        ([VERB, NOUN], [VERB, MISTAGGED_NOUN], True, (1, 1, 1), (1, 1, 1)),
        ([NOUN], [VERB, NOUN], False, (1, 1, 1), (1, 1, 1)),
    ],
)
def test_verbs_and_nouns_are_scored_apart(gold, predicted, predicates_given, expected_headline, expected_nouns):
    scorer = Scorer(GoldDocument([Sentence("", 0, TEXT, gold)]), predicates_given=predicates_given)
    propositions = scorer.match_frames(predicted, {})
    nouns = [proposition for proposition in propositions if proposition.is_nominal]
    for subset, expected in ((scorer.select_headline(propositions), expected_headline), (nouns, expected_nouns)):
        assert sum_counts(count_by_sentence(measures.count_heads, subset, scorer)) == expected
