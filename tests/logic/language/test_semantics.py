"""What each construct of the rule language means."""

import json
import math

import pytest
from programs import run_program

from mln_srl.logic import MarkovLogic, UserError

ONE = "t = {A}\na(t)\nb(t)\n"
TWO = "t = {A, B}\na(t)\nb(t)\n"


def compute_logistic(weight):
    return 1 / (1 + math.exp(-weight))


@pytest.mark.parametrize(
    ("text", "evidence", "expected"),
    [
        (ONE + "1 a(x)", "", 0.7311),
        (ONE + "a(x) v b(x).", "", 2 / 3),
        (ONE + "2 a(x) ^ b(x)", "", 0.8075),
        (ONE + "1000 a(x)", "", 1),
        (ONE + "1000 a(x)\n!a(x) v !b(x).\n2000 b(x)", "", 0),
        (ONE + "-1.5e0 a(x)", "", compute_logistic(-1.5)),
        (ONE + "1. a(x)\n.5!a(x)", "", compute_logistic(0.5)),
        (ONE + "log(0.9 / 0.1) a(x)", "", 0.9),
        (ONE + "(1 + 2) * -sqrt(exp(0)) (a(x))", "", compute_logistic(-3)),
        (ONE + "logx(0) a(x)\n100 a(x)", "", 0.5),
        (ONE + "-float('inf') a(x)", "", 0),
        (ONE + "1 *a(x)\n2 a(+x)", "", compute_logistic(2)),
        (ONE + "1 a|b(x)", "", compute_logistic(1)),
        (ONE + "unused(t, u)\n/* wait ...\n */ 1 a(x) // ... more", "", compute_logistic(1)),
        (ONE + "1 b(x) ^\n  b(x)\n\n  => a(x)", "b(A)", compute_logistic(1)),
        (ONE + "1 b(?x) => a(?x)", "1.0 b(A)", compute_logistic(1)),
        (ONE + "1 b(v) => a(v) v a(v)", '  b( "A" ).  // said twice\nb(A)', compute_logistic(1)),
        (ONE + "1 b(x) => a(x)", "0 b(A)", 0.5),
        (TWO + "1 b(y) => a(x)", "b(A)\nb(B)", compute_logistic(2)),
        (TWO + "1 b(y), [x != y] => a(x)", "b(A)\nb(B)", compute_logistic(1)),
        (TWO + "1 !b(y) v a(x), [x = y OR y = A]", "b(A)\nb(B)", compute_logistic(1)),
        (TWO + "1 b(?y) ^ ?x =/= ?y => a(?x)", "b(A)\nb(B)", compute_logistic(1)),
        (TWO + "#unique{+x, +y}\n1 a(+x) ^ b(+y)", "b(A)\nb(B)", compute_logistic(1)),
        (TWO + "EXIST x (a(x)).", "", 2 / 3),
        (TWO + "EXIST x a(x) ^ b(x).", "b(A)\n!b(B)", 1),
        (TWO + "ATMOST 1 x (a(x)).", "", 1 / 3),
        (TWO + "EXACTLY 2 x (a(x) v b(x)).", "b(B)\n!b(A)", 1),
        ("a(t)\ns(t)\n2 a(x) * s(x)", "s(A) = -0.25", compute_logistic(-0.5)),
        ("a(t)\ns(t)\n2 s(x) > 0.5 => a(x)\n1 s(x) = 0.7 => a(x)", "s(A) = 0.7", compute_logistic(3)),
        (
            "a(t)\ns(t, u)\n1 s(x, y) > 0.5 v s(x, y) < 0.2 => a(x)",
            "s(A, U) = 0.7\ns(A, V) = 0.3\ns(A, W) = 0.1",
            compute_logistic(2),
        ),
        (
            "u = {U, V, W}\na(t)\ns(t, u)\n1 !(s(x, y) > 0.5) => a(x)",
            "s(A, U) = 0.7\ns(A, V) = 0.3",
            compute_logistic(2),
        ),
        # Only the facts that have a value are visited: the domains would pass the limit on groundings.
        ("n = {1, ..., 2000}\na(t)\ns(n, n, n)\n1 s(i, j, k) > 0.5 => a(A)", "s(1, 2, 3) = 0.7", compute_logistic(1)),
        (
            "a(t)\nage(t, n!)\n2 age(x, n) ^ n >= 18 => a(x)\n1 age(x, n) ^ n < 9.5 => a(x)",
            "age(A, 100)",
            compute_logistic(2),
        ),
        ("n = {1, ..., 4}\na(t)\nc(n)\n1 !c(i) => a(A)", "c(2)", compute_logistic(3)),
        ("a(t)\nw(t, u)\n1 w(?x, ja!_) => a(?x)", "w(A, ja!_)", compute_logistic(1)),
        (ONE + "@2 a(x)", "", compute_logistic(2)),
        (TWO + "1 + 2 * logx(domSize(t)) a(x)", "t = {C}", compute_logistic(1 + 2 * math.log(3))),
        (ONE + "1 b(x) => a(x)", "b(A) = 0", 0.5),
        (ONE + "1 b(x) => a(x)", "b(A) = False", 0.5),
        (ONE + "1 b(x) => a(x)", "b(A) = 1", compute_logistic(1)),
        (ONE + "1 b(x) < 0.5 => a(x)", "b(A) = 0", compute_logistic(1)),
        (ONE, "0.3 a(A)", 0.3),
        (ONE, "0.3 !a(A)", 0.7),
        (ONE + "1 a(x)", "0.3 a(A)", compute_logistic(1 + math.log(3 / 7))),
        (TWO + "b(x) <=> a(x).", "0.3 b(A)", 0.3),
        # A predicate stays closed when some of its atoms are soft.
        (TWO + "b(x) <=> a(x).", "0.3 b(B)", 0),
        ("c = {R, G, B}\na(t)\nf(t, c!)\nf(x, R) <=> a(x).", "0.6 f(A, G)", 0.2),
        ("c = {R, G, B}\na(t)\nf(t, c!)\nf(x, R) <=> a(x).", "0.6 f(A, G)\n0.4 f(A, R)", 0.4),
        ("a(t)\n1 a(x)", "t = {A,\n B}", compute_logistic(1)),
    ],
)
def test_marginal_of_each_construct(text, evidence, expected):
    query = "a,b" if "b(t)" in text and not evidence else "a"
    assert run_program(text, evidence, query)[0]["a(A)"] == pytest.approx(expected, abs=1e-4)


