"""CSV and TSV: records to label as input, and a row for each role as output."""

import csv
import io
import json
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from mln_srl.document import Argument, Extra, Sentence
from mln_srl.errors import UserError
from mln_srl.formats.diagnostics import ErrorHandler
from mln_srl.formats.records import MAX_RECORD_LENGTH, Record, describe_missing_field
from mln_srl.formats.writer import Writer, WriterContext

# A spreadsheet may have a title above its header.
MAX_TITLE_LINES = 20
DELIMITERS = ",;\t|"
# For a table of one column, whose cells may contain any of the delimiters.
NO_DELIMITER = "\x1f"
EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)

COLUMNS = str.split(
    "source sentence_start sentence predicate lemma frame negated role gloss text head start end confidence decided_by"
    " frame_gloss frame_confidence predicate_start modality tense extra"
)
OTHER_FIELDS = "other_fields"
# A spreadsheet would run a cell that starts with one of these as a formula.
FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r]")
NEGATIVE_NUMBER = re.compile(r"-\d+([.,]\d+)?")


class _Header(NamedTuple):
    line_number: int
    delimiter: str
    names: list[str]
    text_column: int


def read_csv_records(lines: Iterable[str], name: str, field: str, on_error: ErrorHandler) -> Iterator[Record]:
    """Yield a record for each row in the `lines` of the file `name`, with the column `field` as its text.

    A row that cannot be read is passed to `on_error`. Raises `UserError` if no header names `field`.
    """
    csv.field_size_limit(MAX_RECORD_LENGTH)
    lines = iter(lines)
    top_lines = list(islice(lines, MAX_TITLE_LINES))
    if not any(map(str.strip, top_lines)):
        return
    header = _find_header(top_lines, name, field)
    width = len(header.names)
    for source, row in _read_rows(chain(top_lines[header.line_number :], lines), name, header, on_error):
        cells = [cell.strip() for cell in row]
        # Concatenated tables repeat their header.
        if not any(cells) or (width > 1 and [cell.lstrip("\ufeff") for cell in cells] == header.names):
            continue
        if any(cells[width:]):
            on_error(f"{source}: this row has {len(row)} cells but the header has {width}. Quote its text.")
        elif len(row) <= header.text_column:
            on_error(f"{source}: this row has {len(row)} of the header's {width} cells, and none for {field!r}.")
        else:
            fields = dict(zip(header.names, row, strict=False))
            text = fields.pop(header.names[header.text_column])
            # A delimiter at the end of each line adds a column without a name or values.
            yield Record(source, text, {key: cell for key, cell in fields.items() if key or cell})


def _find_header(lines: Sequence[str], name: str, field: str) -> _Header:
    """Return the first of `lines` that has the cell `field` under some delimiter."""
    declaration = EXCEL_SEPARATOR_LINE.fullmatch(lines[0])
    delimiters = declaration[1] if declaration else DELIMITERS
    suggestions: list[str] = []
    for line_number, line in enumerate(lines, 1):
        if declaration and line_number == 1:
            continue
        # Below the first line that looks like a header, the lines are data, and no better as suggestions.
        is_above_header = len(suggestions) < 2
        for delimiter in [delimiter for delimiter in delimiters if delimiter in line] or [NO_DELIMITER]:
            cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
            folded_cells = [cell.casefold() for cell in cells]
            if field.casefold() in folded_cells:
                names = [f"{cell} {number}" if cells.count(cell) > 1 else cell for number, cell in enumerate(cells, 1)]
                return _Header(line_number, delimiter, names, folded_cells.index(field.casefold()))
            if is_above_header:
                suggestions = max(suggestions, list(filter(None, cells)), key=len)
    raise UserError(f"{name}: {describe_missing_field(field, suggestions)}")


