"""Prints English FrameNet as jsonl: each text once, detokenized, with all its verb, noun and adjective targets.

python scripts/framenet_corpus.py --exclude-ids ids.txt NLTK_DATA/corpora/framenet_v17 > framenet-en.jsonl

A sentence's `source` starts with `fulltext/` if all of its targets are annotated, and otherwise with `lu/`.
"""

import argparse
import re
from pathlib import Path

from framenet_reader import add_exclusion_option, iter_framenet_sentences
from text_edits import replace_matches, replace_range, trim_spans

from mln_srl.document import Sentence
from mln_srl.formats.framenet import build_frame
from mln_srl.formats.jsonl import format_jsonl

DETOKENIZATION_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"^\s+|\s+$|(?<=\s)\s+", ""),
        (r"(?<=[`(\[$£]) | (?=[,.;:!?)\]%]|''|n't\b|'(?:s|re|ve|ll|d|m)\b|'(?: |$))", ""),
        (r"``?|''", '"'),
        (r"(?<=[^\s\w])'(?!\w)", '"'),
    ]
]
SPACED_QUOTATION = re.compile(r'(?<!\S)"( )[^"]*?( )"(?!\w)')


def read_merged_sentences(directory: Path, excluded_ids_path: Path) -> list[Sentence]:
    """Return one sentence for each distinct text in `directory`. The first annotation of a target has priority."""
    sentences: dict[str, Sentence] = {}
    for source, (_, text, annotations) in iter_framenet_sentences(directory, excluded_ids_path):
        frames = [build_frame(annotation, text) for annotation in annotations]
        sentence = Sentence(source, 0, text, [frame for frame in frames if frame.pos])
        if not sentence.frames:
            continue
        detokenize_sentence(sentence)
        merged = sentences.setdefault(sentence.text, Sentence(source, 0, sentence.text))
        frames_by_start = {frame.predicate.start: frame for frame in reversed(merged.frames + sentence.frames)}
        merged.frames = [frames_by_start[start] for start in sorted(frames_by_start)]
    return list(sentences.values())


def detokenize_sentence(sentence: Sentence) -> None:
    for pattern, replacement in DETOKENIZATION_RULES:
        replace_matches(sentence, pattern, replacement)
    for quotation in reversed(list(SPACED_QUOTATION.finditer(sentence.text))):
        replace_range(sentence, *quotation.span(2), "")
        replace_range(sentence, *quotation.span(1), "")
    trim_spans(sentence)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("framenet_directory", type=Path)
    add_exclusion_option(parser)
    options = parser.parse_args()
    for sentence in read_merged_sentences(options.framenet_directory, options.exclude_ids):
        print(format_jsonl(sentence))


if __name__ == "__main__":
    main()
