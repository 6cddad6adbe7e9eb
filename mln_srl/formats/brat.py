"""brat's standoff format: a .txt file with a sentence on each line, and an .ann file with an event for each frame."""

import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import NamedTuple, TextIO

from mln_srl.document import Argument, Frame, Sentence, Span
from mln_srl.formats.diagnostics import raise_errors
from mln_srl.formats.writer import Writer, WriterContext

ARGUMENT_TYPE = "Argument"
# The event type of a predicate that has no frame.
PREDICATE_TYPE = "Predicate"
NEGATED = "Negated"
LINE = re.compile(r"[^\r\n]+")
TEXT_BOUND = re.compile(r"(\S+) (\d{1,12} \d{1,12}(?:;\d{1,12} \d{1,12})*)")
NOTE_VALUE = re.compile(r"(?:^|; )(lemma|pos)=([^;]*)")


def create_writer(_context: WriterContext) -> Writer:
    """Return a writer of intermediate JSON lines for `write_files`, since identifiers and offsets span a document."""
    return Writer(_render_sentence)


def _render_sentence(sentence: Sentence) -> str:
    def locate(span: Span) -> tuple[int, int]:
        start = len(_flatten_text(sentence.get_plain_text(Span(sentence.start, span.start))))
        return start, start + len(_flatten_text(sentence.get_plain_text(span)))

    events = []
    for frame in sentence.frames:
        source = f"{sentence.source} {frame.predicate.start}-{frame.predicate.end}"
        notes = {"lemma": frame.lemma, "pos": frame.pos, "source": source}
        note = _flatten_text("; ".join(f"{key}={value}" for key, value in notes.items() if value))
        arguments = [(argument.role, locate(argument.span)) for argument in frame.arguments]
        events.append([frame.name, locate(frame.predicate), arguments, frame.negated, note])
    return json.dumps([_flatten_text(sentence.get_plain_text(sentence.span)), events]) + "\n"


def _flatten_text(text: str) -> str:
    return re.sub(r"\r\n|[^\S ]", " ", text)


def write_files(texts: Iterable[str], files: Sequence[TextIO]) -> None:
    """Write the rendered `texts` of one document to `files`, which are its .txt and its .ann file."""
    text_file, annotation_file = files
    text_bound_numbers = count(1)
    event_numbers = count(1)
    offset = 0

    def write_text_bound(type_name: str, line: str, start: int, end: int) -> str:
        identifier = f"T{next(text_bound_numbers)}"
        annotation_file.write(f"{identifier}\t{type_name} {offset + start} {offset + end}\t{line[start:end]}\n")
        return identifier

    for line, events in (json.loads(record) for text in texts for record in text.splitlines()):
        text_file.write(f"{line}\n")
        # Predicates that share a phrase share its annotation, so that it is corrected once.
        phrase_identifiers: dict[tuple[int, int], str] = {}
        for frame_name, predicate, arguments, is_negated, note in events:
            event_type = _encode_name(frame_name or PREDICATE_TYPE)
            references = [f"{event_type}:{write_text_bound(event_type, line, *predicate)}"]
            role_counts: Counter[str] = Counter()
            for role, (start, end) in arguments:
                if (start, end) not in phrase_identifiers:
                    phrase_identifiers[start, end] = write_text_bound(ARGUMENT_TYPE, line, start, end)
                role_counts[role] += 1
                repetition = role_counts[role] if role_counts[role] > 1 else ""
                references.append(f"{_encode_role(role)}{repetition}:{phrase_identifiers[start, end]}")
            number = next(event_numbers)
            annotation_file.write(f"E{number}\t{' '.join(references)}\n")
            if is_negated:
                annotation_file.write(f"A{number}\t{NEGATED} E{number}\n")
            annotation_file.write(f"#{number}\tAnnotatorNotes E{number}\t{note}\n")
        offset += len(line) + 1


def _encode_name(name: str) -> str:
    """brat's types and roles are limited to these characters."""
    return re.sub(r"[^a-zA-Z0-9_-]", "_", name)


