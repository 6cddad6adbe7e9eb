"""One JSON object for each sentence: the output of `mlnsrl run --format jsonl`, and a corpus format."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mln_srl.document import DROPPED_SUBJECT, Argument, Extra, Frame, Sentence, Span
from mln_srl.formats.diagnostics import raise_errors
from mln_srl.formats.writer import Writer, WriterContext


def create_writer(_context: WriterContext) -> Writer:
    """Return a writer of one line for each sentence."""
    return Writer(lambda sentence: format_jsonl(sentence) + "\n")


def format_jsonl(sentence: Sentence) -> str:
    """Return `sentence` as one line of JSON, without a line end."""
    line = json.dumps(serialize_sentence(sentence), ensure_ascii=False)
    # JSON allows these unescaped, but many readers take them for line ends.
    return line.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085")


def serialize_sentence(sentence: Sentence) -> dict[str, Any]:
    """Return the JSON object of `sentence`."""
    record = {"source": sentence.source, **_serialize_span(sentence, sentence.span)}
    if sentence.fields is not None:
        record["fields"] = sentence.fields
    record["frames"] = [serialize_frame(sentence, frame) for frame in sentence.frames]
    return record


def serialize_frame(sentence: Sentence, frame: Frame) -> dict[str, Any]:
    """Return the JSON object of `frame`, which belongs to `sentence`."""
    predicate = {**_serialize_span(sentence, frame.predicate), "lemma": frame.lemma}
    if frame.pos:
        predicate["pos"] = frame.pos
    return {
        "predicate": predicate,
        "frame": frame.name,
        **_serialize_gloss(frame),
        **({} if frame.confidence is None else {"confidence": round(frame.confidence, 3)}),
        "negated": frame.negated,
        "modality": frame.modality,
        "tense": frame.tense,
        "arguments": [
            {
                **_serialize_phrase(sentence, argument, argument.bounded),
                "confidence": round(argument.confidence, 3),
                "decided_by": argument.decided_by,
            }
            for argument in frame.arguments
        ],
        "extras": [_serialize_extra(sentence, extra) for extra in frame.extras],
    }


def _serialize_extra(sentence: Sentence, extra: Extra) -> dict[str, Any]:
    record = {"kind": extra.kind, **_serialize_phrase(sentence, extra, True)}
    if extra.kind == DROPPED_SUBJECT:
        record |= {"person": extra.person, "number": extra.number}
    return record


def _serialize_phrase(sentence: Sentence, phrase: Argument | Extra, has_span: bool) -> dict[str, Any]:
    span = _serialize_span(sentence, phrase.span) if has_span else {}
    head = _serialize_span(sentence, phrase.head or phrase.span)
    return {"role": phrase.role, **_serialize_gloss(phrase), **span, "head": head}


def _serialize_gloss(item: Frame | Argument | Extra) -> dict[str, str]:
    return {"gloss": item.gloss} if item.gloss else {}


def _serialize_span(sentence: Sentence, span: Span) -> dict[str, Any]:
    record = {"start": span.start, "end": span.end, "text": span.text or sentence.slice(span)}
    if sentence.source_map:
        record["plain_text"] = sentence.get_plain_text(span)
    return record


def read_jsonl(lines: Iterable[str], name: str) -> Iterator[Sentence]:
    """Yield the annotated sentences in the `lines` of the file `name`, with offsets from the start of each.

    After the last line, raises one `UserError` for all the invalid lines.
    """
    errors = []
    for line_number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            yield deserialize_sentence(json.loads(line.removeprefix("\ufeff")), name, line_number)
        except KeyError as error:
            errors.append(f"{name}:{line_number}: the key {error} is missing.")
        except _SpanError as error:
            errors.append(f"{name}:{line_number}: {error}.")
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            errors.append(f"{name}:{line_number}: this is not an annotated sentence: {error}.")
    raise_errors(errors)


class _SpanError(ValueError):
    pass


def deserialize_sentence(record: Any, name: str, line_number: int = 0) -> Sentence:
    """Return the sentence of the JSON object `record`, from `line_number` of the file `name`.

    Raises `KeyError`, `TypeError`, `AttributeError` or `ValueError` if `record` is not an annotated sentence.
    """
    text = _require_string(record["text"])
    offset = record.get("start", 0)
    whole = Span(0, len(text))

    def read_argument(argument: Any) -> Argument:
        is_bounded = "head" not in argument or not {"start", "end", "text"}.isdisjoint(argument)
        span = _read_span(argument if is_bounded else argument["head"], text, offset, whole)
        head = _read_span(argument["head"], text, offset, span) if "head" in argument else None
        return Argument(_require_string(argument["role"]), span, head, bounded=is_bounded, line=line_number)

    frames = [
        Frame(
            _read_span(frame["predicate"], text, offset, whole),
            _require_string(frame["predicate"].get("lemma", "")),
            frame["frame"] and _require_string(frame["frame"]),
            [read_argument(argument) for argument in frame["arguments"]],
            negated=frame.get("negated") is True,
            pos=frame["predicate"].get("pos") and _require_string(frame["predicate"]["pos"]),
            modality=frame.get("modality") and _require_string(frame["modality"]),
            tense=frame.get("tense") and _require_string(frame["tense"]),
        )
        for frame in record["frames"]
    ]
    return Sentence(name, 0, text, frames)


def _read_span(record: Any, text: str, offset: int, scope: Span) -> Span:
    """Return the span that `record` gives by its offsets, or else by a `text` that occurs once within `scope`."""
    if "text" in record and "start" not in record and "end" not in record:
        return _find_span(_require_string(record["text"]), text, offset, scope)
    start = record["start"] - offset
    end = record["end"] - offset
    if not (isinstance(start, int) and isinstance(end, int) and 0 <= start < end <= len(text)):
        raise _SpanError(f"the span {record['start']}-{record['end']} is not inside its sentence")
    if record.get("text", text[start:end]) != text[start:end]:
        raise _SpanError(
            f"the span {record['start']}-{record['end']} is {text[start:end]!r}, but its text is {record['text']!r}. "
            "Correct one, or remove start and end"
        )
    return Span(start, end)


def _find_span(phrase: str, text: str, offset: int, scope: Span) -> Span:
    starts = [match.start() for match in re.compile(f"(?={re.escape(phrase)})").finditer(text, scope.start, scope.end)]
    # Whole words take precedence: "el" is not ambiguous because of "del".
    starts = [
        start for start in starts if _is_word_boundary(text, start) and _is_word_boundary(text, start + len(phrase))
    ] or starts
    if not starts or not phrase.strip():
        raise _SpanError(f"the text {phrase!r} does not occur in {text[scope.start : scope.end]!r}")
    if len(starts) > 1:
        choices = ", ".join(f"{offset + start}-{offset + start + len(phrase)}" for start in starts[:10])
        raise _SpanError(f"the text {phrase!r} occurs {len(starts)} times. Give start and end, one of: {choices}")
    return Span(starts[0], starts[0] + len(phrase))


def _is_word_boundary(text: str, index: int) -> bool:
    return index in (0, len(text)) or not text[index - 1 : index + 1].isalnum()


def _require_string(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"expected a string, got {value!r}")
    return value
