"""Detecting, by its most frequent words, text that is in another of the shipped languages."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from mln_srl.formats.sources import InputUnit
from mln_srl.resources.language import Language, list_languages, load_language
from mln_srl.runtime.progress import print_message

SAMPLE_LENGTH = 2_000
# Above this many words, one foreign word is no evidence.
MAX_SHORT_TEXT_WORDS = 8


@cache
def _load_shipped_languages() -> list[Language]:
    return [load_language(code) for code in list_languages()]


def detect_other_language(text: str, language: Language) -> Language | None:
    """Return the shipped language that `text` is clearly in, or None if it may be in `language`."""
    words = re.findall(r"\w+'?", text.lower().replace("’", "'"))

    def count_matches(candidate: Language) -> int:
        return sum(word in candidate.telltales for word in words)

    best = max((other for other in _load_shipped_languages() if other.code != language.code), key=count_matches)
    margin = 1 if len(words) <= MAX_SHORT_TEXT_WORDS else 2
    return best if count_matches(best) >= 2 * count_matches(language) + margin else None


def warn_on_language_mismatch(units: Iterable[InputUnit], name: str, language: Language) -> Iterator[InputUnit]:
    """Yield `units`, and print a warning about the input `name` if they start in another language than `language`."""
    units = iter(units)
    sample = ""
    for unit in units:
        sample += f" {unit.text[:SAMPLE_LENGTH]}"
        yield unit
        if len(sample) >= SAMPLE_LENGTH:
            break
    if other := detect_other_language(sample, language):
        print_message(f"mlnsrl: warning: {name} looks like {other.name}. If it is, give --lang {other.code}.")
    yield from units
