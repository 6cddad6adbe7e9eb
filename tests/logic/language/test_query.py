import pytest
from programs import run_program

from mln_srl.logic import UserError

PROGRAM = 't = {A, "b c"}\nlikes(t, t)\nhappy(t)\n'


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("happy", ['happy("b c")', "happy(A)"]),
        ("likes(x, A)", ['likes("b c",A)', "likes(A,A)"]),
        ("likes(?x, ?x)", ['likes("b c","b c")', "likes(A,A)"]),
        ('likes(A, "b c"), happy(A) // a comment\r\n\r\nhappy(A).', ["happy(A)", 'likes(A,"b c")']),
        (["happy(A)", "happy(Nobody)"], ["happy(A)"]),
    ],
)
def test_query_selects_atoms(query, expected):
    assert list(run_program(PROGRAM, query=query)[0]) == expected


@pytest.mark.parametrize(
    ("query", "message"),
    [("happy\nlikes(x)", ":2:1: likes takes 2"), ("likes(x,", "unexpected '\\('"), (" ", "query is empty")],
)
def test_invalid_query_is_rejected(query, message):
    with pytest.raises(UserError, match=message):
        run_program(PROGRAM, query=query)
