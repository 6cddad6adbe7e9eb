"""Prints the first sentences of a jsonl corpus that repeat no sentence of an evaluation treebank.

    python scripts/remove_near_duplicates.py --count 5000 ancora-ca.jsonl ca_ancora-ud-dev.conllu.gz

AnCora has some articles in both Spanish and Catalan, so a translation of one part may repeat the other's dev set.
"""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path

from mln_srl.corpus.reader import read_corpus
from mln_srl.document import Sentence
from mln_srl.formats.jsonl import format_jsonl

# A sentence that shares a larger fraction of its word trigrams with the evaluation set is removed.
MAX_TRIGRAM_OVERLAP = 0.4


def list_trigrams(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return set(zip(words, words[1:], words[2:], strict=False))


def remove_near_duplicates(sentences: Iterable[Sentence], others: Iterable[Sentence]) -> list[Sentence]:
    """Return the `sentences` that share few word trigrams with `others`."""
    known = set().union(*(list_trigrams(sentence.text) for sentence in others))
    pairs = ((sentence, list_trigrams(sentence.text)) for sentence in sentences)
    return [sentence for sentence, own in pairs if len(own & known) <= MAX_TRIGRAM_OVERLAP * len(own)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("evaluation_set", type=Path)
    parser.add_argument("--count", type=int)
    options = parser.parse_args()
    kept = remove_near_duplicates(read_corpus([options.corpus], nouns=True), read_corpus([options.evaluation_set]))
    print(*map(format_jsonl, kept[: options.count]), sep="\n")