def _read_rows(
    lines: Iterator[str], name: str, header: _Header, on_error: ErrorHandler
) -> Iterator[tuple[str, list[str]]]:
    """Yield the location and cells of each row. After a stray quote, resume at the next line, to lose no row."""
    unread: deque[str] = deque()
    row_lines: list[str] = []

    def read_line() -> str:
        row_lines.append(unread.popleft() if unread else next(lines, ""))
        return row_lines[-1]

    line_number = header.line_number + 1
    while True:
        row_lines.clear()
        reader = csv.reader(iter(read_line, ""), delimiter=header.delimiter, skipinitialspace=True, strict=True)
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error:
            row = None
        source = f"{name}:{line_number}"
        if row is None or _has_merged_rows(row_lines, header):
            unread.extendleft(reversed(row_lines[1:]))
            del row_lines[1:]
            # TSV as IANA defines it has no quoting, and neither has a list of texts, so a quote there is text.
            if header.delimiter in ("\t", NO_DELIMITER):
                yield source, row_lines[0].rstrip("\r\n").split(header.delimiter)
            else:
                on_error(f"{source}: this row has an unbalanced quote. Quote the whole cell, and double those in it.")
        else:
            yield source, row
        line_number += len(row_lines)


def _has_merged_rows(row_lines: Sequence[str], header: _Header) -> bool:
    """Return whether a quoted cell that spans `row_lines` is more likely several rows between two stray quotes."""
    if len(row_lines) < 2 or len(header.names) < 2:
        return False
    rows = [line.split(header.delimiter) for line in row_lines if line.strip()]
    if any(len(row) != len(header.names) for row in rows):
        return False
    # Prose has commas, but neither tabs nor a number before the first comma of every line.
    return header.delimiter == "\t" or all(row[0].strip().isdecimal() for row in rows)


def create_writer(context: WriterContext) -> Writer:
    """Return a writer of one row for each argument and extra."""
    render = partial(_format_sentence, field_names=context.field_names)
    return Writer(render, format_header(COLUMNS, context.field_names))


def format_header(columns: Sequence[str], field_names: Sequence[str]) -> str:
    """Return the header for `columns` and the input's `field_names`, after the byte order mark that Excel needs."""
    names = [*columns, *(f"input_{name}" if name in (*columns, OTHER_FIELDS) else name for name in field_names)]
    return "\ufeff" + format_rows([[*names, OTHER_FIELDS] if field_names else names])


def get_field_cells(sentence: Sentence, field_names: Sequence[str]) -> list[object]:
    """Return the cells for the input fields of `sentence`: one for each of `field_names`, and one for all others."""
    fields = dict(sentence.fields or {})
    cells = [fields.pop(name, "") for name in field_names]
    return [*cells, fields or ""] if field_names else []


def format_rows(rows: Iterable[Sequence[object]]) -> str:
    """Return `rows` as CSV in which a spreadsheet finds no formula."""
    buffer = io.StringIO()
    # Quotes around all text keep a spreadsheet that splits at semicolons from finding a formula inside a cell.
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_escape_cell, row) for row in rows)
    return buffer.getvalue()


def _escape_cell(cell: object) -> object:
    if isinstance(cell, dict | list):
        return json.dumps(cell, ensure_ascii=False)
    is_formula = isinstance(cell, str) and FORMULA.match(cell) and not NEGATIVE_NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell


def _format_sentence(sentence: Sentence, field_names: Sequence[str]) -> str:
    get_text = sentence.get_plain_text
    sentence_cells = sentence.source, sentence.start, get_text(sentence.span)
    field_cells = get_field_cells(sentence, field_names)
    return format_rows(
        [
            *sentence_cells,
            *(get_text(frame.predicate), frame.lemma, frame.name or "", int(frame.negated)),
            *(phrase.role, phrase.gloss, sentence.describe_phrase(phrase), get_text(phrase.head or phrase.span)),
            *(phrase.span.start, phrase.span.end),
            *((round(phrase.confidence, 3), phrase.decided_by) if isinstance(phrase, Argument) else ("", "")),
            *(frame.gloss, "" if frame.confidence is None else round(frame.confidence, 3)),
            *(frame.predicate.start, frame.modality, frame.tense, phrase.kind if isinstance(phrase, Extra) else ""),
            *field_cells,
        ]
        for frame in sentence.frames
        for phrase in frame.list_phrases()
    )
