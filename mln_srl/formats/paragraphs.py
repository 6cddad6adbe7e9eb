"""Splitting plain text into paragraphs. No sentence crosses the boundary of a paragraph."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any

from mln_srl.document import SourceMap
from mln_srl.formats.markup import BLOCK_TAGS, find_tags
from mln_srl.resources.paths import DATA
from mln_srl.runtime.progress import print_message

# The parser's memory grows with its input, so a longer paragraph is cut, at the end of a sentence if it has one.
MAX_PARAGRAPH_LENGTH = 20_000
# A line that fills less of its paragraph's width than this was not ended by word wrapping.
MIN_WRAPPED_FILL = 0.8
MAX_FUNCTION_WORD_LENGTH = 3

BULLET = r"(?:[-*+•◦▪‣·–>]|#{1,6}|\d{1,2}[.)]|[a-z]\))[ \t]"
LINE_END = r"(?:\r\n|\r(?!\n)|[\n\x85\u2028])"
PARAGRAPH_BREAK = re.compile(rf"{LINE_END}[^\S\r\n]*{LINE_END}|[\f\u2029]")
LINE_BREAK = re.compile(rf"{LINE_END}|[\f\u2029]")
LAST_SENTENCE_END = re.compile(r".*\w\w[.!?…][\"”»)]?\s+(?=[^\sa-z])", re.DOTALL)
LAST_LINE_END = re.compile(r".*\n", re.DOTALL)
LAST_SPACE_OR_ALL = re.compile(r".*\s|.*", re.DOTALL)
LINE = re.compile(r"[^\r\n\x85\u2028]+")
LIST_ITEM = re.compile(rf"\s*{BULLET}")
HORIZONTAL_RULE = re.compile(r"\s*([-=_*])\1{2,}\s*\Z")
OPEN_ENDING = re.compile(r"(?:[,;(-]|\b(?P<word>[a-zà-ú]+))\s*\Z")
CAPITALIZED_WORD = re.compile(r"\s*[¿¡\"“«]?[A-ZÀ-Þ]\S*")


@dataclass(frozen=True)
class Paragraph:
    """A paragraph of raw `text`, at offset `start` of the input that `source` names."""

    source: str
    start: int
    text: str
    # The other fields of the record that the text came from.
    fields: Mapping[str, Any] | None = None
    # Set if `text` was extracted from markup. `start` is then 0, and the map leads back to the input.
    source_map: SourceMap | None = None


def split_paragraphs(
    chunks: Iterable[str], source: str, lines: bool = False, fields: Mapping[str, Any] | None = None
) -> Iterator[Paragraph]:
    """Yield the paragraphs of the text that `chunks` form, each with `source` and `fields`.

    A blank line, a heading, a list item or an HTML block tag ends a paragraph. If `lines` is true, any line end does.
    """
    for block_start, block in _split_blocks(chunks, source, LINE_BREAK if lines else PARAGRAPH_BREAK):
        for part_start, part in _split_at_block_tags(block):
            for start, end in _split_at_headings(part):
                if part[start:end].strip():
                    yield Paragraph(source, block_start + part_start + start, part[start:end], fields)


def _split_blocks(chunks: Iterable[str], source: str, separator: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    buffer = ""
    buffer_start = 0
    for chunk in chunks:
        buffer += chunk
        position = 0
        while True:
            if match := separator.search(buffer, position, position + MAX_PARAGRAPH_LENGTH):
                end, next_position = match.span()
            elif len(buffer) - position > MAX_PARAGRAPH_LENGTH:
                window = buffer[position : position + MAX_PARAGRAPH_LENGTH]
                end = next_position = position + _find_cut(window, source, buffer_start + position)
            else:
                break
            yield buffer_start + position, buffer[position:end]
            position = next_position
        buffer = buffer[position:]
        buffer_start += position
    yield buffer_start, buffer


def _find_cut(window: str, source: str, start: int) -> int:
    if match := LAST_SENTENCE_END.match(window) or LAST_LINE_END.match(window):
        return match.end()
    match = LAST_SPACE_OR_ALL.match(window)
    assert match
    if match[0].strip():
        print_message(
            f"mlnsrl: warning: {source}: the sentence at offset {start} exceeds the limit of "
            f"{MAX_PARAGRAPH_LENGTH:,} characters, so it is labelled in parts, cut at {start + match.end()}."
        )
    return match.end()


def _split_at_block_tags(block: str) -> Iterator[tuple[int, str]]:
    start = 0
    for tag in find_tags(block):
        if tag.tag in BLOCK_TAGS:
            yield start, block[start : tag.start]
            start = tag.end
    yield start, block[start:]


def _split_at_headings(block: str) -> Iterator[tuple[int, int]]:
    lines = list(LINE.finditer(block))
    width = max((len(line[0]) for line in lines), default=0)
    start = 0
    for line, next_line in pairwise(lines):
        if _ends_paragraph(line[0], next_line[0], width):
            yield start, line.end()
            start = next_line.start()
    yield start, len(block)


def _ends_paragraph(line: str, next_line: str, width: int) -> bool:
    """Return whether `next_line` is a list item, or `line` a heading, in a paragraph wrapped at `width`."""
    if line.startswith(("# ", "##")) or HORIZONTAL_RULE.match(line) or HORIZONTAL_RULE.match(next_line):
        return True
    if LIST_ITEM.match(next_line):
        is_wrapped_number = next_line.lstrip()[0].isdigit() and not LIST_ITEM.match(line) and _is_unfinished(line)
        if not is_wrapped_number:
            return True
    next_word = CAPITALIZED_WORD.match(next_line)
    if not next_word or _is_unfinished(line):
        return False
    is_short = len(line) + len(next_word[0]) < MIN_WRAPPED_FILL * width
    return is_short or (line.isupper() and not next_word[0].isupper())


def _is_unfinished(line: str) -> bool:
    """Return whether `line` ends in a comma or a function word, after which a sentence continues."""
    if not (ending := OPEN_ENDING.search(line.rstrip()[-12:])):
        return False
    return len(ending["word"] or "") <= MAX_FUNCTION_WORD_LENGTH or ending["word"] in _load_continuation_words()


@cache
def _load_continuation_words() -> frozenset[str]:
    paths = DATA.glob("*/continuation_words.txt")
    return frozenset(word for path in paths for word in path.read_text(encoding="utf-8").split())
