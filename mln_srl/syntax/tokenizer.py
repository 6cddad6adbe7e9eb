"""Tokens and sentence boundary candidates for the encoder."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mln_srl.resources.language import TokenizerRules

LETTER = r"[^\W\d_]"
TERMINATORS = frozenset((".", "!", "?", "…", "..."))
CLOSERS = frozenset(('"', "'", ")", "]"))
OPENERS = frozenset(('"', "'", "(", "[", "¿", "¡", "-", "—", "–"))
# Before a full stop, these may be a list number or an abbreviation that the language does not list.
POSSIBLE_ABBREVIATION = re.compile(r"\w{0,2}|[A-ZÀ-Þ][a-zß-ÿ]{2,4}|[a-zß-ÿ]{2,3}[b-df-hj-np-rtv-z]")
# An unbalanced quote or bracket stops making boundaries uncertain after this many tokens.
MAX_ENCLOSED_TOKENS = 80
GRAVE_VOWELS = {"a'": "à", "e'": "è", "i'": "ì", "o'": "ò", "u'": "ù"}


class Tokens(NamedTuple):
    """The tokens of a text: their offsets, their text, and the words that the encoder reads for them."""

    starts: list[int]
    ends: list[int]
    forms: list[str]
    words: list[str]


class Chunk(NamedTuple):
    """The tokens from `start` to before `end`, and the indexes among them at which a sentence may start."""

    start: int
    end: int
    possible_starts: list[int]


def _join_alternatives(words: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(words, key=len, reverse=True))) or "(?!)"


class Tokenizer:
    """Splits normalized text into surface tokens. Contractions stay whole."""

    def __init__(self, rules: TokenizerRules) -> None:
        """`rules` is the `[tokenizer]` table of a language."""
        abbreviations = rules.number_abbreviations | rules.abbreviations
        self._expansions = {abbreviation.lower(): word for abbreviation, word in abbreviations.items()}
        self._apostrophe_as_accent = rules.apostrophe_as_accent
        clitic = rf"(?i:{_join_alternatives(rules.clitics)})(?:(?<=-.')|(?![\w·]))"
        self._pattern = re.compile(
            rf"""(?=\w{{1,10}}\.)(?:(?i:{_join_alternatives(rules.abbreviations)})(?:(?<=\.)|\b)
                |(?i:{_join_alternatives(rules.number_abbreviations)})(?=[ ]?\d)
                |(?:{LETTER}{{1,2}}\.){{2,}}(?!\w)
                |[A-Z]\.(?=[ ]?[A-ZÀ-Þ]))
            |\w[\w.-]{{0,40}}(?:@\w[\w.-]{{0,40}}\w|\.(?:com|org|net|edu|gov|info)\b)
            |\d+(?:[.,:/-]\d+)+\w*
            |(?<=\w){clitic}
            |{LETTER}+(?!{clitic})'(?=\w)
            |[@\#]?\w+(?:(?!{clitic})[-·]\w+)*
            |\.{{2,}}|[!?]+|\S""",
            re.VERBOSE,
        )

    def tokenize(self, text: str) -> Tokens:
        """Return the tokens of `text`."""
        spans = [match.span() for match in self._pattern.finditer(text)]
        if self._apostrophe_as_accent and "'" in text:
            spans = list(_attach_accent_apostrophes(text, spans))
        forms = [text[start:end] for start, end in spans]
        return Tokens([start for start, _ in spans], [end for _, end in spans], forms, self.expand_forms(forms))

    def expand_forms(self, forms: Sequence[str]) -> list[str]:
        """Return `forms` with each known abbreviation replaced by its word, and accents in place of apostrophes."""
        words = [self._expansions.get(form.lower(), form) if "." in form else form for form in forms]
        if self._apostrophe_as_accent:
            words = [word[:-2] + GRAVE_VOWELS[word[-2:]] if _ends_in_accent(word) else word for word in words]
        return words


def _ends_in_accent(word: str) -> bool:
    """In a word of two or three letters, the apostrophe more often marks a lost syllable."""
    return word[-2:] in GRAVE_VOWELS and len(word) not in (3, 4)


def _attach_accent_apostrophes(text: str, spans: Sequence[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    """Join an apostrophe to the vowel before it, unless it closes a quotation."""
    is_quoting = False
    previous = spans[0]
    for start, end in spans:
        if text[start:end] == "'":
            is_attached = start == previous[1] and text[start - 1].isalnum()
            if is_attached and not is_quoting and text[start - 1].lower() in "aeiou":
                previous = previous[0], end
                continue
            is_quoting = not is_attached and text[end : end + 1].isalpha()
        if start > previous[0]:
            yield previous
        previous = start, end
    yield previous


def split_chunks(tokens: Tokens) -> Iterator[Chunk]:
    """Split `tokens` at the certain sentence boundaries, and list the uncertain ones for the encoder to decide."""
    forms = tokens.forms
    chunk_start = 0
    possible_starts: list[int] = []
    # The token that opened the current quotation or bracket.
    opened_at: int | None = None
    terminator: int | None = None
    for index, form in enumerate(forms):
        is_attached = index > 0 and tokens.starts[index] == tokens.ends[index - 1]
        is_closer = form in CLOSERS and is_attached
        is_terminator = form in TERMINATORS or form[0] in "!?" or form.startswith("..")
        if terminator is not None and not is_closer and not is_terminator:
            is_enclosed = opened_at is not None and index - opened_at < MAX_ENCLOSED_TOKENS
            if not is_enclosed and _is_certain_boundary(forms, terminator, index):
                yield Chunk(chunk_start, index, possible_starts)
                chunk_start = index
                possible_starts = []
            elif form[0].isalnum() or form in OPENERS:
                possible_starts.append(index - chunk_start)
            terminator = None
        if is_terminator or form[-1] == ".":
            terminator = index
        elif form in ('"', "(") and not is_closer:
            opened_at = index
        elif is_closer:
            opened_at = None
    if forms:
        yield Chunk(chunk_start, len(forms), possible_starts)


def _is_certain_boundary(forms: Sequence[str], terminator: int, following: int) -> bool:
    before = forms[terminator - 1] if terminator else ""
    starts_sentence = forms[following][0].isupper() or forms[following] in ("¿", "¡")
    if forms[terminator] != ".":
        return starts_sentence and forms[terminator] in ("!", "?") and following == terminator + 1
    return starts_sentence and (before in CLOSERS or not POSSIBLE_ABBREVIATION.fullmatch(before))
