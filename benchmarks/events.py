"""Scores polarity, modality and implicit subjects on the model-labelled sentences of data/event_sentences.tsv.

    python -m benchmarks.events [--preset fast] [--parts dev --errors]

A verb that gets no frame counts as an error in every measure.
"""

import argparse
import csv
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import mln_srl
from mln_srl.document import DROPPED_SUBJECT, Frame, Sentence

SENTENCES = Path(__file__).parent / "data" / "event_sentences.tsv"
MEASURES = ("found", "polarity", "modality", "controllers", "dropped subjects")
UNLABELLED = "?"
SUBJECT_KINDS = ("shared subject", DROPPED_SUBJECT)


def find_frame(sentences: list[Sentence], text: str, verb: str) -> Frame | None:
    """Return the frame of `sentences` whose predicate starts at the first whole word `verb` of `text`."""
    start = re.search(rf"\b{re.escape(verb)}\b", text).start()
    frames = (frame for sentence in sentences for frame in sentence.frames)
    return next((frame for frame in frames if frame.predicate.start <= start < frame.predicate.end), None)


def list_subjects(frame: Frame, expected: str) -> list[str]:
    """Return the implicit subjects of `frame`: a head word, or a person and number.

    FrameNet makes a controller an argument, so without such an extra the `expected` head counts there, and so does any
    argument that precedes the predicate.
    """
    extras = [extra for extra in frame.extras if extra.kind in SUBJECT_KINDS]
    subjects = [extra.describe_agreement() if extra.kind == DROPPED_SUBJECT else extra.head.text for extra in extras]
    heads = [argument.head for argument in frame.arguments if not argument.role.startswith("arg")]
    return subjects or [head.text for head in heads if head.start < frame.predicate.start or head.text == expected]


def judge_frame(row: dict[str, str], frame: Frame | None) -> Iterator[tuple[str, bool, object]]:
    """Yield each measure that `row` is labelled for, whether `frame` agrees with it, and the predicted value."""
    yield "found", frame is not None, frame
    negated = frame and str(frame.negated).lower()
    yield "polarity", negated == row["negated"], negated
    modality = frame and frame.modality
    yield "modality", modality == row["modality"], modality
    if row["subject"] != UNLABELLED:
        subjects = frame and (list_subjects(frame, row["subject"]) or ["none"])
        yield "dropped subjects" if row["subject"][0] == "[" else "controllers", subjects == [row["subject"]], subjects


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--preset", choices=["accurate", "fast"])
    parser.add_argument("--scheme", choices=["ancora", "framenet"], help="for Italian")
    parser.add_argument("--lang", nargs="+", default=["es", "ca", "it"])
    parser.add_argument("--parts", nargs="+", default=["dev", "test"])
    parser.add_argument("--errors", action="store_true", help="list the errors")
    options = parser.parse_args()
    with SENTENCES.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["part"] in options.parts]
    correct = Counter()
    total = Counter()
    for language in options.lang:
        labeller = mln_srl.load(language, preset=options.preset, scheme=options.scheme if language == "it" else None)
        texts = list(dict.fromkeys(row["text"] for row in rows if row["language"] == language))
        results = dict(zip(texts, labeller.pipe(texts), strict=True))
        for row in (row for row in rows if row["language"] == language):
            frame = find_frame(results[row["text"]], row["text"], row["verb"])
            for measure, is_correct, value in judge_frame(row, frame):
                for key in ((row["part"], language, measure), (row["part"], "all", measure)):
                    total[key] += 1
                    correct[key] += is_correct
                if options.errors and not is_correct and (frame or measure == "found"):
                    print(measure, row["verb"], value, row["text"], sep=" | ")
    print("part", "language", *MEASURES, sep="\t")
    for part in options.parts:
        for language in [*options.lang, "all"]:
            counts = [(correct[part, language, measure], total[part, language, measure]) for measure in MEASURES]
            print(part, language, *(f"{100 * hits / size:.1f} ({hits}/{size})" for hits, size in counts), sep="\t")


if __name__ == "__main__":
    main()
