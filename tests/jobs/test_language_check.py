import msgspec
import pytest

from mln_srl.jobs.language_check import detect_other_language
from mln_srl.resources.language import load_language


@pytest.mark.parametrize("code", ["es", "ca", "it"])
def test_only_text_in_another_language_is_detected(code):
    text = (load_language(code).data_directory / "example.txt").read_text("utf-8")
    detected = detect_other_language(text, load_language("es"))
    assert (detected.code if detected else "es") == code


def test_language_that_is_not_shipped_is_compared_by_its_own_words():
    language = msgspec.structs.replace(load_language("es"), code="xx", telltales=["zu"])
    assert detect_other_language("zu zu y zu", language) is None
