from pathlib import Path

import pytest
from sentences import TINY, label_text

from mln_srl.corpus.reader import read_corpus
from mln_srl.evaluation.evaluator import Evaluator
from mln_srl.evaluation.incremental import IncrementalEvaluator
from mln_srl.pipeline.labeller import Labeller, LabellerConfig

RULES = Path("mine.mln")
ITALIAN = "Anna ha versato una somma alla banca. Il treno parte da Roma. Luca compra il pane."


def summarize(result):
    return [
        (item.predicted, item.gold) if not item.predicted else (item.predicted.name, *summarize_matches(item))
        for item in result.propositions
    ]


def summarize_matches(proposition):
    return [
        (match.predicted and (match.predicted.role, match.predicted.span), match.gold, match.stage)
        for match in proposition.matches
    ]


@pytest.fixture(scope="module")
def evaluators():
    spanish, italian = (Labeller(LabellerConfig(code, rules=(RULES,)), {RULES: ""}) for code in ("es", "it"))
    sentences = label_text(italian, ITALIAN)
    for frame in (frame for sentence in sentences for frame in sentence.frames):
        frame.modality = None
    return {"es": Evaluator(spanish, read_corpus([TINY])), "it": Evaluator(italian, sentences)}


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("es", '20 lemma(p, "vender") ^ dep(p, a, OBJ) => assign(p, a, "argM-ins")'),
        ("es", '20 lemma(p, "vender") ^ dep(p, a, OBJ) ^ assign(p, b, "arg0-agt") => assign(p, a, None)'),
        ("es", '20 lemma(p, "vender") => frame(p, D31)'),
        ("es", '20 lemma(p, "vender") => !predicate(p)'),
        ("es", '20 lemma(p, "vender") ^ lemma(a, "coche") => !candidate(p, a)'),
        ("es", '20 lemma(p, "coche") => predicate(p)\n20 dep(p, a, SUBJ) => assign(p, a, None)'),
        ("it", '20 lemma(p, "partire") => frame(p, Giving)'),
        ("it", '20 lemma(a, "somma") ^ candidate(p, a) => assign(p, a, None)'),
    ],
)
def test_adding_or_removing_a_rule_matches_a_full_evaluation(evaluators, code, rule):
    evaluator = evaluators[code]
    labellers = [evaluator.labeller, evaluator.labeller.replace_texts({RULES: rule})]
    expected = [summarize(evaluator.evaluate(labeller)) for labeller in labellers]
    assert expected[0] != expected[1]
    for reference, edited in ((0, 1), (1, 0)):
        result = IncrementalEvaluator(evaluator, labellers[reference]).evaluate(labellers[edited])
        assert result.analyses == []
        assert summarize(result) == expected[edited]
