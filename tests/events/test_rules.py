"""The event rules on given parses, so that no test depends on a parser."""

import pytest
from sentences import build_parse

from mln_srl.events.enclitics import find_enclitics
from mln_srl.pipeline.labeller import Labeller, LabellerConfig
from mln_srl.resources.language import load_language

PAST = "Mood=Ind|Number=Sing|Person=3|Tense=Past|VerbForm=Fin"
PRESENT = PAST.replace("Past", "Pres")
PAY = "pagar/VERB/xcomp/{}/pagar/VerbForm=Inf"


@pytest.fixture(scope="module")
def find_frame():
    labeller = Labeller(LabellerConfig("es", preset="fast"))

    def find(description, lemma="pagar"):
        (sentence,) = labeller.label_parsed(build_parse(description))
        return next(frame for frame in sentence.frames if frame.lemma == lemma)

    return find


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        (f"Ana/PROPN/nsubj/1 pagó/VERB/ROOT/1/pagar/{PAST}", (False, "asserted", "past")),
        (f"Nadie/PRON/nsubj/1 pagó/VERB/ROOT/1/pagar/{PAST}", (True, "asserted", "past")),
        (f"No/ADV/advmod/2 solo/ADV/advmod/2 pagó/VERB/ROOT/2/pagar/{PAST}", (False, "asserted", "past")),
        (f"No/ADV/advmod/2 obstante/ADJ/fixed/0 pagó/VERB/ROOT/2/pagar/{PAST}", (False, "asserted", "past")),
        (f"Paga/VERB/ROOT/0/pagar/{PRESENT} ?/PUNCT/punct/0", (False, "question", "present")),
        (f"Pagó/VERB/ROOT/0/pagar/{PAST} ¿/PUNCT/punct/2 no/ADV/advmod/0 ?/PUNCT/punct/2", (False, "asserted", "past")),
        (f"No/ADV/advmod/1 logró/VERB/ROOT/1/lograr/{PAST} {PAY.format(1)}", (True, "asserted", "past")),
        (f"Evitó/VERB/ROOT/0/evitar/{PAST} {PAY.format(0)}", (True, "asserted", "past")),
        (f"No/ADV/advmod/1 evitó/VERB/ROOT/1/evitar/{PAST} {PAY.format(1)}", (False, "asserted", "past")),
        (f"Debe/AUX/aux/1/deber/{PRESENT} pagar/VERB/ROOT/1/pagar/VerbForm=Inf", (False, "modal", "present")),
        ("Paga/VERB/ROOT/0/pagar/Mood=Imp|Number=Sing|Person=2|VerbForm=Fin", (False, "command", None)),
    ],
)
def test_polarity_modality_and_tense(find_frame, description, expected):
    frame = find_frame(description)
    assert (frame.negated, frame.modality, frame.tense) == expected


@pytest.mark.parametrize(
    ("lemma", "relation", "expected"),
    [("ordenar", "obl:arg", "Luis"), ("obligar", "obj", "Luis"), ("prometer", "obl:arg", "Ana")],
)
def test_controller_follows_the_control_class(find_frame, lemma, relation, expected):
    clause = f"Ana/PROPN/nsubj/1 {lemma}/VERB/ROOT/1/{lemma}/{PAST} a/ADP/case/3 Luis/PROPN/{relation}/1"
    assert [extra.span.text for extra in find_frame(f"{clause} {PAY.format(1)}").extras] == [expected]


def test_order_without_an_addressee_has_no_controller(find_frame):
    assert find_frame(f"Ana/PROPN/nsubj/1 ordenó/VERB/ROOT/1/ordenar/{PAST} {PAY.format(1)}").extras == []


@pytest.mark.parametrize(("lemma", "expected"), [("comprar", [("shared object", "pan")]), ("llegar", [])])
def test_only_a_transitive_verb_shares_an_object(find_frame, lemma, expected):
    verbs = f"{lemma}/VERB/ROOT/1/{lemma}/{PAST} y/CCONJ/cc/3 vendió/VERB/conj/1/vender/{PAST}"
    frame = find_frame(f"Ana/PROPN/nsubj/1 {verbs} pan/NOUN/obj/3", lemma)
    assert [(extra.kind, extra.span.text) for extra in frame.extras] == expected


@pytest.mark.parametrize(
    ("code", "form", "lemma", "features", "expected"),
    [
        ("es", "Dámelo", "dar", "VerbForm=Fin", [("me", 2), ("lo", 4)]),
        ("es", "comprándolas", "comprar", "VerbForm=Ger", [("las", 9)]),
        ("es", "mandame", "mandar", "Enclitic=1|VerbForm=Fin", [("me", 5)]),
        ("es", "comprase", "comprar", "VerbForm=Fin", []),
        ("es", "invierte", "invertir", "VerbForm=Fin", []),
        ("es", "duerme", "dormir", "Enclitic=1|VerbForm=Inf", []),
        ("it", "decisi", "decidere", "VerbForm=Fin", []),
        ("it", "dammi", "dare", "VerbForm=Fin", [("mi", 3)]),
        ("es", "compramos", "comprar", "VerbForm=Fin", []),
        ("es", "construidos", "construir", "VerbForm=Part", []),
        ("it", "portaglielo", "portare", "VerbForm=Fin", [("glie", 5), ("lo", 9)]),
        ("it", "comprarlo", "comprare", "VerbForm=Inf", [("lo", 7)]),
        ("it", "parla", "parlare", "VerbForm=Fin", []),
        ("it", "chiami", "chiamare", "VerbForm=Fin", []),
        ("it", "prendete", "prendere", "VerbForm=Fin", []),
    ],
)
def test_enclitics_have_the_offsets_of_their_letters(code, form, lemma, features, expected):
    enclitics = find_enclitics(build_parse(f"{form}/VERB/ROOT/0/{lemma}/{features}"), [0], load_language(code))
    assert [(enclitic.span.text, enclitic.span.start) for enclitic in enclitics] == expected
