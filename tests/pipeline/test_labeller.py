"""From raw text to roles, with the shipped models."""

import gzip
import json
import random
import textwrap
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sentences import collect_roles, label_text

from mln_srl.formats.jsonl import format_jsonl
from mln_srl.formats.paragraphs import Paragraph, split_paragraphs

DELIVERY = {
    "es": "La compañía entregó los paquetes el martes.",
    "ca": "L'àvia va lliurar els paquets als veïns.",
    "it": "La società consegnò i pacchi all'università.",
}
LANGUAGES = pytest.mark.parametrize("code", DELIVERY)


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("es", "El puente es estrecho.", {"ser": {"El puente": "arg1-tem", "estrecho": "arg2-atr"}}),
        ("ca", "El pont és estret.", {"ser": {"El pont": "arg1-tem", "estret": "arg2-atr"}}),
        ("es", "El puente ha sido reparado.", {"reparar": {"El puente": "arg1-pat"}}),
        ("ca", "El pont ha estat reparat.", {"reparar": {"El pont": "arg1-pat"}}),
        ("es", "Se vendieron las entradas.", {"vender": {"las entradas": "arg1-pat"}}),
        ("ca", "Es van vendre les entrades.", {"vendre": {"les entrades": "arg1-pat"}}),
        ("es", "Pintaremos la fachada.", {"pintar": {"la fachada": "arg1-pat"}}),
        ("ca", "Pintarem la façana.", {"pintar": {"la façana": "arg1-pat"}}),
        ("es", "Ana va a firmar el acuerdo.", {"firmar": {"Ana": "arg0-agt", "el acuerdo": "arg1-pat"}}),
        ("es", "Ana compró un caramelo.", {"comprar": {"Ana": "arg0-agt", "un caramelo": "arg1-pat"}}),
        (
            "es",
            DELIVERY["es"],
            {"entregar": {"La compañía": "arg0-agt", "los paquetes": "arg1-pat", "el martes": "argM-tmp"}},
        ),
        (
            "es",
            "Leí el informe redactado por la comisión.",
            {"leer": {"el informe redactado por la comisión": "arg1-pat"}, "redactar": {"por la comisión": "arg0-agt"}},
        ),
        ("es", "¡Buenos días a todos!", {}),
        ("ca", "Bon dia a tothom!", {}),
        ("it", "Buongiorno a tutti!", {}),
    ],
)
def test_roles(labellers, code, text, expected):
    assert collect_roles(labellers(code), text) == expected


@pytest.mark.parametrize(
    ("code", "text", "lemma", "expected"),
    [
        (
            "es",
            "Las facturas las revisa el contable.",
            "revisar",
            {"el contable": "arg0-agt", "Las facturas": "arg1-pat"},
        ),
        ("ca", "Les factures les revisa el comptable.", "revisar", {"el comptable": "arg0-agt"}),
        (
            "es",
            "El técnico que reparó la caldera vive en Lugo.",
            "reparar",
            {"que": "arg0-agt", "la caldera": "arg1-pat"},
        ),
        (
            "ca",
            "El tècnic que va reparar la caldera viu a prop.",
            "reparar",
            {"que": "arg0-agt", "la caldera": "arg1-pat"},
        ),
        ("it", "Le case le vende il notaio.", "vendere", {"Le case": "Goods", "il notaio": "Seller"}),
        ("es", "La vecina prometió devolverle el libro.", "devolver", {"el libro": "arg1-pat"}),
        ("ca", "La mestra va instal·lar un armari.", "instal·lar", {"La mestra": "arg0-agt"}),
        ("it", "Portami il cacciavite.", "portare", {"il cacciavite": "Theme"}),
        ("it", "Il custode chiuse il cancello e spense le luci.", "chiudere", {"Il custode": "Agent"}),
        ("it", "Il custode chiuse il cancello e spense le luci.", "spegnere", {"Il custode": "Agent"}),
        ("it", "La casa è stata venduta da Maria.", "vendere", {"La casa": "Goods", "da Maria": "Seller"}),
        ("it", "Il governo ha donato viveri a favore delle popolazioni.", "donare", {"Il governo": "Donor"}),
    ],
)
def test_some_roles(labellers, code, text, lemma, expected):
    assert expected.items() <= collect_roles(labellers(code), text)[lemma].items()


