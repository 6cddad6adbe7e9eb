"""Normalizes text to the conventions of the parser's training data, and keeps each character's source offsets."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from mln_srl.formats.markup import find_markup
from mln_srl.formats.paragraphs import BULLET
from mln_srl.resources.language import Language
from mln_srl.runtime.arrays import Ints

# A longer run of characters is no word, and is slow to tokenize. Like a URL, it is replaced by a proper noun.
MAX_WORD_LENGTH = 100
INVISIBLE = r"\u00ad\u200b-\u200f\u202a-\u202e\u2060\ufeff\x00-\x08\x0e-\x1b\x7f"
EMOJI = r"\u2190-\u21ff\u2300-\u23ff\u25a0-\u27bf\u2b00-\u2bff\ufe0f\u20e3\U0001f000-\U0001faff\U000e0020-\U000e007f"
COLOUR_CODE = r"\x1b\[[\d;]{0,30}m"
GAP = rf"(?:{COLOUR_CODE}|[\s{INVISIBLE}{EMOJI}])"
# Marks a space that replaces an emoji, until redundant spaces are removed.
EMOJI_SPACE = "\0"
IRREGULARITY = re.compile(
    rf"""(?P<deleted>\A{GAP}*{BULLET.replace("#", "[#]")}|\*\*|(?<=[a-zà-ú])-\r?\n[ \t]*(?=[a-zà-ú]))
    |(?P<gap>{GAP}{{2,}}|{COLOUR_CODE}|[^\S ]|[{INVISIBLE}{EMOJI}]|\A[ ]|[ ]\Z)
    |(?P<name>(?:https?://|www\.)\S*[^\s.,;:!?)"'»”]|(?<!\S)\S{{{MAX_WORD_LENGTH},}})
    |(?P<letters>\w[\u0300-\u036f]+|[\ufb00-\ufb04ŀĿ])""",
    re.VERBOSE,
)
# Nearly all text fails these two faster tests, and then needs no search for `IRREGULARITY`.
POSSIBLE_IRREGULARITY = re.compile(rf"[^ !-)+-~¡¿«»·ªºÀ-ÿ‘’“”–—…€]|  |://|www\.|\S{{{MAX_WORD_LENGTH}}}")
IRREGULAR_START = re.compile(rf" |{BULLET}")
# A space at either end, after another space, or between a deleted emoji and punctuation.
REDUNDANT_SPACES = re.compile(r"\A[ \0]+|[ \0]+\Z|[ \0]*\0(?=[.,;:!?])|(?<=[ \0])[ \0]+")
QUOTES = str.maketrans("“”„«»‘’´`ʼ", "\"\"\"\"\"'''''")
UPPER = "A-ZÀ-ÖØ-Þ"
# A word in capitals that is too long, or too accented, to be an acronym.
NON_ACRONYM = re.compile(rf"\b(?:[{UPPER}]{{7,}}|[A-Z]{{2,}}[À-ÖØ-Þ][A-Z]*)\b")
# A paragraph in capitals, three consecutive words in capitals, or one such word.
ALL_CAPS = re.compile(rf"\A[^a-zß-ÿ]+\Z|\b[{UPPER}]+(?:[^\w.!?]+[{UPPER}]+\b){{2,}}|{NON_ACRONYM.pattern}")
WORD_SEPARATOR = re.compile(r"(?<=\w)\W+(?=\w)")
LIST_PUNCTUATION = re.compile(r"[,;/(–—-]")
SENTENCE_START = re.compile(r"(?:\A|[.!?] )\W*\w")


class NormalizedText(NamedTuple):
    """Text for the parser, with the offsets in the source at which each of its characters starts and ends."""

    text: str
    starts: Ints
    ends: Ints


def map_identically(text: str, start: int = 0) -> NormalizedText:
    """Return `text` unchanged, with the offsets of a source in which it begins at `start`."""
    starts = np.arange(start, start + len(text))
    return NormalizedText(text, starts, starts + 1)


def normalize_text(text: str, start: int, language: Language) -> NormalizedText:
    """Return `text`, which begins at offset `start` of its source, as the parser of `language` expects it."""
    result = map_identically(text, start)
    if "<" in text or "&" in text:
        result = _apply_replacements(result, find_markup(text))
    text = result.text
    if POSSIBLE_IRREGULARITY.search(text) or IRREGULAR_START.match(text) or text.endswith(" "):
        matches = IRREGULARITY.finditer(text)
        result = _apply_replacements(result, ((*match.span(), _get_replacement(match, language)) for match in matches))
        result = _apply_replacements(result, ((*match.span(), "") for match in REDUNDANT_SPACES.finditer(result.text)))
    text = result.text.replace(EMOJI_SPACE, " ").translate(QUOTES)
    if language.middle_dot_letters:
        text = _compile_middle_dot_pattern(language.middle_dot_letters).sub("·", text)
    return result._replace(text=_lowercase_all_caps(text))


def normalize_word(word: str) -> str:
    """Return `word` with composed accents and straight quotes."""
    return unicodedata.normalize("NFC", word).translate(QUOTES)


def _apply_replacements(source: NormalizedText, replacements: Iterable[tuple[int, int, str]]) -> NormalizedText:
    """Apply ordered (start, end, text) `replacements`. Each new character maps to the whole range that it replaces."""
    pieces = []
    firsts: list[int] = []
    lasts: list[int] = []
    offset = 0
    for start, end, replacement in [*replacements, (len(source.text), len(source.text), "")]:
        pieces += [source.text[offset:start], replacement]
        firsts += [*range(offset, start), *[start] * len(replacement)]
        lasts += [*range(offset, start), *[end - 1] * len(replacement)]
        offset = end
    return NormalizedText("".join(pieces), source.starts[firsts], source.ends[lasts])


def _get_replacement(match: re.Match[str], language: Language) -> str:
    if match["gap"] and re.search(f"[{EMOJI}]", match[0]):
        return EMOJI_SPACE
    if match["gap"]:
        return " " if re.search(r"\s", match[0]) else ""
    return language.name_placeholder if match["name"] else unicodedata.normalize("NFKC", match["letters"] or "")


@cache
def _compile_middle_dot_pattern(letters: str) -> re.Pattern[str]:
    """Both letters must have the same case: a capital after a full stop starts a sentence."""
    cased_letters = letters.lower() + letters.upper()
    return re.compile("|".join(rf"(?<={letter})[•‧∙⋅.](?={letter}[^\W\d])" for letter in cased_letters))


def _lowercase_all_caps(text: str) -> str:
    """Acronyms and the first letter of each sentence keep their case. The length of `text` does not change."""
    if not re.search(f"[{UPPER}]{{2}}", text):
        return text
    lowered = ALL_CAPS.sub(_lowercase_unless_acronyms, text)
    return SENTENCE_START.sub(lambda match: match[0][:-1] + text[match.end() - 1], lowered)


def _lowercase_unless_acronyms(match: re.Match[str]) -> str:
    """Words that are mostly separated by list punctuation, and not by spaces alone, are a list of acronyms."""
    separators = WORD_SEPARATOR.findall(match[0])
    list_separators = list(filter(LIST_PUNCTUATION.search, separators))
    if len(list_separators) > max(1, len(separators) / 2):
        return NON_ACRONYM.sub(_lowercase_match, match[0])
    return _lowercase_match(match)


def _lowercase_match(match: re.Match[str]) -> str:
    # The lower case of some letters has two code points.
    return "".join(letter.lower()[0] for letter in match[0])
