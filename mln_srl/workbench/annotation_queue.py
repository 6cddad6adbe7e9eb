"""The sentences of the raw documents that the user annotates. Each document is parsed once."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from mln_srl.errors import UserError
from mln_srl.formats.paragraphs import Paragraph
from mln_srl.formats.sources import InputUnit
from mln_srl.pipeline.labeller import Labeller
from mln_srl.pipeline.stages import Analysis, Stage
from mln_srl.runtime.arrays import Floats
from mln_srl.runtime.batching import BATCH_CHARACTERS, iter_batches
from mln_srl.runtime.progress import show_progress
from mln_srl.syntax.parse import Parse

# The parses stay in memory. This is about 10,000 sentences.
MAX_QUEUE_CHARACTERS = 1_500_000
WHITESPACE = re.compile(r"\s")


@dataclass(frozen=True)
class QueueItem:
    """A sentence to annotate. `confidence` is that of its least confident decision when it was added."""

    index: int
    text: str
    source: str
    confidence: float


class AnnotationQueue:
    """Sentences with distinct texts, each with a stable index."""

    def __init__(self) -> None:
        self._items: dict[str, QueueItem] = {}
        # By index: the parse of the batch, and the sentence's index in it.
        self._parses: list[tuple[Parse, int]] = []
        self._paragraph_texts: set[str] = set()

    def add_units(self, units: Iterable[InputUnit], labeller: Labeller) -> None:
        """Parse the new ones among `units`, and rank their sentences by the confidence of `labeller`.

        Raises `UserError`, and adds nothing, if the queue would exceed `MAX_QUEUE_CHARACTERS`.
        """
        paragraphs = list(self._select_new_paragraphs(units))
        with show_progress("Labelling", len(paragraphs)) as advance:
            for batch in iter_batches(paragraphs, BATCH_CHARACTERS):
                if (parse := labeller.parser.parse(batch)).form:
                    self._add_sentences(labeller.analyze_parse(parse, Stage.CORRECTIONS))
                self._paragraph_texts.update(paragraph.text for paragraph in batch)
                advance(len(batch))

    def list_items(self) -> list[QueueItem]:
        """Return the sentences, the least confident first."""
        return sorted(self._items.values(), key=lambda item: item.confidence)

    def get_parse(self, index: int) -> Parse:
        """Return the parse of the sentence `index`. Raises `UserError` if there is none."""
        if not 0 <= index < len(self._parses):
            raise UserError(f"The queue has no sentence {index}. Reload the page.")
        parse, sentence = self._parses[index]
        return parse.select_sentence(sentence)

    def _select_new_paragraphs(self, units: Iterable[InputUnit]) -> Iterator[Paragraph]:
        texts = set(self._paragraph_texts)
        length = sum(map(len, texts))
        for unit in units:
            # In a corpus, a line break could split the sentence when it is read again.
            text = WHITESPACE.sub(" ", unit.text)
            if text in texts:
                continue
            texts.add(text)
            length += len(text)
            if length > MAX_QUEUE_CHARACTERS:
                raise UserError(
                    f"{unit.source}: the documents exceed the limit of {MAX_QUEUE_CHARACTERS:,} characters. "
                    "Annotate a sample of them."
                )
            yield Paragraph(unit.source, 0, text)

    def _add_sentences(self, analysis: Analysis) -> None:
        for index, confidence in enumerate(_compute_confidences(analysis).tolist()):
            sentence = analysis.parse.build_sentence(index, False)
            if sentence.text not in self._items:
                self._items[sentence.text] = QueueItem(len(self._parses), sentence.text, sentence.source, confidence)
                self._parses.append((analysis.parse, index))


def _compute_confidences(analysis: Analysis) -> Floats:
    """Return the minimum over each sentence's candidates, with or without a role."""
    confidences = np.ones(len(analysis.parse.paragraph))
    # A verb without any predicate is a likely omission, which no candidate's confidence shows.
    confidences[analysis.parse.sentence[analysis.targets]] = 0
    confidences[analysis.parse.sentence[analysis.predicates]] = 1
    np.minimum.at(confidences, analysis.facts.tables["candidate"].rows[:, 0], analysis.get_decisions().confidence)
    return confidences
