"""JSON Lines and JSON arrays as input to label. Annotated sentences are in `jsonl`."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from mln_srl.errors import UserError
from mln_srl.formats.diagnostics import ErrorHandler
from mln_srl.formats.records import Record, describe_missing_field

WHITESPACE = re.compile(r"[ \t\r\n]*")


def read_jsonl_records(lines: Iterable[str], name: str, field: str, on_error: ErrorHandler) -> Iterator[Record]:
    """Yield a record for each of the `lines` of the file `name`, with `field` as its text.

    A line that is not an object with a text in `field` is passed to `on_error`.
    """
    return _select_field(_decode_lines(lines, name, on_error), field, on_error)


def read_json_records(lines: Iterable[str], name: str, field: str, on_error: ErrorHandler) -> Iterator[Record]:
    """Like `read_jsonl_records`, for an array of objects or strings, or for objects in sequence.

    Raises `UserError` at a syntax error, since the start of the next record is then unknown.
    """
    values = _decode_document("".join(lines), name)
    objects = ((source, {field: value} if isinstance(value, str) else value) for source, value in values)
    return _select_field(objects, field, on_error)


def _decode_lines(lines: Iterable[str], name: str, on_error: ErrorHandler) -> Iterator[tuple[str, Any]]:
    for line_number, line in enumerate(lines, 1):
        if line_number == 1 and line.strip() == "[":
            raise UserError(f"{name}:1: this is a JSON array, not JSON Lines. Give --input json.")
        if line.strip():
            try:
                # Concatenated files keep their byte order marks.
                yield f"{name}:{line_number}", json.loads(line.removeprefix("\ufeff"))
            except (ValueError, RecursionError) as error:
                on_error(f"{name}:{line_number}: expected one JSON object on each line: {error}.")


def _decode_document(text: str, name: str) -> Iterator[tuple[str, Any]]:
    line_number = 1
    line_start = 0
    counted = 0
    try:
        for position, value in _iter_values(text):
            line_number += text.count("\n", counted, position)
            line_start = max(line_start, text.rfind("\n", counted, position) + 1)
            counted = position
            yield f"{name}:{line_number}:{position - line_start + 1}", value
    except json.JSONDecodeError as error:
        location = f"{name}:{error.lineno}:{error.colno}"
        raise UserError(f"{location}: invalid JSON: {error.msg}. The rest of the file is not labelled.") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{name}: invalid JSON after line {line_number}: {error}.") from None


def _iter_values(text: str) -> Iterator[tuple[int, Any]]:
    """Yield the offset and value of each top-level value, or of each element if it is an array."""
    decode = json.JSONDecoder().raw_decode
    position = _skip_whitespace(text, 0)
    while position < len(text):
        if text[position] != "[":
            value, end = decode(text, position)
            yield position, value
            position = _skip_whitespace(text, end)
            continue
        position = _skip_whitespace(text, position + 1)
        while not text.startswith("]", position):
            value, end = decode(text, position)
            yield position, value
            position = _skip_whitespace(text, end)
            if text.startswith(",", position):
                position = _skip_whitespace(text, position + 1)
            elif not text.startswith("]", position):
                raise json.JSONDecodeError("Expecting ',' or ']'", text, position)
        position = _skip_whitespace(text, position + 1)


def _skip_whitespace(text: str, position: int) -> int:
    match = WHITESPACE.match(text, position)
    assert match
    return match.end()


def _select_field(values: Iterable[tuple[str, Any]], field: str, on_error: ErrorHandler) -> Iterator[Record]:
    # A run of records without the field gets one message, since a wrong field name would give one for each record.
    for is_missing, run in groupby(values, lambda pair: isinstance(pair[1], dict) and field not in pair[1]):
        if is_missing:
            on_error(_describe_run(run, field))
            continue
        for source, value in run:
            if not isinstance(value, dict):
                hint = " For an array of records, give --input json." if isinstance(value, list) else ""
                on_error(f"{source}: expected a JSON object, got {type(value).__name__}.{hint}")
            elif isinstance(text := value.pop(field), str | None):
                # JSON can escape half of a surrogate pair, which is no character.
                yield Record(source, (text or "").encode("utf-16", "surrogatepass").decode("utf-16", "replace"), value)
            else:
                on_error(f"{source}: the field {field!r} must be a string, got {type(text).__name__}.")


def _describe_run(run: Iterator[tuple[str, Any]], field: str) -> str:
    first_source, first_value = next(run)
    remainder = ""
    for count, (source, _) in enumerate(run, 1):
        remainder = f" The next {count:,}, up to {source}, lack it too."
    return f"{first_source}: {describe_missing_field(field, first_value)}{remainder}"
