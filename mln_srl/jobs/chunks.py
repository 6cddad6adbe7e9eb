"""Documents as batches of chunks, and the labelling of one batch."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from mln_srl.document import Sentence
from mln_srl.errors import UserError
from mln_srl.formats.paragraphs import Paragraph
from mln_srl.formats.registry import create_writer
from mln_srl.formats.source_maps import relocate_sentence
from mln_srl.formats.sources import InputUnit
from mln_srl.formats.writer import OutputOptions
from mln_srl.pipeline.labeller import Labeller
from mln_srl.runtime.batching import BATCH_CHARACTERS, iter_batches

# Added to the size of each unit and document, so that a batch of empty ones is finite.
OVERHEAD_CHARACTERS = 20


class Document(NamedTuple):
    """An input by its name. Iterating over `units` may raise `UserError`."""

    name: str
    units: Iterable[InputUnit]


@dataclass
class Chunk:
    """Consecutive units of one document. Labelling replaces `units` by their rendered `text`."""

    document_name: str
    # The record fields that get a column in a tabular format.
    field_names: tuple[str, ...]
    units: list[InputUnit] = field(default_factory=list)
    is_last: bool = False
    # Why the rest of the document could not be read.
    error: str = ""
    text: str = ""


Batch = list[Chunk]


def build_batches(documents: Iterable[Document], share_field_names: bool) -> Iterator[Batch]:
    """Yield `documents` in batches of about `BATCH_CHARACTERS`.

    The first record gives the field names: of all documents if `share_field_names` is true, else of its own.
    """
    for chunks in iter_batches(_split_documents(documents, share_field_names), BATCH_CHARACTERS, _measure_chunk):
        batch = chunks[:1]
        for chunk in chunks[1:]:
            if batch[-1].is_last:
                batch.append(chunk)
            else:
                batch[-1].units += chunk.units
                batch[-1].is_last = chunk.is_last
                batch[-1].error = chunk.error
        yield batch


def _split_documents(documents: Iterable[Document], share_field_names: bool) -> Iterator[Chunk]:
    """Yield a chunk for each unit, and an empty one at the end of each document."""
    field_names = None
    for name, units in documents:
        if not share_field_names:
            field_names = None
        error_message = ""
        try:
            for unit in units:
                if field_names is None:
                    field_names = tuple(unit.fields or ())
                yield Chunk(name, field_names, [unit])
        except UserError as error:
            error_message = str(error)
        yield Chunk(name, field_names or (), is_last=True, error=error_message)


def _measure_chunk(chunk: Chunk) -> int:
    return OVERHEAD_CHARACTERS + sum(len(unit.text) for unit in chunk.units)


def label_batch(labeller: Labeller, batch: Batch, options: OutputOptions) -> Batch:
    """Return `batch` with the units of each chunk labelled by `labeller` and rendered as `options` say."""
    field_name_sets = {chunk.field_names for chunk in batch}
    writers = {field_names: create_writer(labeller.language, options, field_names) for field_names in field_name_sets}
    units = [unit for chunk in batch for unit in chunk.units]
    results = iter(labeller.label_each(units, writers[batch[0].field_names].needs_words))
    labelled = []
    for chunk in batch:
        sentences = (_restore_input(sentence, unit) for unit in chunk.units for sentence in next(results))
        labelled.append(replace(chunk, units=[], text="".join(map(writers[chunk.field_names].render, sentences))))
    return labelled


def _restore_input(sentence: Sentence, unit: InputUnit) -> Sentence:
    """Add what the labeller does not see of `unit`: its markup, or the details of its parse."""
    if not isinstance(unit, Paragraph):
        return replace(unit, frames=sentence.frames)
    return relocate_sentence(sentence, unit.source_map) if unit.source_map else sentence
