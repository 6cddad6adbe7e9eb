"""Measures what `mlnsrl evaluate` does not for Italian: python -m benchmarks.italian --help"""

import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import mln_srl
from benchmarks.encoder import read_treebank
from mln_srl.corpus.reader import read_corpus
from mln_srl.document import Argument, Extra, Frame, Sentence
from mln_srl.evaluation.evaluator import Evaluator
from mln_srl.pipeline.config import LabellerConfig
from mln_srl.pipeline.labeller import Labeller

CORE_RELATIONS = ("nsubj", "nsubj:pass", "obj")
CONFIDENCE_BOUNDS = (0, 0.5, 0.65, 1.01)
SPANISH_SENTENCE_COUNT = 350
WARM_UP_SENTENCE_COUNT = 10


def has_core_role(frames: list[Frame], verb_start: int, word_start: int) -> bool:
    """An extra counts, since that is how an enclitic pronoun gets its role."""
    for frame in frames:
        if frame.predicate.start <= verb_start < frame.predicate.end:
            phrases: list[Argument | Extra] = [*frame.arguments, *frame.extras]
            roles = (phrase.role or "" for phrase in phrases if phrase.span.start <= word_start < phrase.span.end)
            return any(role[3:4].isdigit() for role in roles)
    return False


def iter_outcomes(gold: Sentence, frames: list[Frame]) -> Iterator[tuple[str, bool]]:
    """Yield the relation of each subject and object of a verb in `gold`, and whether `frames` give it a core role."""
    for word in gold.words:
        verb = gold.words[word.head]
        if word.label in CORE_RELATIONS and verb.pos == "VERB":
            yield word.label, has_core_role(frames, verb.start - gold.start, word.start - gold.start)


def score_core_roles(options: Namespace) -> None:
    """Print how many gold subjects and objects of verbs get one of AnCora's core roles."""
    sentences = read_treebank(options.treebank)
    labeller = mln_srl.load("it", scheme="ancora")
    outcomes: Counter[tuple[str, bool]] = Counter()
    for gold, labelled in zip(sentences, labeller.pipe(sentence.text for sentence in sentences), strict=True):
        outcomes.update(iter_outcomes(gold, [frame for sentence in labelled for frame in sentence.frames]))
    for title, relations in [*((relation, [relation]) for relation in CORE_RELATIONS), ("all", list(CORE_RELATIONS))]:
        found_count = sum(outcomes[relation, True] for relation in relations)
        total_count = found_count + sum(outcomes[relation, False] for relation in relations)
        print(f"{title:<12}{100 * found_count / max(total_count, 1):5.1f}% of {total_count}")


def score_confidence(options: Namespace) -> None:
    """Print how often a frame on raw text is right, by its confidence."""
    labeller = Labeller(LabellerConfig("it", preset=options.preset))
    result = Evaluator(labeller, read_corpus([options.corpus])).evaluate(attribute_rules=False)
    pairs = [(item.predicted, item.gold) for item in result.propositions if item.predicted and item.gold]
    for low, high in pairwise(CONFIDENCE_BOUNDS):
        outcomes = [frame.name == gold.name for frame, gold in pairs if low <= (frame.confidence or 0) < high]
        print(f"from {low:<5}{100 * sum(outcomes) / max(len(outcomes), 1):5.1f}% of {len(outcomes)}")


def measure_speed(options: Namespace) -> None:
    """Print the words a CPU second after loading, for Italian and Spanish."""
    texts = {
        "it": [sentence.text for sentence in read_treebank(options.treebank)],
        "es": [sentence.text for sentence in read_corpus([options.spanish])[:SPANISH_SENTENCE_COUNT]],
    }
    for code, sentences in texts.items():
        labeller = mln_srl.load(code, preset=options.preset, scheme=options.scheme if code == "it" else None)
        labeller("\n\n".join(sentences[:WARM_UP_SENTENCE_COUNT]))
        text = "\n\n".join(sentences)
        start = time.process_time()
        labeller(text)
        print(f"{code} {len(text.split()) / (time.process_time() - start):,.0f}")


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--preset")
    parser.add_argument("--scheme")
    commands = parser.add_subparsers(required=True)
    for name, handler, inputs in [
        ("core-roles", score_core_roles, ["treebank"]),
        ("confidence", score_confidence, ["corpus"]),
        ("speed", measure_speed, ["treebank", "spanish"]),
    ]:
        command = commands.add_parser(name, help=handler.__doc__)
        command.set_defaults(handler=handler)
        for positional in inputs:
            command.add_argument(positional, type=Path)
    options = parser.parse_args()
    options.handler(options)


if __name__ == "__main__":
    main()
