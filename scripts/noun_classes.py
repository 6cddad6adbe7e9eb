"""Compiles data/<lang>/noun_classes.tsv.gz and verbs.tsv.gz from WordNet 3.0 and the Open Multilingual Wordnet.

    python scripts/noun_classes.py NLTK_DATA/corpora/wordnet NLTK_DATA/corpora/omw-1.4/mcr/wn-data-spa.tab data/es

A noun's classes are the lexicographer files of its synsets. The wordnets of other languages do not rank senses, so
the classes are ranked by how often the English words of those synsets are tagged with them.
"""

import gzip
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

MAX_CLASSES = 3
POS_BY_SYNSET_TYPE = {"1": "n", "2": "v", "3": "a", "4": "r", "5": "a"}


class Wordnet:
    def __init__(self, wordnet_directory: Path) -> None:
        names = [line.split("\t")[1] for line in _read_lines(wordnet_directory / "lexnames")]
        self.synset_classes: dict[str, str] = {}
        self.tag_counts: Counter[str] = Counter()
        self.senses: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for line in _read_lines(wordnet_directory / "index.sense"):
            key, offset, rank, count = line.split()
            lemma, _, code = key.rpartition("%")
            synset = f"{offset}-{POS_BY_SYNSET_TYPE[code[0]]}"
            self.synset_classes[synset] = names[int(code.split(":")[1])]
            self.tag_counts[synset] += int(count)
            self.senses[lemma.replace("_", " "), synset[-1]][synset] = int(count) + 2 / int(rank)
        # For each synset: its English words, each weighted by the relative frequency of that sense.
        self.members: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for (lemma, _), senses in self.senses.items():
            for synset, weight in senses.items():
                self.members[synset][lemma] = (weight / senses.total()) ** 0.7
        self.hypernyms: defaultdict[str, list[str]] = defaultdict(list)
        for pos, name in {"n": "noun", "v": "verb", "a": "adj"}.items():
            for line in _read_lines(wordnet_directory / f"data.{name}"):
                self.hypernyms[f"{line[:8]}-{pos}"] = [
                    f"{offset}-{pos}" for offset in re.findall(r" [@&] (\d{8}) ", line)[:2]
                ]

    def iter_translations(self, path: Path) -> Iterator[tuple[str, str]]:
        """Yield the (synset, lemma) pairs of the Open Multilingual Wordnet file `path`."""
        for synset, relation, lemma, *_ in (line.split("\t") for line in _read_lines(path)[1:] if line.count("\t") > 1):
            if relation.endswith("lemma") and (synset := synset.replace("-s", "-a")) in self.synset_classes:
                yield synset, lemma

    def get_noun_classes(self) -> dict[str, str]:
        """Return the most frequent class of each English noun."""
        return {
            lemma: self.synset_classes[synset_weights.most_common(1)[0][0]]
            for (lemma, pos), synset_weights in self.senses.items()
            if pos == "n"
        }


def _read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()


def write_rows(path: Path, comments: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    lines = [*(f"# {line}".rstrip() for line in comments), *("\t".join(map(str, row)) for row in rows), ""]
    path.write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


def main(wordnet_directory: Path, translations_path: Path, output_directory: Path) -> None:
    wordnet = Wordnet(wordnet_directory)
    verbs = set()
    classes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for synset, lemma in wordnet.iter_translations(translations_path):
        if synset.endswith("n") and " " not in lemma:
            classes[lemma][wordnet.synset_classes[synset]] += 1 + wordnet.tag_counts[synset]
        # A pronominal verb is listed with its pronoun.
        verb = re.sub(r"(?<=r)se$|-se$|'s$", "", re.sub("rsi$", "re", lemma))
        if synset.endswith("v") and re.fullmatch(r"[a-zà-ú·]+re?", verb):
            verbs.add(verb)
    credit_lines = [
        "Made by scripts/noun_classes.py from:",
        " ".join(_read_lines(translations_path)[0][1:].split()),
        *_read_lines(wordnet_directory / "LICENSE"),
    ]
    nouns = ([noun, *(name for name, _ in counts.most_common(MAX_CLASSES))] for noun, counts in sorted(classes.items()))
    write_rows(
        output_directory / "noun_classes.tsv.gz",
        ["Nouns and their WordNet classes, likeliest first.", *credit_lines],
        nouns,
    )
    write_rows(output_directory / "verbs.tsv.gz", ["Infinitives.", *credit_lines], ([verb] for verb in sorted(verbs)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
