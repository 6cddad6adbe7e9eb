import pytest

from mln_srl.resources.language import load_language
from mln_srl.syntax.tokenizer import Tokenizer, split_chunks


def tokenize(code, text):
    return Tokenizer(load_language(code).tokenizer).tokenize(text)


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("es", "¿Pagó 3,5% en EE.UU.?", "¿ Pagó 3,5 % en EE.UU. ?"),
        ("es", "Habló del local.La dueña calló...", "Habló del local . La dueña calló ..."),
        ("es", "Escribe a ana@example.org o a J. Pérez.", "Escribe a ana@example.org o a J. Pérez ."),
        ("ca", "Porta'm l'aigua i ves-te'n.", "Porta 'm l' aigua i ves -te 'n ."),
        ("ca", "El col·lega nord-americà estima l'art.", "El col·lega nord-americà estima l' art ."),
        ("it", "La Bianchi S.p.A. e' un po' cara.", "La Bianchi S.p.A. e' un po' cara ."),
        ("it", "Disse 'basta' all'alba.", "Disse ' basta ' all' alba ."),
    ],
)
def test_tokens_slice_the_text(code, text, expected):
    tokens = tokenize(code, text)
    assert tokens.forms == expected.split()
    assert [text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)] == tokens.forms


def test_encoder_reads_the_word_of_an_abbreviation():
    assert tokenize("ca", "La Dra. Roig cita l'art. 4").words == ["La", "doctora", "Roig", "cita", "l'", "article", "4"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Llegó tarde. Nadie habló.", [(0, 3, []), (3, 6, [])]),
        ("Llamó al Cnel. Ruiz", [(0, 5, [4])]),
        ("llegó tarde. nadie habló", [(0, 5, [3])]),
        ('Dijo: "Llueve. Hace frío". Salió', [(0, 9, [5]), (9, 10, [])]),
        ("", []),
    ],
)
def test_only_certain_boundaries_end_a_chunk(text, expected):
    assert list(split_chunks(tokenize("es", text))) == expected


def test_apostrophe_for_an_accent_is_read_as_the_accent():
    assert tokenize("it", "Lo comprera' se e' un po' caro").words == ["Lo", "comprerà", "se", "è", "un", "po'", "caro"]