@pytest.mark.parametrize(
    ("code", "text", "lemma"),
    [("es", "La vecina prometió devolvérmelo.", "devolver"), ("ca", "La veïna va prometre tornar-me'l.", "tornar")],
)
def test_infinitive_with_enclitics_is_a_predicate(labellers, code, text, lemma):
    assert lemma in collect_roles(labellers(code), text)


@pytest.mark.parametrize(
    ("code", "text", "lemma", "starts"),
    [
        ("it", "Un cane insegue un cane.", "inseguire", [(0, 7), (16, 23)]),
        ("es", "Un perro persigue un perro.", "perseguir", [(0, 8), (18, 26)]),
    ],
)
def test_repeated_words_keep_their_own_offsets(labellers, code, text, lemma, starts):
    (frame,) = [frame for frame in label_text(labellers(code), text)[0].frames if frame.lemma == lemma]
    assert [(item.span.start, item.span.end) for item in frame.arguments] == starts


def test_contractions_and_both_apostrophes(labellers):
    text = "L’àvia parla dels veïns al mercat."
    curly, straight = (collect_roles(labellers("ca"), form)["parlar"] for form in (text, text.replace("’", "'")))
    assert list(curly) == ["L’àvia", "dels veïns", "al mercat"]
    assert list(curly.values()) == list(straight.values())


@pytest.mark.parametrize(
    ("code", "text", "lemma", "extra"),
    [
        ("ca", "El tècnic que va reparar la caldera viu a prop.", "reparar", ("antecedent", "arg0-agt", "El tècnic")),
        ("es", "Ana abrió la puerta y leyó la carta.", "leer", ("shared subject", "arg0-agt", "Ana")),
        ("es", "El alcalde prometió reparar el puente.", "reparar", ("shared subject", "arg0-agt", "El alcalde")),
    ],
)
def test_extras(labellers, code, text, lemma, extra):
    (frame,) = [frame for frame in label_text(labellers(code), text)[0].frames if frame.lemma == lemma]
    assert [(item.kind, item.role, item.span.text) for item in frame.extras] == [extra]


@pytest.mark.parametrize(
    ("code", "text", "negated"),
    [
        ("es", "Ana no firmó.", True),
        ("es", "Ana no sólo firmó la carta.", False),
        ("ca", "La Maria mai ha signat.", True),
        ("it", "Anna non dorme.", True),
        ("it", "Anna dorme.", False),
    ],
)
def test_negation(labellers, code, text, negated):
    assert [frame.negated for frame in label_text(labellers(code), text)[0].frames] == [negated]


@LANGUAGES
@pytest.mark.parametrize(
    "transform",
    [
        lambda text: "\r\n".join(textwrap.wrap(text, 20)).replace(" ", "  "),
        lambda text: "\ufeff  " + text.replace(" ", "\u00a0").replace("pa", "pa\u00ad") + "\n",
        lambda text: unicodedata.normalize("NFD", text).replace("'", "’"),
        lambda text: f"🙂 {text[:-1]} 🎉.",
        lambda text: f"- {text}",
        str.upper,
    ],
)
def test_unnormalized_text_gives_the_same_roles_with_offsets_into_itself(labellers, code, transform):
    def summary(text):
        (sentence,) = label_text(labellers(code), text)
        return [
            (frame.lemma, a.role, a.confidence, [c for c in unicodedata.normalize("NFD", words) if "a" <= c <= "z"])
            for frame in sentence.frames
            for a in frame.arguments
            for words in [text[a.span.start : a.span.end].lower()]
        ]

    assert summary(transform(DELIVERY[code])) == summary(DELIVERY[code]) != []


@pytest.mark.parametrize(
    ("code", "start", "items", "end", "lemma", "phrase"),
    [
        (
            "es",
            "El almacén contiene ",
            "tornillos, tuercas, ",
            "y clavos. El cartero entrega el paquete.",
            "entregar",
            "el paquete",
        ),
        (
            "it",
            "Il magazzino contiene ",
            "viti, dadi, ",
            "e chiodi. Il corriere consegna il pacco.",
            "consegnare",
            "il pacco",
        ),
    ],
)
def test_very_long_sentence_does_not_hide_the_next(labellers, code, start, items, end, lemma, phrase):
    assert phrase in collect_roles(labellers(code), start + items * 400 + end)[lemma]


