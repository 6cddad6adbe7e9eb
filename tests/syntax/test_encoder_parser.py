import numpy as np
import pytest
from sentences import SALE, collect_roles, label_text

from mln_srl.formats.paragraphs import split_paragraphs


def parse_text(labeller, text):
    return labeller.parser.parse(list(split_paragraphs([text], "test")))


def test_default_parser_is_the_encoder_that_each_model_names(labellers):
    for code in ("es", "ca", "it"):
        labeller = labellers(code)
        assert labeller.parser.name == labeller.model.metadata.parser
        assert labeller.parser.name.startswith("encoder-")


def test_parse_has_tags_lemmas_and_a_tree(labeller):
    parse = parse_text(labeller, "Los vecinos del barrio vendieron sus coches.")
    assert parse.pos == ["DET", "NOUN", "ADP", "NOUN", "VERB", "DET", "NOUN", "PUNCT"]
    assert parse.lemma == ["el", "vecino", "de", "barrio", "vender", "su", "coche", "."]
    assert parse.head.tolist() == [1, 4, 3, 1, 4, 6, 4, 4]
    assert parse.label == ["det", "nsubj", "case", "nmod", "ROOT", "det", "obj", "punct"]


def test_encoder_decides_uncertain_boundaries(labeller):
    sentences = ["El premio lo recogió el Sr. Gil.", "La ceremonia terminó a las 9.", "Nadie protestó."]
    assert [sentence.text for sentence in label_text(labeller, " ".join(sentences))] == sentences


def test_sentence_has_the_same_scores_alone_and_after_an_uncertain_boundary(labeller):
    alone = parse_text(labeller, SALE)
    joined = parse_text(labeller, f"El premio lo recogió Gil. {SALE}").select_sentence(1)
    for name, array in alone.scores.arrays.items():
        np.testing.assert_array_equal(array, joined.scores.arrays[name])


def test_sentence_longer_than_the_window_is_labelled_whole(labeller):
    clauses = ["el alcalde firmó el contrato", "la empresa pagó la factura"] * 40
    text = f"{', '.join(clauses)} y el juez archivó la causa."
    (sentence,) = label_text(labeller, text)
    assert len(labeller.parser.encoder.tokenizer.encode_sentence(text.split()).ids) > 256
    assert sum(frame.pos == "VERB" for frame in sentence.frames) == len(clauses) + 1
    assert collect_roles(labeller, text)["archivar"]["la causa"].startswith("arg1")


@pytest.mark.parametrize("text", ["😀", "...", "漢字", "a" * 500])
def test_text_without_known_words_has_no_frames(labeller, text):
    assert not [frame for sentence in label_text(labeller, text) for frame in sentence.frames]


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("es", "Servicio lento.", "NOUN"),
        ("es", "Comida fría.", "NOUN"),
        ("it", "Paziente anziano con febbre.", "NOUN"),
        ("es", "Busco trabajo", "VERB"),
        ("es", "Envío presupuesto.", "VERB"),
        ("it", "Allego fattura.", "VERB"),
    ],
)
def test_first_word_of_a_note_is_a_noun_or_a_verb(labellers, code, text, expected):
    assert parse_text(labellers(code), text).pos[0] == expected


@pytest.mark.parametrize(
    ("code", "text", "token", "expected"),
    [
        ("es", "Se fueron sin avisar.", 1, "ir"),
        ("es", "El viaje fue largo.", 2, "ser"),
        ("it", "Le autorità della città tacciono.", 1, "autorità"),
    ],
)
def test_lemma_agrees_with_the_tag_and_the_lexicon(labellers, code, text, token, expected):
    assert parse_text(labellers(code), text).lemma[token] == expected
