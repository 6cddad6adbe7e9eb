"""Checks dropped subjects and controllers against a UD AnCora treebank, from its raw text and from its gold trees.

    python -m benchmarks.implicit_subjects es es_ancora-ud-dev.conllu.gz [--preset fast]

AnCora marks a dropped subject by an empty node, but only in some documents, so the others are skipped. It gives one to
only some conjuncts, so a shared subject finds a dropped one but is never a false positive.

AnCora names no controllers, so the expected one is that of UD's definition of xcomp: the object or dative that precedes
the infinitive, or else the subject. Only governors that have such a phrase are counted.
"""

import argparse
import gzip
from collections import Counter
from collections.abc import Iterable

from mln_srl.document import DROPPED_SUBJECT, Sentence
from mln_srl.formats.conllu import read_trees
from mln_srl.formats.paragraphs import Paragraph
from mln_srl.pipeline.labeller import Labeller, LabellerConfig
from mln_srl.runtime.batching import iter_batches
from mln_srl.syntax.parse import parse_morphology

NUMBERS = {"Sing": "singular", "Plur": "plural"}
NOMINAL_TAGS = ("NOUN", "PROPN", "PRON")


def find_controller(tree: Sentence, verb: int) -> int | None:
    """Return the word of `tree` that controls its infinitive `verb`, unless that is a relative pronoun."""
    governor = tree.words[verb].head
    dependents = [
        (index, word)
        for index, word in enumerate(tree.words)
        if word.head == governor and word.pos in NOMINAL_TAGS and "Reflex=Yes" not in word.morphology
    ]
    objects = [index for index, word in dependents if word.label in ("obj", "iobj", "obl:arg") and index < verb]
    subjects = [index for index, word in dependents if word.label.startswith("nsubj")]
    controller = next(iter(objects[-1:] or subjects), None)
    return None if controller is None or "Rel" in tree.words[controller].morphology else controller


def count_matches(tree: Sentence, sentences: list[Sentence], counts: Counter[str]) -> None:
    """Add to `counts` how the frames of `sentences` compare with the gold `tree` of the same text."""
    frames = {frame.predicate.start: frame for sentence in sentences for frame in sentence.frames}
    dependencies = [row[8].partition(":") for row in tree.conllu_lines.rows if "." in row[0]]
    dropped = {int(head) - 1 for head, _, label in dependencies if head.isdecimal() and label.startswith("nsubj")}
    for index, word in enumerate(tree.words):
        if word.pos != "VERB" or not (frame := frames.get(word.start)):
            continue
        extra = next((extra for extra in frame.extras if extra.kind in (DROPPED_SUBJECT, "shared subject")), None)
        group = [word, *(other for other in tree.words if other.head == index and other.label.startswith("aux"))]
        if finite := next((other for other in group if "VerbForm=Fin" in other.morphology), None):
            counts["gold"] += index in dropped
            counts["predicted"] += extra is not None and (extra.kind == DROPPED_SUBJECT or index in dropped)
            counts["correct"] += index in dropped and extra is not None
            if index in dropped and extra and extra.kind == DROPPED_SUBJECT:
                features = parse_morphology(finite.morphology)
                expected = features.get("Person"), NUMBERS.get(features.get("Number"))
                counts["agreements"] += 1
                counts["correct agreements"] += (str(extra.person), extra.number) == expected
        elif word.label == "xcomp" and "VerbForm=Inf" in word.morphology:
            if (controller := find_controller(tree, index)) is None:
                continue
            # In a periphrasis, the subject is an ordinary argument.
            spans = [extra.span] if extra else [argument.span for argument in frame.arguments]
            counts["controllers"] += 1
            counts["correct controllers"] += any(
                span.start <= tree.words[controller].start < span.end for span in spans
            )


def select_annotated_documents(trees: Iterable[Sentence]) -> list[Sentence]:
    """Return those of `trees` whose document has an empty node."""
    documents: list[list[Sentence]] = [[]]
    for tree in trees:
        if any(comment.startswith("newdoc") for comment in tree.conllu_lines.comments):
            documents.append([])
        documents[-1].append(tree)
    annotated = (trees for trees in documents if any("." in row[0] for tree in trees for row in tree.conllu_lines.rows))
    return [tree for trees in annotated for tree in trees]


def raise_error(message: str) -> None:
    raise ValueError(message)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("language")
    parser.add_argument("treebank")
    parser.add_argument("--preset", choices=["accurate", "fast"])
    parser.add_argument("--sentences", type=int, help="use only the first ones")
    options = parser.parse_args()
    labeller = Labeller(LabellerConfig(options.language, preset=options.preset))
    with gzip.open(options.treebank, "rt", encoding="utf-8") as file:
        trees = select_annotated_documents(read_trees(file, options.treebank, raise_error))[: options.sentences]
    for source in ("gold trees", "raw text"):
        counts = Counter()
        for batch in iter_batches(trees, 50_000):
            units = batch if source == "gold trees" else [Paragraph("", tree.start, tree.text) for tree in batch]
            for tree, sentences in zip(batch, labeller.label_each(units), strict=True):
                count_matches(tree, sentences, counts)
        ratios = {
            "dropped subjects, P": ("correct", "predicted"),
            "R": ("correct", "gold"),
            "person and number": ("correct agreements", "agreements"),
            "controllers": ("correct controllers", "controllers"),
        }
        cells = (
            f"{name} {100 * counts[hits] / counts[size]:.1f} of {counts[size]}" for name, (hits, size) in ratios.items()
        )
        print(f"{source}: {'; '.join(cells)}")


if __name__ == "__main__":
    main()
