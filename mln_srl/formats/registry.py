"""The formats of `mlnsrl run`. To add one, write its module and add a line here.

The command line imports this module to list the names, so the formats import their libraries only on use.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple, TextIO

from mln_srl.formats import brat, conll2005, conll2009, conllu, csv, events, html, jsonl, markdown, subtitles, table
from mln_srl.formats.diagnostics import ErrorHandler
from mln_srl.formats.json_records import read_json_records, read_jsonl_records
from mln_srl.formats.markup import Segment
from mln_srl.formats.records import Record
from mln_srl.formats.writer import OutputOptions, Writer, WriterContext

if TYPE_CHECKING:
    from mln_srl.resources.language import Language

RECORD_READERS: dict[str, Callable[[Iterable[str], str, str, ErrorHandler], Iterator[Record]]] = {
    "jsonl": read_jsonl_records,
    "json": read_json_records,
    "csv": csv.read_csv_records,
}
MARKUP_READERS: dict[str, Callable[[str, str, ErrorHandler], Iterator[Segment]]] = {
    "html": html.extract_html,
    "markdown": markdown.extract_markdown,
    "srt": subtitles.extract_srt,
    "vtt": subtitles.extract_vtt,
}
# Each input format, with the file suffixes that select it.
INPUT_FORMATS: dict[str, tuple[str, ...]] = {
    "text": (),
    "jsonl": (".jsonl", ".ndjson"),
    "json": (".json",),
    "csv": (".csv", ".tsv"),
    "conllu": (".conllu",),
    "html": (".html", ".htm", ".xhtml"),
    "markdown": (".md", ".markdown"),
    "srt": (".srt",),
    "vtt": (".vtt",),
}


def _write_single_file(texts: Iterable[str], files: Sequence[TextIO]) -> None:
    files[0].writelines(texts)


class OutputFormat(NamedTuple):
    """How to write one format. Only a format with several files for each document needs the last two fields."""

    create_writer: Callable[[WriterContext], Writer]
    # One for each file of a document's result.
    suffixes: tuple[str, ...]
    # Distributes the rendered texts of one document over its files.
    write_files: Callable[[Iterable[str], Sequence[TextIO]], None] = _write_single_file
    # From the roles of each frame, builds the files that a directory of results needs once, by name.
    build_shared_files: Callable[[Mapping[str | None, Collection[str]]], dict[str, str]] = lambda _: {}

    @property
    def needs_directory(self) -> bool:
        """Whether the output cannot be one stream."""
        return len(self.suffixes) > 1


OUTPUT_FORMATS = {
    "table": OutputFormat(table.create_writer, (".txt",)),
    "jsonl": OutputFormat(jsonl.create_writer, (".jsonl",)),
    "conllu": OutputFormat(conllu.create_writer, (".conllu",)),
    "conll2009": OutputFormat(conll2009.create_writer, (".conll09",)),
    "conll2005": OutputFormat(conll2005.create_writer, (".props",)),
    "csv": OutputFormat(csv.create_writer, (".csv",)),
    "events": OutputFormat(events.create_writer, (".csv",)),
    "html": OutputFormat(html.create_writer, (".html",)),
    "brat": OutputFormat(brat.create_writer, (".txt", ".ann"), brat.write_files, brat.build_configuration),
}


def create_writer(language: "Language", options: OutputOptions, field_names: tuple[str, ...] = ()) -> Writer:
    """Return the writer of `options.format`. The parameters are the fields of `WriterContext`."""
    return OUTPUT_FORMATS[options.format].create_writer(WriterContext(language, options, field_names))
