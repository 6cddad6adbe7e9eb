import pytest

from mln_srl.syntax.verb_forms import VerbForms, write_verb_forms

PAIRS = [("fue", "ser"), ("fue", "ir"), ("vendió", "vender"), ("vender", "vender"), ("vendar", "vendar")]


@pytest.fixture
def lexicon(tmp_path):
    write_verb_forms(PAIRS, tmp_path / "forms")
    return VerbForms(tmp_path / "forms", ["se", "lo"])


@pytest.mark.parametrize(
    ("form", "has_enclitic", "expected"),
    [
        ("Fue", False, ["ir", "ser"]),
        ("vendio", False, ["vender"]),
        ("vendio'", False, ["vender"]),
        ("vendérselo", True, ["vender"]),
        ("caramelo", False, []),
    ],
)
def test_lookup_ignores_case_accents_and_enclitics(lexicon, form, has_enclitic, expected):
    assert lexicon.find_lemmas(form, has_enclitic) == expected


@pytest.mark.parametrize(
    ("form", "scores", "expected"),
    [
        ("fue", {"fuar": 9, "ir": 2, "ser": 1}, "ir"),
        ("fue", {"fuar": 9, "ir": 1, "ser": 2}, "ser"),
        ("vendió", {"vendar": 3, "vender": 1}, "vender"),
        ("tuiteó", {"tuitear": 1}, "tuitear"),
    ],
)
def test_encoder_chooses_among_the_lexicons_lemmas(lexicon, form, scores, expected):
    assert lexicon.choose_lemma(form, False, max(scores, key=scores.get), scores.get) == expected
