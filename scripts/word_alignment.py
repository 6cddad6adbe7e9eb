"""Reads the word alignment from the HTML that scripts/apertium.py returns."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from html.parser import HTMLParser

from mln_srl.document import Span

TARGET_WORD = re.compile(r"(?i)\b(?:[ldsmtnc]|\w*ll|un|quest)'(?=\w)|\w+(?:[.,·'-]\w+)*%?")
# Apertium prefixes a word that it could not analyze (*), translate (@) or generate (#).
ERROR_MARK = re.compile(r"[*@#]+(?=\w)")
UNKNOWN_WORD = re.compile(r"[*@][a-zà-ú]")


@dataclass
class Translation:
    text: str = ""
    # For each tag in text order: the index of its source word, and the words inside it.
    tags: list[tuple[int, list[Span]]] = field(default_factory=list)
    # Excludes capitalized words, which are mostly names.
    unknown_word_count: int = 0


class TranslationParser(HTMLParser):
    """Collects one `Translation` for each paragraph, by the paragraph's index."""

    def __init__(self) -> None:
        super().__init__()
        self.translations: defaultdict[int, Translation] = defaultdict(Translation)
        self.current = Translation()
        self.open_tags: list[list[Span]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        # Apertium sometimes leaks one of its own morphological tags, such as <sp>.
        if not attrs:
            return
        index = int(attrs[0][1] or 0)
        if tag == "p":
            self.current = self.translations[index]
        else:
            self.open_tags.append([])
            self.current.tags.append((index, self.open_tags[-1]))

    def handle_endtag(self, tag: str) -> None:
        if tag == "p":
            self.current.text = self.current.text.rstrip()
            self.current = Translation()
            # Apertium sometimes drops an end tag.
            self.open_tags.clear()
        elif self.open_tags:
            self.open_tags.pop()

    def handle_data(self, data: str) -> None:
        self.current.unknown_word_count += len(UNKNOWN_WORD.findall(data))
        data = re.sub(r"\s+", " ", ERROR_MARK.sub("", data).replace("#", ""))
        offset = len(self.current.text)
        if self.current.text[-1:] in ("", " "):
            data = data.lstrip()
        # Of nested tags, the outermost gets the words. `align_words` distributes them.
        if self.open_tags:
            self.open_tags[0] += [
                Span(offset + word.start(), offset + word.end()) for word in TARGET_WORD.finditer(data)
            ]
        self.current.text += data


def align_words(
    translation: Translation, predicate_indices: Collection[int], auxiliaries: Collection[str]
) -> tuple[dict[int, list[Span]], dict[int, list[Span]]]:
    """Return, by source word index, the words that translate it, and the words of the group that it was merged into.

    When Apertium merges source words, as in "de la empresa" to "dell'impresa", the first tag gets all of the result and
    the next tags are empty. Those get one word each, from the right. A source word in `predicate_indices` retains its
    words up to the first that is not in `auxiliaries`.
    """
    groups: list[tuple[list[int], list[Span]]] = []
    for source_index, words in translation.tags:
        if words or not groups:
            groups.append(([], words))
        groups[-1][0].append(source_index)
    own_words = defaultdict(list)
    group_words = defaultdict(list)
    for source_indices, words in groups:
        first_index, *merged_indices = sorted(source_indices)
        retained_count = 1
        if first_index in predicate_indices and not any(index in predicate_indices for index in merged_indices):
            retained_count += count_leading_auxiliaries(words, translation.text, auxiliaries)
        remaining = list(words)
        for source_index in reversed(merged_indices):
            if len(remaining) > retained_count:
                own_words[source_index].append(remaining.pop())
        own_words[first_index] += remaining
        for source_index in source_indices:
            group_words[source_index] += words
    return own_words, group_words


def count_leading_auxiliaries(words: Sequence[Span], text: str, auxiliaries: Collection[str]) -> int:
    """Return the number of `auxiliaries` at the start of `words`. The last word does not count."""
    count = 0
    while count < len(words) - 1 and text[words[count].start : words[count].end].lower() in auxiliaries:
        count += 1
    return count