def _encode_role(role: str) -> str:
    """brat reads a role's final digits as a repetition number, so "arg1" is written "arg1_"."""
    return _encode_name(role) + ("_" if role[-1:].isdigit() else "")


def build_configuration(frame_roles: Mapping[str | None, Collection[str]]) -> dict[str, str]:
    """Return annotation.conf, by its name, for the roles that each frame may have. None stands for no frame."""
    events = [
        f"{_encode_name(frame or PREDICATE_TYPE)}\t"
        + ", ".join(f"{_encode_role(role)}*:{ARGUMENT_TYPE}" for role in roles)
        for frame, roles in frame_roles.items()
    ]
    sections = {
        "entities": [ARGUMENT_TYPE],
        "relations": ["<OVERLAP>\tArg1:<ANY>, Arg2:<ANY>, <OVL-TYPE>:<ANY>"],
        "events": events,
        "attributes": [f"{NEGATED}\tArg:<EVENT>"],
    }
    return {"annotation.conf": "\n".join("\n".join([f"[{name}]", *lines, ""]) for name, lines in sections.items())}


class _Annotation(NamedTuple):
    line_number: int
    data: str
    tail: str


class _AnnotationReader:
    """Resolves the annotations of one document into frames with document offsets."""

    def __init__(self, text: str, annotations: Mapping[str, _Annotation]) -> None:
        self.text = text
        self.annotations = annotations
        self.frames: dict[str, Frame] = {}

    def add_annotation(self, identifier: str, annotation: _Annotation) -> None:
        """Add `annotation` to `frames`. Raises `ValueError` if it is invalid."""
        type_name, *references = annotation.data.split() or [""]
        if identifier[0] == "T":
            self._check_text(annotation)
        elif identifier[0] == "E":
            self._add_arguments(self._get_frame(identifier), references, annotation.line_number)
        elif identifier[0] == "R":
            if len(references) != 2:
                raise ValueError("expected a relation such as 'arg0-agt Arg1:T1 Arg2:T2'")
            predicate, phrase = (reference.rpartition(":")[2] for reference in references)
            self._add_arguments(self._get_frame(predicate), [f"{type_name}:{phrase}"], annotation.line_number)
        elif references and (frame := self.frames.get(references[0])):
            if type_name in (NEGATED, "Negation"):
                frame.negated = references[1:] != ["false"]
            elif identifier[0] == "#":
                notes = dict(NOTE_VALUE.findall(annotation.tail))
                frame.lemma = notes.get("lemma", frame.lemma)
                frame.pos = notes.get("pos", frame.pos)

    def _add_arguments(self, frame: Frame, references: Sequence[str], line_number: int) -> None:
        pairs = [reference.rpartition(":")[::2] for reference in references]
        roles = {role for role, _ in pairs}
        for role, identifier in pairs:
            if not role:
                raise ValueError(f"expected role:identifier, got {identifier!r}")
            # Theme2 repeats Theme, but ARG0 and ARG1 are roles of their own.
            stem = role.rstrip("0123456789")
            role = re.sub(r"(?<=\d)_\d*$", "", stem if stem in roles else role)
            frame.arguments.append(Argument(role, self._resolve(identifier)[1], line=line_number))

    def _get_frame(self, identifier: str) -> Frame:
        if identifier not in self.frames:
            type_name, span = self._resolve(identifier)
            self.frames[identifier] = Frame(span, "", None if type_name == PREDICATE_TYPE else type_name)
        return self.frames[identifier]

    def _resolve(self, identifier: str) -> tuple[str, Span]:
        """Return the type and the whole extent of a text-bound annotation, or of an event's trigger."""
        if identifier.startswith("E") and identifier in self.annotations:
            identifier = self.annotations[identifier].data.partition(" ")[0].rpartition(":")[2]
        if not identifier.startswith("T") or identifier not in self.annotations:
            raise ValueError(f"{identifier!r} is not the identifier of a span or event in this file")
        type_name, fragments = self._parse_text_bound(self.annotations[identifier])
        return type_name, Span(min(span.start for span in fragments), max(span.end for span in fragments))

    def _parse_text_bound(self, annotation: _Annotation) -> tuple[str, list[Span]]:
        if not (match := TEXT_BOUND.fullmatch(annotation.data)):
            raise ValueError(f"expected 'type start end', then a tab and the text, got {annotation.data!r}")
        fragments = [Span(int(start), int(end)) for start, end in map(str.split, match[2].split(";"))]
        if not all(span.start < span.end <= len(self.text) for span in fragments):
            raise ValueError(f"the span {match[2]} is not inside the .txt file")
        return match[1], fragments

    def _check_text(self, annotation: _Annotation) -> None:
        text = " ".join(self.text[span.start : span.end] for span in self._parse_text_bound(annotation)[1])
        if not text.strip() or (annotation.tail and annotation.tail.split() != text.split()):
            raise ValueError(
                f"the offsets give {text!r}, but the text is {annotation.tail!r}. "
                "The .txt file, or its line ends, may have changed"
            )


