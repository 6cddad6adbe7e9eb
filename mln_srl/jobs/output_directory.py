"""Writing a result for each document to a directory. Repeating the command resumes it."""

import hashlib
import json
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, groupby
from pathlib import Path
from typing import TextIO

from filelock import FileLock, Timeout

from mln_srl.errors import UserError
from mln_srl.formats.registry import OUTPUT_FORMATS
from mln_srl.formats.writer import OutputOptions
from mln_srl.jobs.chunks import Batch, Chunk
from mln_srl.jobs.error_log import ErrorLog
from mln_srl.jobs.stream import get_partial_path, iter_output
from mln_srl.resources.language import Language
from mln_srl.runtime.atomic_write import create_temporary_directory, open_for_writing, open_output, replace_file
from mln_srl.runtime.progress import print_message

MANIFEST = ".mlnsrl.json"
JOURNAL = ".mlnsrl.journal"
LOCK = ".mlnsrl.lock"


def digest_file(path: Path) -> str | None:
    """Return the SHA-256 digest of the content of `path`, or None if it is not a readable regular file."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


class Journal:
    """An append-only record of each file that a job wrote: its path, its digest and the digest of its document.

    An entry precedes its file, so a file that matches no entry was edited, even after a crash.
    """

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._entries: defaultdict[str, list[tuple[str | None, str | None]]] = defaultdict(list)
        file.seek(0)
        line = "\n"
        for line in file:
            # A crash may have truncated a line.
            with suppress(ValueError, TypeError):
                name, file_digest, document_digest = json.loads(line)
                self._entries[name].append((file_digest, document_digest))
        if not line.endswith("\n"):
            file.write("\n")

    def add_entry(self, name: str, file_digest: str | None, document_digest: str | None) -> None:
        """Record durably that the file `name` is about to be written."""
        self._entries[name].append((file_digest, document_digest))
        self._file.write(json.dumps([name, file_digest, document_digest]) + "\n")
        self._file.flush()
        os.fsync(self._file.fileno())

    def get_entries(self, name: str) -> list[tuple[str | None, str | None]]:
        """Return the digests of the file `name` and of its document at each write, oldest first."""
        return self._entries.get(name, [])


class OutputDirectory:
    """The results in `directory`, in the format of `options`. `stems` maps a document to its result's path there."""

    def __init__(
        self, directory: Path, stems: Mapping[str, str], language: Language, options: OutputOptions, log: ErrorLog
    ) -> None:
        self.directory = directory
        self.stems = stems
        self.language = language
        self.options = options
        self.log = log
        self._format = OUTPUT_FORMATS[options.format]
        self._document_digests: dict[str, str | None] = {}

    @contextmanager
    def lock(self, job_digest: str) -> Iterator[None]:
        """Hold the directory for the job `job_digest`. The other methods are called inside this block.

        Raises `UserError` if it has other files or results, if another run holds it, or if it cannot be written.
        """
        directory = self.directory
        manifest_path = directory / MANIFEST
        manifest = json.dumps({"job": job_digest}) + "\n"
        try:
            directory.mkdir(parents=True, exist_ok=True)
            if not manifest_path.exists() and any(not path.name.startswith(".") for path in directory.iterdir()):
                raise UserError(f"{directory} contains files that are not results. Name a new or empty directory.")
            with FileLock(directory / LOCK, timeout=0):
                if not manifest_path.exists():
                    self.write_shared_files({MANIFEST: manifest})
                elif manifest_path.read_text(errors="replace") != manifest:
                    raise UserError(
                        f"{directory} contains results of other rules, options, model or mlnsrl. Name a new directory."
                    )
                with (directory / JOURNAL).open("a+", encoding="ascii", errors="replace") as file:
                    self._journal = Journal(file)
                    yield
        except Timeout:
            raise UserError(f"Another run is writing to {directory}. Wait for it to end.") from None
        except OSError as error:
            raise UserError(f"{directory} cannot be written: {error.strerror}. Run again to resume.") from None

    def write_shared_files(self, contents: Mapping[str, str]) -> None:
        """Write those of `contents`, by file name, that the directory does not have."""
        for name, content in contents.items():
            if not (self.directory / name).exists():
                with open_output(self.directory / name) as file:
                    file.write(content)

    def select_pending(self, document_digests: Mapping[str, str | None]) -> list[str]:
        """Return the documents in `document_digests` whose result is missing or stale, and report edited results.

        A digest of None matches no result.
        """
        self._document_digests.update(document_digests)
        return [name for name in document_digests if not self._is_current(name) and not self._report_edits(name)]

    def write_results(self, batches: Iterable[Batch]) -> None:
        """Write a result for each document in the labelled `batches`. An incomplete one goes to the partial path."""
        for name, chunks in groupby(chain.from_iterable(batches), lambda chunk: chunk.document_name):
            self._write_result(name, _take_document(chunks))

    def _get_paths(self, name: str) -> list[Path]:
        return [self.directory / f"{self.stems[name]}{suffix}" for suffix in self._format.suffixes]

    def _get_entries(self, path: Path) -> list[tuple[str | None, str | None]]:
        return self._journal.get_entries(path.relative_to(self.directory).as_posix())

    def _is_current(self, name: str) -> bool:
        digest = self._document_digests[name]
        paths = self._get_paths(name)
        return digest is not None and all((digest_file(path), digest) in self._get_entries(path) for path in paths)

    def _is_edited(self, path: Path) -> bool:
        return path.exists() and digest_file(path) not in {file_digest for file_digest, _ in self._get_entries(path)}

    def _report_edits(self, name: str) -> bool:
        """Report whether a result of the document `name` was edited. It is an error if the result is also stale."""
        paths = self._get_paths(name)
        edited = next(filter(self._is_edited, [*paths, *map(get_partial_path, paths)]), None)
        if edited is None:
            return False
        digest = self._document_digests[name]
        entries = self._get_entries(edited)
        if edited in paths and digest is not None and entries and entries[-1][1] == digest:
            print_message(f"mlnsrl: warning: {edited} was edited, so it is kept. Delete it to label {name} again.")
        else:
            self.log.report(
                f"{edited} was edited, so it is kept, but it is out of date. Move it to label {name} again."
            )
        return True

    def _write_result(self, name: str, chunks: Iterable[Chunk]) -> None:
        paths = self._get_paths(name)
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        has_text = False

        def observe(chunk: Chunk) -> Chunk:
            nonlocal has_text
            has_text = has_text or bool(chunk.text)
            return chunk

        with create_temporary_directory(paths[0].parent) as directory:
            temporary_paths = [directory / f"result{suffix}" for suffix in self._format.suffixes]
            with ExitStack() as stack:
                files = [stack.enter_context(open_for_writing(path)) for path in temporary_paths]
                self._format.write_files(
                    iter_output(map(observe, chunks), self.language, self.options, self.log), files
                )
            # Checked again, since a long job gives the user time to edit.
            if self._report_edits(name):
                return
            partial_paths = [get_partial_path(path) for path in paths]
            is_complete = name not in self.log.failed_documents
            for obsolete in partial_paths if is_complete else [*paths, *partial_paths]:
                obsolete.unlink(missing_ok=True)
            if is_complete or has_text:
                for temporary_path, path in zip(temporary_paths, paths if is_complete else partial_paths, strict=True):
                    relative_name = path.relative_to(self.directory).as_posix()
                    self._journal.add_entry(relative_name, digest_file(temporary_path), self._document_digests[name])
                    replace_file(temporary_path, path)


def _take_document(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """Stop at the last chunk, so that a result is saved without waiting for the next batch."""
    for chunk in chunks:
        yield chunk
        if chunk.is_last:
            return
