"""Reading one input of `mlnsrl run`, in any of the input formats, as units to label."""

import codecs
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TextIO

from mln_srl.document import Sentence
from mln_srl.errors import UserError
from mln_srl.formats.conllu import read_trees
from mln_srl.formats.diagnostics import ErrorHandler
from mln_srl.formats.input_files import STDIN, ZIP_SIGNATURE, decompress, get_format_suffix, open_binary
from mln_srl.formats.paragraphs import Paragraph, split_paragraphs
from mln_srl.formats.records import MAX_RECORD_LENGTH
from mln_srl.formats.registry import INPUT_FORMATS, MARKUP_READERS, RECORD_READERS
from mln_srl.formats.source_maps import build_paragraphs
from mln_srl.runtime.files import ENCODING, report_read_errors
from mln_srl.runtime.progress import print_message

READ_CHUNK_SIZE = 1 << 16
# Markup and JSON arrays are parsed in memory, unlike the formats that are read line by line.
MAX_DOCUMENT_LENGTH = 50_000_000
ENCODING_HINT = "Save it as UTF-8 plain text, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
BINARY_SIGNATURES = {
    b"%PDF-": "a PDF",
    ZIP_SIGNATURE: "a zip archive or an office document",
    b"\xd0\xcf\x11\xe0": "an office document",
    b"{\\rtf": "an RTF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
}

# Raw text, or a sentence that is already parsed.
InputUnit = Paragraph | Sentence


@dataclass(frozen=True)
class InputOptions:
    """How to read input. Raises `UserError` if `encoding` is not a text encoding."""

    encoding: str = "utf-8"
    # A key of `INPUT_FORMATS`, or None to go by each file's suffix.
    format: str | None = None
    # The field of a record that holds its text.
    field: str = "text"
    # Whether each line end ends a paragraph.
    lines: bool = False

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise UserError(f"There is no text encoding {self.encoding!r}. Try utf-8, utf-16 or cp1252.") from None


def read_units(
    name: str, options: InputOptions, on_error: ErrorHandler, on_bytes_read: Callable[[int], None] = lambda _: None
) -> Iterator[InputUnit]:
    """Yield the units of the file `name`, or of the standard input for "-", read as `options` say.

    Each skipped record is passed to `on_error`, and the size of each read to `on_bytes_read`.
    Raises `UserError` if the rest of the file cannot be read.
    """
    display_name = "The standard input" if name == STDIN else name
    # A byte order mark is part of the encoding, not of the text.
    encoding = ENCODING if codecs.lookup(options.encoding).name == "utf-8" else options.encoding
    with (
        report_read_errors(display_name, ENCODING_HINT),
        open_binary(name, on_bytes_read) as file,
        decompress(file, display_name) as content,
    ):
        for signature, description in BINARY_SIGNATURES.items():
            if content.peek(len(signature)).startswith(signature):
                raise UserError(f"{display_name} is {description}, not text. Save its text as plain text first.")
        # Line ends are not translated, since offsets count them.
        yield from parse_units(io.TextIOWrapper(content, encoding, newline=""), name, options, on_error)


def parse_units(file: TextIO, name: str, options: InputOptions, on_error: ErrorHandler) -> Iterator[InputUnit]:
    """Like `read_units`, for a `file` that is already open as text."""
    suffix = get_format_suffix(name)
    input_format = options.format or next((key for key, values in INPUT_FORMATS.items() if suffix in values), "text")
    chunks = _reject_binary(iter(lambda: file.read(READ_CHUNK_SIZE), ""), name)
    if input_format == "text":
        yield from split_paragraphs(chunks, name, options.lines)
    elif input_format == "conllu":
        yield from read_trees(_read_lines(file, name), name, on_error)
    elif input_format in MARKUP_READERS:
        text = "".join(_limit_length(chunks, name))
        if text.strip():
            yield from build_paragraphs(MARKUP_READERS[input_format](text, name, on_error), text, name, options.lines)
    else:
        lines = _limit_length(chunks, name) if input_format == "json" else _read_lines(file, name)
        for record in RECORD_READERS[input_format](lines, name, options.field, on_error):
            if not record.text.strip():
                print_message(f"mlnsrl: warning: {record.source}: the field {options.field!r} is empty.")
            yield from split_paragraphs([record.text], record.source, options.lines, record.fields)


def _reject_binary(chunks: Iterable[str], name: str) -> Iterator[str]:
    for chunk in chunks:
        if "\0" in chunk:
            raise UserError(f"{name} contains binary data. {ENCODING_HINT}")
        yield chunk


def _read_lines(file: TextIO, name: str) -> Iterator[str]:
    for line_number, line in enumerate(_reject_binary(iter(lambda: file.readline(MAX_RECORD_LENGTH), ""), name), 1):
        if len(line) == MAX_RECORD_LENGTH:
            raise UserError(f"{name}:{line_number}: this line exceeds the limit of {MAX_RECORD_LENGTH:,} characters.")
        yield line


def _limit_length(chunks: Iterable[str], name: str) -> Iterator[str]:
    length = 0
    for chunk in chunks:
        length += len(chunk)
        if length > MAX_DOCUMENT_LENGTH:
            raise UserError(f"{name} exceeds its format's limit of {MAX_DOCUMENT_LENGTH:,} characters. Split it.")
        yield chunk
