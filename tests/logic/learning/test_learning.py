import math

import pytest

from mln_srl.logic import MarkovLogic, UserError

WEATHER = "sky(day, kind!)\nrain(day)\n"
DAYS = [("Grey", True)] * 3 + [("Grey", False)] + [('"clear blue"', True)] + [('"clear blue"', False)] * 4
EVIDENCE = "\n".join(f"sky(D{n}, {sky})\n{'' if rain else '!'}rain(D{n})" for n, (sky, rain) in enumerate(DAYS))


def learn_program(text, evidence=EVIDENCE, query="rain"):
    program = MarkovLogic(text)
    return program.learn(program.evidence(evidence), query, deviation=1000)


def get_weights(program):
    return {rule.text: rule.weight for rule in program.program.rules}


def test_a_template_gets_the_log_odds_of_each_constant():
    expected = {"sky(d, Grey) => rain(d)": math.log(3), 'sky(d, "clear blue") => rain(d)': math.log(1 / 4)}
    assert get_weights(learn_program(WEATHER + "sky(d, +k) => rain(d)")) == pytest.approx(expected, abs=1e-4)


def test_fixed_and_hard_formulas_stay_and_count():
    program = learn_program(
        WEATHER + '#fixweight\n1 rain(d)\n0 sky(d, Grey) ^ rain(d)\nsky(d, "clear blue") v rain(d) v d = D3.'
    )
    weights = get_weights(program)
    assert weights["rain(d)"] == 1
    # The hard formula explains every rainy grey day, so what is left to learn is the dry one.
    assert weights["sky(d, Grey) ^ rain(d)"] < -5
    assert [rule.hard for rule in program.program.rules] == [False, False, True]


def test_tuffy_at_sign_fixes_a_weight():
    assert get_weights(learn_program(WEATHER + "@5 rain(d)")) == {"rain(d)": 5}


def test_a_functional_query_reproduces_the_frequencies():
    program = learn_program(WEATHER + "0 *rain(?d) ^ sky(?d, +?k)", query="sky")
    result = program.marginals(program.evidence("rain(Today)\n!rain(Tomorrow)"), "sky")[0]
    assert (result["sky(Today,Grey)"], result["sky(Tomorrow,Grey)"]) == pytest.approx((3 / 4, 1 / 5), abs=1e-4)


def test_bare_constants_of_a_pracmln_file_survive():
    program = learn_program(
        "a(t, u)\nb(t)\n0 a(+?x, big) ^ b(+?x)", "a(x1, big)\nb(x1)\n---\na(x1, big)\nb(x1)\n---\na(x1, big)", "b"
    )
    assert get_weights(program) == pytest.approx({'a("x1", "big") ^ b("x1")': math.log(2)}, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "evidence", "message"),
    [
        ("sky(d, Grey) => rain(d).", EVIDENCE, ":3:1: the training data breaks this hard formula"),
        ("0 rain(d)", EVIDENCE + "\n0.3 rain(D0x)", "soft evidence is not supported"),
        ("0 rain(d)\n0 rain(d)", EVIDENCE, "repeats"),
        ("0 sky(d, +k)", EVIDENCE + "\nrain(Today)", r"no value for sky\(Today, ...\)"),
    ],
)
def test_invalid_training_input_is_rejected(text, evidence, message):
    with pytest.raises(UserError, match=message):
        learn_program(WEATHER + text, evidence, None)
