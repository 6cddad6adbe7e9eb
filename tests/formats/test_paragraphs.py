import pytest
from hypothesis import given
from hypothesis import strategies as st

from mln_srl.formats.paragraphs import MAX_PARAGRAPH_LENGTH, split_paragraphs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", []),
        (" \n\n \r\n", []),
        ("uno\ndos", ["uno\ndos"]),
        ("uno\r\ndos", ["uno\r\ndos"]),
        ("uno\n\ndos\n", ["uno", "dos\n"]),
        ("uno\r\n \r\ndos", ["uno", "dos"]),
        ("uno\r\rdos\fTres", ["uno", "dos", "Tres"]),
        (
            "Las obras\nEl puente se abrirá en mayo, dice el alcalde.",
            ["Las obras", "El puente se abrirá en mayo, dice el alcalde."],
        ),
        ("El alcalde del pueblo visitó a\nMaría ayer.", ["El alcalde del pueblo visitó a\nMaría ayer."]),
        ("Lo compró para\nMaría en la tienda de la esquina.", ["Lo compró para\nMaría en la tienda de la esquina."]),
        ("<p>Ana <b>vino</b></p><p>Luis no</p>", ["Ana <b>vino</b>", "Luis no"]),
        ("Tareas:\n- pintar la casa\n2. cerrar", ["Tareas:", "- pintar la casa", "2. cerrar"]),
    ],
)
def test_blank_line_heading_list_item_or_block_tag_ends_a_paragraph(text, expected):
    assert [paragraph.text for paragraph in split_paragraphs([text], "")] == expected


@given(st.text("ab \r\n"), st.integers(1, 5))
def test_paragraphs_do_not_depend_on_chunk_size(text, size):
    def split_words(chunks):
        paragraphs = list(split_paragraphs(chunks, ""))
        assert all(text[paragraph.start :].startswith(paragraph.text) for paragraph in paragraphs)
        return [paragraph.text.split() for paragraph in paragraphs]

    assert split_words([text[start : start + size] for start in range(0, len(text), size)]) == split_words([text])


@pytest.mark.parametrize("unit", ["Una frase corta. ", "palabra ", "x"])
def test_overlong_paragraph_is_cut_without_loss(unit, capsys):
    text = unit * (3 * MAX_PARAGRAPH_LENGTH // len(unit))
    paragraphs = list(split_paragraphs([text], ""))
    assert "".join(paragraph.text for paragraph in paragraphs) == text
    assert all(
        len(paragraph.text) <= MAX_PARAGRAPH_LENGTH and paragraph.text.endswith(unit) for paragraph in paragraphs
    )
    assert ("at offset 0 exceeds the limit" in capsys.readouterr().err) == ("." not in unit)
