"""Writing the results of many documents to one stream or file."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TextIO

from mln_srl.errors import UserError
from mln_srl.formats.registry import create_writer
from mln_srl.formats.writer import OutputOptions
from mln_srl.jobs.chunks import Batch, Chunk
from mln_srl.jobs.error_log import ErrorLog
from mln_srl.resources.language import Language
from mln_srl.runtime.atomic_write import (
    create_temporary_directory,
    open_for_writing,
    replace_file,
    report_write_errors,
)


def get_partial_path(path: Path) -> Path:
    """Return the path that an incomplete result gets instead of `path`."""
    return path.with_name(f"{path.name}.partial")


def iter_output(chunks: Iterable[Chunk], language: Language, options: OutputOptions, log: ErrorLog) -> Iterator[str]:
    """Yield the header of the format, the text of the labelled `chunks` and the footer. Their errors go to `log`."""
    writer = None
    for chunk in chunks:
        if chunk.text:
            if writer is None:
                writer = create_writer(language, options, chunk.field_names)
                yield writer.header
            yield chunk.text
        if chunk.error:
            log.report(chunk.error, chunk.document_name)
    if writer is None:
        writer = create_writer(language, options)
        yield writer.header
    yield writer.footer


def write_stream(
    batches: Iterable[Batch], output: TextIO, language: Language, options: OutputOptions, log: ErrorLog
) -> None:
    """Write the labelled `batches` to `output` as they arrive. The other parameters are those of `iter_output`."""
    for text in iter_output(chain.from_iterable(batches), language, options, log):
        output.write(text)
        output.flush()


def write_file(batches: Iterable[Batch], path: Path, language: Language, options: OutputOptions, log: ErrorLog) -> None:
    """Like `write_stream`, but replace `path` atomically.

    If `log` has an error, write to the partial path instead and raise `UserError`.
    """
    with report_write_errors(path), create_temporary_directory(path.resolve().parent) as directory:
        with open_for_writing(directory / "output") as output:
            write_stream(batches, output, language, options, log)
        replace_file(directory / "output", get_partial_path(path) if log.error_count else path)
    if log.error_count:
        raise UserError(f"{path} is not written, since input was skipped. The rest is in {get_partial_path(path)}.")
