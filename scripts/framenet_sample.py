"""Prints a sample of the output of scripts/framenet_corpus.py, in order of decreasing priority.

    python scripts/framenet_sample.py --size 100000 framenet-en.jsonl > sample.jsonl

The full texts come first, since they have the natural distribution of frames. The examples of lexical units follow in
rounds, so that every prefix of the output is balanced over frames and lexical units. An example is omitted if Apertium
cannot translate its target, and ranks lower the longer it is and the more words Apertium lacks.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from apertium import analyze_forms

MAX_FULL_TEXT_LENGTH = 320
MAX_EXAMPLE_LENGTH = 200
# Shorter examples are often fragments, so they rank as if they had this length.
PREFERRED_LENGTH = 60
# An unknown word lowers the rank as much as this many characters do.
UNKNOWN_WORD_PENALTY = 40
LOWER_CASE_WORD = re.compile(r"\b[a-z]+\b")
# The relative number of examples of a lexical unit, by its part of speech.
POS_WEIGHTS = {"VERB": 3.0, "NOUN": 1.0, "ADJ": 0.7}


def rank_lines(lines: Sequence[str]) -> list[str]:
    """Return those jsonl `lines` whose text is within the length limits, in order of decreasing priority."""
    full_text_lines = []
    examples = defaultdict(list)
    analyses = analyze_forms({word for line in lines for word in LOWER_CASE_WORD.findall(line.lower())}, "eng-spa")
    for line in lines:
        record = json.loads(line)
        length = len(record["text"])
        if record["source"].startswith("fulltext/"):
            if length <= MAX_FULL_TEXT_LENGTH:
                full_text_lines.append(line)
        elif length <= MAX_EXAMPLE_LENGTH:
            frame = record["frames"][0]
            lexical_unit = (frame["frame"], frame["predicate"]["lemma"], frame["predicate"]["pos"])
            if frame["predicate"]["pos"] in analyses.get(frame["predicate"]["text"].lower(), {}):
                unknown_count = sum(word not in analyses for word in LOWER_CASE_WORD.findall(record["text"]))
                cost = max(length, PREFERRED_LENGTH) + UNKNOWN_WORD_PENALTY * unknown_count
                examples[lexical_unit].append((cost, line))
    unit_counts = Counter(frame_name for frame_name, _, _ in examples)
    ranked_examples = sorted(
        # A frame with few lexical units gets more examples of each.
        (rank * unit_counts[frame_name] ** 0.3 / POS_WEIGHTS[pos], -POS_WEIGHTS[pos], line)
        for (frame_name, _, pos), unit_examples in examples.items()
        for rank, (_, line) in enumerate(sorted(unit_examples))
    )
    return full_text_lines + [line for _, _, line in ranked_examples]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--size", type=int, required=True, help="the number of sentences to print")
    options = parser.parse_args()
    print(*rank_lines(options.corpus.read_text("utf-8").splitlines())[: options.size], sep="\n")


if __name__ == "__main__":
    main()
