"""Compiles the frames that Italian words inherit from their English translations in parallel text.

    python scripts/project_frames.py tatoeba-eng-ita.tsv.gz framenet-en.jsonl verb-forms-it.tsv data/it

Words are aligned by co-occurrence. An English word has the frames that it evokes in FrameNet's annotation, so a lemma's
shares reflect how often real text uses each of its translations. The output directory must have `lexicon.tsv.gz`.
"""

import gzip
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from pathlib import Path

from noun_classes import write_rows

from mln_srl.schemes.framenet.lexicon import WORD_CLASSES

WORD = re.compile(r"[^\W\d_]+")
# For the last letters of an inflected noun or adjective, those that its lemma may have.
LEMMA_ENDINGS = {"i": ("o", "e", "a", "io"), "e": ("a", "o"), "a": ("o",), "hi": ("o",), "he": ("a", "o")}
# The examples of a lexical unit say little about how frequent it is, so together they count as this many uses.
EXAMPLE_COUNT = 2.0
# Two words are linked only if their Dice coefficient over all sentence pairs reaches this.
MIN_DICE = 0.03
MIN_SHARE = 0.02
# It is added to a lemma's count, so that 2 of 2 is a smaller share than 20 of 20.
SMOOTHING_COUNT = 1.5

# The English lemmas of a sentence, and the possible lexicon keys of each word of its translations.
SentencePair = tuple[list[str], list[tuple[str, ...]]]


def read_english_words(path: Path) -> tuple[dict[str, set[str]], dict[tuple[str, str], Counter[str]]]:
    """Return the lemmas of each target form in the corpus `path`, and the frames of each (lemma, word class)."""
    lemmas = defaultdict(set)
    frames = defaultdict(Counter)
    with path.open(encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            for frame in record["frames"]:
                predicate = frame["predicate"]
                lemma = predicate["lemma"].lower()
                if predicate["pos"] in WORD_CLASSES and lemma.isalpha():
                    lemmas[predicate["text"].lower()].add(lemma)
                    counts = frames[lemma, WORD_CLASSES[predicate["pos"]]]
                    counts[frame["frame"]] = max(counts[frame["frame"]], EXAMPLE_COUNT)
                    if record["source"].startswith("fulltext/"):
                        counts[frame["frame"]] += 1
    return lemmas, frames


def read_pairs(
    path: Path, english_lemmas: Mapping[str, set[str]], verb_lemmas: Mapping[str, set[str]], keys: set[str]
) -> list[SentencePair]:
    """Return the English lemmas of each pair in `path`, and the possible lexicon `keys` of each Italian word."""

    @cache
    def find_keys(form: str) -> tuple[str, ...]:
        stems = [form]
        for ending, lemma_endings in LEMMA_ENDINGS.items():
            if form.endswith(ending):
                stems += [form.removesuffix(ending) + lemma_ending for lemma_ending in lemma_endings]
        nominal_keys = (next((key for stem in stems if (key := f"{stem} {name}") in keys), None) for name in "NA")
        return *(f"{lemma} V" for lemma in sorted(verb_lemmas.get(form, ()))), *filter(None, nominal_keys)

    # The translations of a sentence often differ only in gender or number, so they are merged.
    translations = defaultdict(dict)
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for line in lines:
            english, italian = line.lower().split("\t")[:2]
            translations[english] |= dict.fromkeys(map(find_keys, WORD.findall(italian)))
    return [
        (sorted({lemma for word in WORD.findall(english) for lemma in english_lemmas.get(word, [word])}), list(words))
        for english, words in translations.items()
    ]


def count_links(pairs: Sequence[SentencePair]) -> Counter[tuple[str, str]]:
    """Return the count of each (English lemma, Italian key). Words are linked one to one, the strongest pair first."""
    word_counts: Counter[str] = Counter()
    joint_counts: Counter[tuple[str, str]] = Counter()
    for lemmas, words in pairs:
        keys = set().union(*words)
        word_counts.update([*lemmas, *keys])
        joint_counts.update(product(lemmas, keys))
    dice = {link: 2 * count / (word_counts[link[0]] + word_counts[link[1]]) for link, count in joint_counts.items()}
    link_counts: Counter[tuple[str, str]] = Counter()
    for lemmas, words in pairs:
        links = [(dice[lemma, key], lemma, key, word) for lemma in lemmas for word in words for key in word]
        linked: set[object] = set()
        for _, lemma, key, word in sorted((link for link in links if link[0] >= MIN_DICE), reverse=True):
            if linked.isdisjoint([lemma, word, key]):
                linked.update([lemma, word, key])
                link_counts[lemma, key] += 1
    return link_counts


def iter_rows(
    link_counts: Counter[tuple[str, str]], english_frames: Mapping[tuple[str, str], Counter[str]]
) -> Iterator[list[str]]:
    totals: Counter[str] = Counter()
    frame_counts = defaultdict(Counter)
    for (lemma, key), count in sorted(link_counts.items()):
        # Without the root, a lemma's most frequent translation would hide the senses of its others.
        weight = count**0.5
        totals[key] += weight
        frames = english_frames.get((lemma, key[-1]), Counter())
        frame_counts[key].update({frame: weight * size / frames.total() for frame, size in frames.items()})
    for key, frames in sorted(frame_counts.items()):
        shares = [(frame, count / (totals[key] + SMOOTHING_COUNT)) for frame, count in frames.most_common()]
        if cells := [f"{frame} {100 * share:.0f}" for frame, share in shares if share >= MIN_SHARE]:
            yield [key, *cells]


def main(pairs_path: Path, framenet_path: Path, verb_forms_path: Path, output_directory: Path) -> None:
    english_lemmas, english_frames = read_english_words(framenet_path)
    verb_lemmas = defaultdict(set)
    for line in verb_forms_path.read_text("utf-8").splitlines():
        form, lemma = line.split("\t")
        verb_lemmas[form].add(lemma)
    with gzip.open(output_directory / "lexicon.tsv.gz", "rt", encoding="utf-8") as lines:
        keys = {line.partition("\t")[0] for line in lines}
    link_counts = count_links(read_pairs(pairs_path, english_lemmas, verb_lemmas, keys))
    comments = [
        "Lemma and word class, then each frame with its percentage.",
        "From Tatoeba (its contributors, CC BY 2.0 FR) and FrameNet 1.7 (ICSI, CC BY 3.0).",
    ]
    write_rows(output_directory / "projected_frames.tsv.gz", comments, iter_rows(link_counts, english_frames))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
