"""Reads English FrameNet without the sentences that an evaluation set translates."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from mln_srl.formats.framenet import AnnotatedSentence, iter_annotated_sentences

SENTENCE_TEXT = re.compile(r'<sentence\b[^>]*\bID="(\d+)"[^>]*>\s*(<text>.*?</text>)', re.DOTALL)


def add_exclusion_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--exclude-ids", type=Path, required=True, metavar="FILE", help="the sentence IDs to exclude, one a line"
    )


def iter_framenet_sentences(directory: Path, excluded_ids_path: Path) -> Iterator[tuple[str, AnnotatedSentence]]:
    """Yield the relative path and the sentences of each full text in `directory`, then of each lexical unit.

    A sentence is skipped if `excluded_ids_path` lists its ID, or the ID of a sentence with the same text key.
    """
    paths = [*sorted(directory.glob("fulltext/*.xml")), *sorted(directory.glob("lu/*.xml"))]
    excluded_ids = set(excluded_ids_path.read_text("utf-8").split())
    # A regular expression makes this first pass much faster than parsing the files.
    excluded_keys = {
        get_text_key(ElementTree.fromstring(text_element).text or "")
        for path in paths
        for sentence_id, text_element in SENTENCE_TEXT.findall(path.read_text("utf-8"))
        if sentence_id in excluded_ids
    }
    for path in paths:
        source = path.relative_to(directory).as_posix()
        for sentence in iter_annotated_sentences(ElementTree.parse(path).getroot(), source):
            if sentence.sentence_id not in excluded_ids and get_text_key(sentence.text) not in excluded_keys:
                yield source, sentence


def get_text_key(text: str) -> str:
    """Return a key that is equal for texts that differ only in case, spacing and punctuation."""
    return re.sub(r"\W+", "", text).lower()