def test_domain_size_and_soft_evidence_belong_to_each_world():
    result = run_program("a(t)\ndomSize(t) a(x)", "t = {A}\n---\nt = {A, B}\n---\n0.25 a(A)", "a")
    expected = [compute_logistic(weight) for weight in (1, 2, 1 - math.log(3))]
    assert [world["a(A)"] for world in result] == pytest.approx(expected)


def test_real_value_that_no_formula_reads_is_rejected():
    with pytest.raises(UserError, match=r"for a probability, write 0\.7 b"):
        run_program(ONE + "1 b(x) => a(x)", "b(A) = 0.7", "a")


def test_map_of_a_conjunction():
    assert run_program(ONE + "2 a(x) ^ b(x)", query="a,b", most_probable=True)[0] == {"a(A)": 1, "b(A)": 1}


def test_quoted_and_accented_constants():
    text = 'w(word)\n1 w("cafe\u0301")\n2 w("l\'aigua")\n3 w(Città)\n4 w("a // b")'
    expected = {'w("café")': 1, 'w("l\'aigua")': 2, "w(Città)": 3, 'w("a // b")': 4}
    assert run_program(text, query="w")[0] == pytest.approx(
        {atom: compute_logistic(weight) for atom, weight in expected.items()}
    )


@pytest.mark.parametrize(("mark", "expected"), [("!", 1 / 2), ("?", 1 / 3)])
def test_functional_arguments(mark, expected):
    assert run_program(f"c = {{R, G}}\nt = {{A}}\nf(c{mark}, t)", query="f")[0]["f(R,A)"] == pytest.approx(expected)


