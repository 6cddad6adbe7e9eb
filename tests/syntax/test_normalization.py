import unicodedata

import pytest

from mln_srl.resources.language import load_language
from mln_srl.syntax.normalization import normalize_text

SPANISH = load_language("es")


@pytest.mark.parametrize(
    ("code", "source", "expected"),
    [
        ("es", " La\r\nempresa  entregó\u00a0todo ", "La empresa entregó todo"),
        ("es", "ANA VENDIÓ SU COCHE", "Ana vendió su coche"),
        ("es", "Dijo que NO, NO LO HARÁ NUNCA.", "Dijo que no, no lo hará nunca."),
        ("es", "La ONU, OTAN, UE firmaron.", "La ONU, OTAN, UE firmaron."),
        ("es", "Lo apoyan PP/PSOE/IU y CC OO, UGT, USO.", "Lo apoyan PP/PSOE/IU y CC OO, UGT, USO."),
        ("es", "La ONU lo dijo en https://example.org/a?b=1.", "La ONU lo dijo en Internet."),
        ("es", "Ana 🙂 vino🎉.", "Ana vino."),
        ("ca", "col.labora i coŀlabora i col•labora", "col·labora i col·labora i col·labora"),
        ("ca", "COL.LABORA", "Col·labora"),
        ("ca", "el local.La policia", "el local.La policia"),
        ("es", "el local.la policía", "el local.la policía"),
        ("es", "la em-\npresa", "la empresa"),
        ("es", "Ana \x1b[1;32mvino\x1b[0m.", "Ana vino."),
        ("es", 'Ana <b>vio</b> su<br/><a href="/a">coche</a>, si 2 <3.', "Ana vio su coche, si 2 <3."),
        ("es", "Vendi&oacute;&nbsp; AT&T.", "Vendió AT&T."),
        ("es", "\ufeffen\u00adtre\u200bgó", "entregó"),
        ("es", unicodedata.normalize("NFD", "vendió el año"), "vendió el año"),
        ("ca", "«sí» y “no”, l’àvia", '"sí" y "no", l\'àvia'),
    ],
)
def test_normalize_text(code, source, expected):
    text, starts, ends = normalize_text(source, 7, load_language(code))
    assert text == expected
    assert len(starts) == len(ends) == len(expected)
    assert source[starts[0] - 7 : ends[-1] - 7] == source.strip(" \ufeff")


def test_offsets_compose_across_markup_and_spaces():
    source = "<b>Ana</b>   vendi&oacute; todo"
    text, starts, ends = normalize_text(source, 0, SPANISH)
    assert source[starts[text.index("v")] : ends[text.index("ó")]] == "vendi&oacute;"


@pytest.mark.parametrize(("source", "expected"), [("<br>" * 200 + "Ana vino.", "Ana vino."), ("<br>", "")])
def test_leading_tags_are_removed(source, expected):
    assert normalize_text(source, 0, SPANISH).text == expected