WORDS = st.sampled_from(
    [*" ".join(DELIVERY.values()).split(), "que", "es", "y", ",", '"', "(", "\n\n", "\r\n", "\u200b", "🙂"]
)
TEXTS = st.lists(WORDS | st.text(max_size=3), max_size=25).map(" ".join)


@LANGUAGES
@settings(max_examples=100)
@given(text=TEXTS)
def test_spans_slice_the_text_and_do_not_overlap(labellers, code, text):
    for sentence in label_text(labellers(code), text):
        assert text[sentence.start :].startswith(sentence.text)
        for frame in sentence.frames:
            spans = sorted([frame.predicate, *(a.span for a in frame.arguments)], key=lambda span: span.start)
            edges = [sentence.start, *(edge for span in spans for edge in (span.start, span.end))]
            assert edges == sorted(edges)
            assert all(text[span.start : span.end] == span.text for span in [*spans, *(e.span for e in frame.extras)])
            assert all(a.span.start <= a.head.start < a.span.end and 0 < a.confidence <= 1 for a in frame.arguments)


@LANGUAGES
@settings(max_examples=25)
@given(texts=st.lists(TEXTS, min_size=2, max_size=5))
def test_text_gets_the_same_result_alone_and_in_a_batch(labellers, code, texts):
    def printed(each):
        return [format_jsonl(sentence) for sentences in each for sentence in sentences]

    units, labeller = [item for text in texts for item in split_paragraphs([text], "")], labellers(code)
    assert printed(labeller.label_each(units)) == printed(labeller.label_each([item])[0] for item in units)


def test_reparsed_sentence_is_independent_of_a_preceding_clitic(labeller):
    result = collect_roles(labeller, "La cena la preparan los abuelos.\n\nCompro oro.")
    assert result["comprar"] == collect_roles(labeller, "Compro oro.")["comprar"] == {"oro": "arg1-pat"}


def test_negation_is_independent_of_the_next_paragraph(labeller):
    def list_negations(text):
        return [frame.negated for frame in label_text(labeller, text)[0].frames]

    assert list_negations("Ana firmó nunca\n\nSólo Luis vino.") == list_negations("Ana firmó nunca") == [True]


@pytest.mark.parametrize(
    ("code", "corpus"),
    [("es", "ancora-dev.jsonl.gz"), ("ca", "ancora-dev.jsonl.gz"), ("it", "multiberkeley-dev.jsonl")],
)
def test_results_are_independent_of_order_and_batch_size(shared, labellers, code, corpus):
    path = shared / "corpora" / code / corpus
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        texts = sorted({json.loads(line)["text"] for line in file}, key=lambda text: (len(text), text))[:300]
    paragraphs = [Paragraph("test", 0, text) for text in texts]

    def label_in_batches(batch_size):
        structures = {}
        confidences = {}
        for start in range(0, len(paragraphs), batch_size):
            batch = paragraphs[start : start + batch_size]
            for paragraph, sentences in zip(batch, labellers(code).label_each(batch), strict=True):
                frames = [frame for sentence in sentences for frame in sentence.frames]
                for index, item in enumerate(item for frame in frames for item in (frame, *frame.arguments)):
                    confidences[paragraph.text, index] = item.confidence
                    item.confidence = 1.0
                structures[paragraph.text] = sentences
        return structures, confidences

    expected_structures, expected_confidences = label_in_batches(len(paragraphs))
    assert len(expected_confidences) > 200
    random.Random(0).shuffle(paragraphs)
    structures, confidences = label_in_batches(3)
    assert structures == expected_structures
    assert confidences == pytest.approx(expected_confidences, abs=1e-5)


@pytest.mark.parametrize(
    ("code", "text", "lemmas"),
    [
        ("es", "Cerró el local.La policía llegó tarde.", {"cerrar", "llegar"}),
        ("ca", "Va tancar el local.La policia va arribar tard.", {"tancar", "arribar"}),
        ("es", "La ONU, OTAN, UE firmaron la carta.", {"firmar"}),
    ],
)
def test_missing_space_and_acronym_list(labellers, code, text, lemmas):
    sentences = label_text(labellers(code), text)
    assert [{frame.lemma for frame in sentence.frames} <= lemmas for sentence in sentences] == [True] * len(lemmas)
    assert set(collect_roles(labellers(code), text)) == lemmas
