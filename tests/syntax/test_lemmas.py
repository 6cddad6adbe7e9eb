import pytest

from mln_srl.resources.language import load_language
from mln_srl.syntax.lemmas import VerbLexicon, collect_verb_lemmas

CORPUS = """vendieron:vender comieron:comer devuelve:devolver quiso:querer cantamos:cantar hablamos:hablar
pintó:pintar trabajado:trabajar preparado:preparar escribimos:escribir escribo:escribir acusado:acusado acusa:acusar"""
LEXICON = VerbLexicon(
    collect_verb_lemmas([pair.split(":") for pair in CORPUS.split()], ["ar", "er", "ir"]), load_language("es")
)


@pytest.mark.parametrize(
    ("form", "guess", "lemma"),
    [
        ("vendieron", "vendar", "vender"),
        ("pintamos", "pintamo", "pintar"),
        ("devolvérmelo", "devolvérmelo", "devolver"),
        ("quisimos", "quisir", "querer"),
        ("acusado", "acusado", "acusar"),
        ("tuiteamos", "tuiteamo", "tuitear"),
        ("oyó", "oír", "oír"),
    ],
)
def test_lemma(form, guess, lemma):
    assert LEXICON.lemmatize(form, guess) == lemma


@pytest.mark.parametrize(
    ("form", "lemma"),
    [
        ("chiuse", "chiudere"),
        ("spense", "spegnere"),
        ("scrissero", "scrivere"),
        ("dimmi", "dire"),
        ("comprarlo", "comprare"),
    ],
)
def test_italian_clitics_and_the_past_historic(labellers, form, lemma):
    assert labellers("it").verb_lexicon.lemmatize(form, form) == lemma


@pytest.mark.parametrize(
    ("code", "form", "lemma"), [("es", "hiciste", "hacer"), ("ca", "pots", "poder"), ("it", "vai", "andare")]
)
def test_irregular_forms_that_news_text_lacks(labellers, code, form, lemma):
    assert labellers(code).verb_lexicon.lemmatize(form, form) == lemma
