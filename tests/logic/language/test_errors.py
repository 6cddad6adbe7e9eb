import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from programs import run_program

from mln_srl.errors import SourceError
from mln_srl.logic import MarkovLogic, UserError

HEADER = "t = {A, B}\nalpha(t)\nbeta(t)\nf(t, c!)\n"


@pytest.mark.parametrize(
    ("line", "column", "message"),
    [
        ('__import__("os") alpha(x)', 18, "unexpected 'alpha'"),
        ("1 alpah(x)", 3, "did you mean alpha?"),
        ("1 alpha(x, y)", 3, "alpha takes 1 arguments, not 2"),
        ("1 alpha(x) ^ beta(x) v alpha(y)", 22, "add brackets"),
        ("1 alpha(x) => beta(x) => alpha(y)", 23, "add brackets"),
        ("1 alpha(x", 10, "ends too soon; expected ',' or ')'"),
        ("1 alpha(x) beta(x)", 12, "expected an operator"),
        ("1 alpha(x) -> beta(x)", 12, "expected an operator (^ v => <=>)"),
        ("1 alpha(x).", 11, "takes no weight"),
        ("1,5 alpha(x)", 1, "decimal point"),
        ("log(0) alpha(x)", 1, "no value"),
        ("1e300 alpha(x)", 1, "a weight is at most"),
        ('1 alpha("A)', 9, "quote is never closed"),
        ("1 alpha(x) /* so", 12, "comment is never closed"),
        ("1 alpha(New York)", 13, "quotes around a constant with spaces"),
        ("1 f(x, x)", 8, "x is a variable of type t, but c is needed"),
        ("1 alpha(x) ^ x != y", 19, "y is in no atom"),
        ("1 alpha(x) ^ x < B", 18, "B is not a number"),
        ("1 EXIST y (alpha(y)) ^ beta(y)", 9, "also used outside"),
        ("1 EXIST y (alpha(x))", 9, "no atom in the scope uses it"),
        ("g(t!, c!)", 8, "only one argument"),
        ("@ alpha(x) v beta(x)", 1, "a weight must follow"),
        ("domSize(tt) alpha(x)", 1, "domSize needs a declared type, got tt; did you mean t?"),
        ("#fuzzy", 1, "fuzzy truth is not supported"),
        ("P(alpha(x)) = 0.3", 1, "probability constraints are not supported"),
        ("t MotherOf(t)", 1, "Alchemy's functions are not supported"),
        ("1 alpha(x) => beta(MotherOf(x))", 18, "Alchemy's functions are not supported"),
        ("1 alpha(x) => beta(x + 1)", 18, "Alchemy's arithmetic on terms is not supported"),
        ("1 alpha(x) ^ greaterThan(x, 2)", 14, "built-in predicate greaterThan is not supported"),
        ("$w alpha(x)", 1, "$variables are not supported"),
        ("alpha(x) :- beta(x).", 10, "Datalog and scoping rules are not supported"),
        ("w: alpha(x)", 1, "variable weights are not supported"),
        ("1 alpha(x), [x + 1 = 2] => beta(x)", 13, "arithmetic in filters is not supported"),
        ("# a note", 1, "a comment starts with //"),
        ('#include "none.mln"', 10, "no such file"),
        ('#include "test.mln"', 10, "cycle"),
        ("1 " + "(" * 5000 + "alpha(x)" + ")" * 5000, 43, "nest at most"),
        ("1 " + "(alpha(x) <=> " * 30 + "beta(x)" + ")" * 30, 1, "unfolds to over"),
        ("1 " + "EXIST x " * 100 + "alpha(x)", 323, "quantifiers"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_error_has_its_location(line, column, message):
    with pytest.raises(SourceError, match=f"test.mln:5:{column}: .*{re.escape(message)}"):
        MarkovLogic(HEADER + line, "test.mln")


def test_all_errors_are_reported_in_one_pass_with_carets():
    with pytest.raises(SourceError) as caught:
        MarkovLogic(HEADER + "1 alpah(x)\n1 beta(x\n2 beta(x)\n1 beta(x) ^\n  bta(x)", "test.mln")
    assert [diagnostic.location.line for diagnostic in caught.value.diagnostics] == [5, 6, 9]
    assert str(caught.value).endswith("did you mean beta?\n      bta(x)\n      ^")


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ("alpha(A)\nbta(A)", ":2:1: bta is not a declared predicate; did you mean beta"),
        ("alpha(A, B)", "takes 1 arguments"),
        ("alpha(A", "expected one atom"),
        ("alpha(A) beta(A)", ":1:10: expected one atom"),
        ("alpha(A)\n!alpha(A)", ":2:1: this contradicts"),
        ("f(A, R)\nf(A, G)", "an earlier line gives it R"),
        ("1.3 alpha(A)", r"a probability is in \[0, 1\], got 1.3"),
        ("0.3 alpha(A)\nalpha(A)", ":2:1: this contradicts"),
        ("0.7 f(A, R)\n0.7 f(A, G)", "the probabilities sum to 1.4"),
        ("0.7 alpha(A) = 2", "cannot be soft evidence"),
        ("A = f(B)", "Alchemy's functions are not supported"),
        ("alpha(A) = much", "expected a number"),
        ("!f(A, R)", "without a possible value"),
    ],
)
def test_invalid_evidence_is_rejected(evidence, message):
    with pytest.raises(UserError, match=message):
        run_program(HEADER, evidence, "alpha,f")


def test_a_contradiction_names_its_lines_and_no_others():
    with pytest.raises(SourceError, match="cannot hold together with") as caught:
        run_program(HEADER + "alpha(x) => beta(x).\nf(A, R).\nalpha(A).\n3 beta(x)\n!beta(x).", query="alpha,beta")
    assert [diagnostic.location.line for diagnostic in caught.value.diagnostics] == [5, 7, 9]


@pytest.mark.parametrize(
    ("text", "query", "message"),
    [
        (HEADER, "alpah", "did you mean alpha"),
        (HEADER + "alpha(x) => beta(x)", "alpha", "test.mln:5:1: this formula has no weight"),
        (HEADER + "1 beta(x) * alpha(x)", "alpha", "only an observed fact has a real value"),
        ("n = {1, ..., 1000}\np(n)\n1 p(a) ^ p(b) ^ p(c) ^ p(d)", "p", r"test.mln:3:1: .*about 1.0e\+12 groundings"),
        ("n = {1, ..., 900}\np(n)\n1 p(a) ^ p(b) ^ p(c)", "p", "test.mln:3:1: .*past the limit of 6,000,000"),
        ("n = {1, ..., 1000}\np(n, n, n)", "p", "1,000,000,000 atoms to infer, past the limit of 3,000,000; p has"),
    ],
)
def test_invalid_inference_is_rejected(text, query, message):
    with pytest.raises(UserError, match=message):
        run_program(text, query=query)


def test_unquoted_constant_gives_a_warning():
    (warning,) = MarkovLogic("prep(token, word)\n1 prep(a, durante)\n1 prep(tok, w1)").warnings
    assert 'durante is a variable used once; for the constant, write "durante"' in str(warning)


PIECES = st.sampled_from(
    [
        *["alpha(x)", "beta(y)", "f(x, +c)", "f(A, R)", "alpha(?x)", "x = y", "x < 2", "[x != y]", "t = {", "g(t, c?)"],
        *[
            "EXIST x ",
            "ATMOST 1 y ",
            "FORALL",
            " v ",
            " ^ ",
            " => ",
            "<=>",
            "1 ",
            "\n1 ",
            "\n-2.5 ",
            ".\n",
            "log(",
            "...",
        ],
        *[
            "#include ",
            "#fixweight\n",
            "@",
            "domSize(t)",
            "0.3 ",
            "#unique{",
            "//",
            "/*",
            "*/",
            "---\n",
            "= 0.5",
            "alpha|beta(x)",
            "é",
            "\0",
        ],
        *'()!*+,.?{}[]"\n\\=A1 ',
    ]
)
FUZZ = st.lists(PIECES | st.characters(codec="utf-8"), max_size=12).map("".join)
VALID = "1 alpha(x) ^ f(x, +c) => EXIST y (beta(y) ^ x != y)\nalpha(x) v !beta(x), [x != B].\nlog(2) alpha(x) * f(x, R)"


@st.composite
def mutate_text(draw, text):
    start = draw(st.integers(0, len(text)))
    return text[:start] + draw(FUZZ | PIECES) + text[start + draw(st.integers(0, 6)) :]


@settings(max_examples=1500)
@given(
    FUZZ | mutate_text(VALID),
    st.just("f(A, R)\nf(B, G)") | FUZZ | mutate_text("f(A, R)\n!beta(B)\n---\nt = {C}\nf(B, G)"),
)
def test_fuzzed_input_gives_a_result_or_a_user_error(text, evidence):
    try:
        result = run_program(HEADER + text, evidence, "alpha,beta")
    except UserError as error:
        assert str(error)
    else:
        assert all(0 <= probability <= 1 for world in result for probability in world.values())