def test_which_predicates_are_closed():
    text = "t = {A}\nc = {R, G}\na(t)\nb(t)\n*shut(t)\nf(t, c!)\n"
    assert run_program(text + "b(x) <=> a(x).", query="a")[0] == {"a(A)": 0}
    assert run_program(text + "b(x) <=> a(x).", query="a", open_world=True)[0] == {"a(A)": 0.5}
    assert run_program(text + "shut(x) <=> a(x).", query="a", open_world=True)[0] == {"a(A)": 0}
    assert run_program(text + "f(x, R) <=> a(x).", query="a")[0] == {"a(A)": 0.5}


def test_includes_are_relative_to_their_file(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "main.mln").write_text('#include "sub/one.mln"\n1 a(x)')
    (tmp_path / "sub" / "one.mln").write_text('#include "two.mln"')
    (tmp_path / "sub" / "two.mln").write_bytes(b"\xef\xbb\xbf" + ONE.replace("\n", "\r\n").encode())
    program = MarkovLogic.load(tmp_path / "main.mln")
    assert program.marginals(program.evidence(""), ["a"])[0]["a(A)"] == pytest.approx(compute_logistic(1))


def test_the_tuffy_rules_of_dini_et_al_run_as_printed():
    text = """
    *evoke(sentence, token, unit)
    *evokedFrame(sentence, token, frame)
    *dep(sentence s, token head, token dependent, function f)
    assignT(sentence, token, token, element)
    11 !evoke(v0, v1, Statement_proclamare) v !dep(v0, v1, v2, SUBJ) v assignT(v0, v1, v2, Speaker)
    -2 !evoke(v0, v1, Statement_dire) v !dep(v0, v1, v2, OBJ) v assignT(v0, v1, v2, Occasion)
    13 !evokedFrame(v0, v1, GivingFr) v !dep(v0, v1, v2, OBJ) v assignT(v0, v1, v2, Theme)"""
    evidence = """evoke(1, 2, Statement_proclamare)\ndep(1, 2, 1, SUBJ)
    evoke(1, 4, Statement_dire)\ndep(1, 4, 5, OBJ)\nevokedFrame(1, 7, GivingFr)\ndep(1, 7, 8, OBJ)"""
    marginals = {atom: p for atom, p in run_program(text, evidence, "assignT")[0].items() if p != 0.5}
    weights = {"assignT(1,2,1,Speaker)": 11, "assignT(1,4,5,Occasion)": -2, "assignT(1,7,8,Theme)": 13}
    assert marginals == pytest.approx({atom: compute_logistic(weight) for atom, weight in weights.items()})


def test_formula_past_the_case_limit():
    names = [f"o{n}" for n in range(12)]
    text = ONE + "\n".join(f"{name}(t)" for name in names) + "\n" + " ^ ".join(f"({name}(x) v a(x))" for name in names)
    all_facts = "\n".join(f"{name}(A)" for name in names)
    assert run_program(text + ".", all_facts, "a")[0] == {"a(A)": 0.5}
    assert run_program(text + ".", all_facts.replace("o11", "!o11"), "a")[0] == {"a(A)": 1}


@pytest.mark.parametrize("index", range(8))
def test_marginals_match_pracmln(shared, index):
    case = json.loads((shared / "mln" / "expected.json").read_text())[index]
    program = MarkovLogic.load(shared / "mln" / case["mln"])
    evidence = program.load_evidence(shared / "mln" / case["db"])
    result = program.marginals(evidence, case["query"], open_world=not case["non_query_closed_world"])
    assert result[0] == pytest.approx(case["marginals"], abs=1e-6)
