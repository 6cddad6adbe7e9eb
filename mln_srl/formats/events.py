"""The events table: one row for each event, with the same columns in every language and scheme."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from mln_srl.document import ANTECEDENT, Argument, Extra, Frame, Sentence
from mln_srl.formats.csv import format_header, format_rows, get_field_cells
from mln_srl.formats.writer import Writer, WriterContext

OTHER_COLUMN = "other"
ROLE_COLUMNS = [
    *str.split("agent patient recipient attribute time location origin destination instrument manner cause purpose"),
    OTHER_COLUMN,
]
COLUMNS = [*str.split("source event_id start predicate lemma frame negated modality tense"), *ROLE_COLUMNS, "sentence"]
PHRASE_SEPARATOR = "; "


def build_event_records(sentence: Sentence) -> Iterator[dict[str, Any]]:
    """Yield the value of each of `COLUMNS` for each event of `sentence`. An empty cell is None."""
    text = sentence.get_plain_text(sentence.span)
    for frame in sentence.frames:
        if frame.is_event:
            phrases = _group_phrases(sentence, frame)
            yield {
                "source": sentence.source,
                "event_id": f"{sentence.source}#{frame.predicate.start}",
                "start": frame.predicate.start,
                "predicate": sentence.get_plain_text(frame.predicate),
                "lemma": frame.lemma,
                "frame": frame.name,
                "negated": frame.negated,
                "modality": frame.modality,
                "tense": frame.tense,
                **{column: PHRASE_SEPARATOR.join(phrases.get(column, ())) or None for column in ROLE_COLUMNS},
                "sentence": text,
            }


def _group_phrases(sentence: Sentence, frame: Frame) -> dict[str, list[str]]:
    """An antecedent replaces its relative pronoun, which is the first argument with its role."""
    arguments = [argument for argument in frame.arguments if argument.span != frame.predicate]
    for antecedent in (extra for extra in frame.extras if extra.kind == ANTECEDENT):
        if pronoun := next((argument for argument in arguments if argument.role == antecedent.role), None):
            arguments.remove(pronoun)
    phrases: list[Argument | Extra] = [*frame.extras, *arguments]
    texts: dict[str, list[str]] = {}
    for phrase in phrases:
        texts.setdefault(phrase.column or OTHER_COLUMN, []).append(" ".join(sentence.describe_phrase(phrase).split()))
    return texts


def create_writer(context: WriterContext) -> Writer:
    """Return a writer of one CSV row for each event."""
    render = partial(_format_sentence, field_names=context.field_names)
    return Writer(render, format_header(COLUMNS, context.field_names))


def _format_sentence(sentence: Sentence, field_names: Sequence[str]) -> str:
    field_cells = get_field_cells(sentence, field_names)
    records = (record | {"negated": int(record["negated"])} for record in build_event_records(sentence))
    return format_rows([*record.values(), *field_cells] for record in records)