def read_brat(text: str, annotation_lines: Iterable[str], name: str) -> list[Sentence]:
    """Return the lines of the document `text` as sentences, with the frames in the .ann file `name`.

    An event is a frame, and so is a span that relations start from. A document without annotations gives no sentence.
    Raises one `UserError` for all the invalid `annotation_lines`.
    """
    annotations: dict[str, _Annotation] = {}
    errors: dict[int, str] = {}
    for line_number, line in enumerate(annotation_lines, 1):
        identifier, data, tail = [*line.rstrip("\r\n").split("\t", 2), "", ""][:3]
        identifier = identifier.strip()
        if not line.strip() or identifier == "*":
            continue
        if not re.fullmatch(r"[TERAMN#]\S*", identifier) or not data.strip():
            errors[line_number] = "expected an identifier such as T1 or E1, a tab, and the annotation"
        elif identifier in annotations:
            errors[line_number] = f"{identifier} is already defined on line {annotations[identifier].line_number}"
        else:
            annotations[identifier] = _Annotation(line_number, data.strip(), tail)
    reader = _AnnotationReader(text, annotations)
    # Attributes and notes refer to frames, so they come last.
    for identifier, annotation in sorted(annotations.items(), key=lambda item: item[0][0] not in "TER"):
        try:
            reader.add_annotation(identifier, annotation)
        except ValueError as error:
            errors[annotation.line_number] = str(error)
    raise_errors([f"{name}:{line_number}: {message}." for line_number, message in sorted(errors.items())])
    return list(_split_sentences(text, reader.frames.values(), name)) if annotations else []


def _split_sentences(text: str, frames: Collection[Frame], name: str) -> Iterator[Sentence]:
    """Yield a sentence for each line of `text`, joining the lines that one of `frames` spans."""
    lines = list(LINE.finditer(text))
    line_starts = [line.start() for line in lines]
    line_frames: list[list[Frame]] = [[] for _ in lines]
    line_ends = [line.end() for line in lines]
    for frame in frames:
        spans = [frame.predicate, *(argument.span for argument in frame.arguments)]
        index = max(bisect_right(line_starts, min(span.start for span in spans)) - 1, 0)
        line_frames[index].append(frame)
        line_ends[index] = max(line_ends[index], *(span.end for span in spans))
    index = 0
    while index < len(lines):
        start = line_starts[index]
        end = start + 1
        sentence_frames = []
        while index < len(lines) and line_starts[index] < end:
            end = max(end, line_ends[index])
            sentence_frames += line_frames[index]
            index += 1
        if text[start:end].strip():
            sentence_frames.sort(key=lambda frame: frame.predicate.start)
            # A line end inside the sentence could otherwise split it again.
            sentence_text = re.sub(r"[\r\n]", " ", text[start:end])
            yield Sentence(name, 0, sentence_text, [_shift_frame(frame, -start) for frame in sentence_frames])


def _shift_frame(frame: Frame, shift: int) -> Frame:
    def shift_span(span: Span) -> Span:
        return Span(span.start + shift, span.end + shift)

    arguments = [replace(argument, span=shift_span(argument.span)) for argument in frame.arguments]
    arguments.sort(key=lambda argument: argument.span.start)
    return replace(frame, predicate=shift_span(frame.predicate), arguments=arguments)
