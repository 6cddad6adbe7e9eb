"""The commands that label text: run, export and prepare."""

import io
import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from mln_srl.cli.options import create_labeller, split_text_option
from mln_srl.errors import UserError
from mln_srl.formats.input_files import STDIN, expand_input_paths
from mln_srl.formats.paragraphs import split_paragraphs
from mln_srl.formats.registry import OUTPUT_FORMATS
from mln_srl.formats.sources import InputOptions, parse_units, read_units
from mln_srl.formats.writer import OutputOptions
from mln_srl.jobs import stream
from mln_srl.jobs.chunks import Batch, Document, build_batches
from mln_srl.jobs.error_log import ErrorLog
from mln_srl.jobs.language_check import warn_on_language_mismatch
from mln_srl.jobs.local import label_locally
from mln_srl.pipeline import fingerprint
from mln_srl.pipeline.config import LabellerConfig
from mln_srl.pipeline.labeller import Labeller
from mln_srl.resources.language import NONE, list_languages, load_language
from mln_srl.resources.model import find_preset_directories
from mln_srl.runtime.atomic_write import open_output, reject_overwriting_input
from mln_srl.runtime.progress import print_message, show_progress

MIN_PROGRESS_BYTES = 200_000
TEXT_NAME = "<text>"


def run(options: Namespace) -> None:
    """Label the input that `options` name. Exits with status 1, after labelling the rest, if any was skipped."""
    job = _LabellingJob(options)
    if job.output_directory:
        job.write_directory(job.output_directory)
    else:
        job.write_single_output()
    if job.log.error_count:
        sys.exit(1)


class _LabellingJob:
    def __init__(self, options: Namespace) -> None:
        _check_options(options)
        self.options = options
        self.log = ErrorLog()
        self.input_options = InputOptions(options.encoding, options.input, options.field, options.lines)
        self.format = options.format or ("jsonl" if options.output_dir else "table")
        self.output_directory: Path | None = options.output_dir
        if OUTPUT_FORMATS[self.format].needs_directory:
            self.output_directory = options.output_dir or options.output
            if self.output_directory in (None, Path(STDIN)):
                raise UserError(f"--format {self.format} writes several files. Give -o a directory for them.")
        self.names = [TEXT_NAME] if options.text is not None else self._list_inputs()
        self.labeller = create_labeller(options)

    def write_single_output(self) -> None:
        path = self.options.output
        language = self.labeller.language
        # A device or a pipe, such as /dev/null, cannot be replaced.
        if path and str(path) != STDIN and (path.is_file() or not path.exists()):
            if STDIN in self.names and _is_same_file(sys.stdin, path):
                raise UserError(f"Writing to {path} would overwrite the standard input. Choose another output path.")
            for target in (path, stream.get_partial_path(path)):
                reject_overwriting_input(target, [*map(Path, self.names), *self.labeller.source_files])
            output_options = self._build_output_options(_uses_colour(False))
            stream.write_file(self._label(self.names, output_options), path, language, output_options, self.log)
            return
        with open_output(path) as output:
            width = shutil.get_terminal_size().columns if output.isatty() else None
            output_options = self._build_output_options(_uses_colour(output.isatty()), width)
            batches = self._label(self.names, output_options, allow_progress=not output.isatty())
            stream.write_stream(batches, output, language, output_options, self.log)

    def write_directory(self, directory: Path) -> None:
        from mln_srl.jobs.output_directory import OutputDirectory, digest_file

        output_options = self._build_output_options()
        for name in self.options.files:
            if Path(name).resolve().is_relative_to(directory.resolve()) and name != STDIN:
                reason = "which contains files that are not results"
                raise UserError(f"The input {name} is in {directory}, {reason}. Name a new or empty directory.")
        results = OutputDirectory(directory, self._build_stems(), self.labeller.language, output_options, self.log)
        job_parts = [fingerprint.digest_results(self.labeller), output_options, self.input_options]
        with results.lock(fingerprint.compute_digest(job_parts)):
            results.write_shared_files(OUTPUT_FORMATS[self.format].build_shared_files(self._list_frame_roles()))
            digests = {name: None if name in (STDIN, TEXT_NAME) else digest_file(Path(name)) for name in self.names}
            pending = results.select_pending(digests)
            results.write_results(self._label(pending, output_options))
        print_message(f"{len(self.names)} documents, of which {len(self.names) - len(pending)} were done already.")

    def _build_output_options(self, colour: bool = False, width: int | None = None) -> OutputOptions:
        return OutputOptions(self.format, colour, width, self.options.all_frames)

    def _list_inputs(self) -> list[str]:
        names = expand_input_paths(self.options.files or [STDIN], self.log.report, self.output_directory)
        # With `run d > d/out.txt`, the shell has already created the output among the inputs.
        redirected = [name for name in names if name != STDIN and _is_same_file(sys.stdout, Path(name))]
        if redirected and (redirected[0] in self.options.files or Path(redirected[0]).stat().st_size):
            raise UserError(f"The standard output goes to the input {redirected[0]}. Redirect it to another file.")
        return [name for name in names if name not in redirected]

    def _build_stems(self) -> dict[str, str]:
        """Return the path of each document's result in the output directory, without the format's suffix."""
        directories = [Path(name) for name in self.options.files if Path(name).is_dir()]
        names_by_stem: dict[str, str] = {}
        for name in self.names:
            path = Path({STDIN: "stdin", TEXT_NAME: "text"}.get(name, name))
            root = next((directory for directory in directories if path.is_relative_to(directory)), path.parent)
            stem = path.relative_to(root).as_posix()
            if OUTPUT_FORMATS[self.format].needs_directory:
                stem = stem.removesuffix(".txt")
            if stem in names_by_stem:
                raise UserError(f"{names_by_stem[stem]} and {name} would have the same result. Label them separately.")
            names_by_stem[stem] = name
        return {name: stem for stem, name in names_by_stem.items()}

    def _list_frame_roles(self) -> dict[str | None, list[str]]:
        loader = self.labeller.loader
        roles = [role for role in loader.roles if role != NONE]
        elements = self.labeller.language.elements
        return {None if frame == NONE else frame: list(elements.get(frame, roles)) for frame in loader.frames}

    def _label(self, names: Sequence[str], output: OutputOptions, allow_progress: bool = True) -> Iterator[Batch]:
        byte_count = sum(Path(name).stat().st_size for name in names if Path(name).is_file())
        progress: AbstractContextManager[Callable[..., None]] = nullcontext(lambda _: None)
        if allow_progress and byte_count > MIN_PROGRESS_BYTES and sys.stderr.isatty():
            progress = show_progress("Labelling", byte_count)
        with progress as advance:
            documents = (self._open_document(name, advance) for name in names)
            batches = build_batches(documents, share_field_names=not self.output_directory)
            if self.options.scheduler:
                from mln_srl.jobs.cluster import label_on_cluster

                yield from label_on_cluster(self.labeller, batches, output, self.options.scheduler)
            else:
                yield from label_locally(self.labeller, batches, output, self.options.workers)

    def _open_document(self, name: str, on_bytes_read: Callable[[int], None]) -> Document:
        on_error = partial(self.log.report, document_name=name)
        if self.options.text is None:
            units = read_units(name, self.input_options, on_error, on_bytes_read)
        else:
            units = parse_units(io.StringIO(self.options.text, ""), name, self.input_options, on_error)
        display_name = {STDIN: "The input", TEXT_NAME: "The text"}.get(name, name)
        return Document(name, warn_on_language_mismatch(units, display_name, self.labeller.language))


def _check_options(options: Namespace) -> None:
    if options.workers < 1:
        raise UserError(f"--workers must be at least 1, got {options.workers}.")
    if options.text is not None and options.files:
        raise UserError("Give files or --text, not both. Put quotes around the whole text.")
    if options.text is None and not options.files and sys.stdin.isatty():
        raise UserError('There is nothing to label. Name a file, pipe text in, or give --text "...".')
    if options.output and options.output_dir:
        raise UserError("Give -o or --output-dir, not both.")
    if options.text is not None:
        # Raises if the text is not UTF-8.
        split_text_option(options.text)


def _uses_colour(is_terminal: bool) -> bool:
    return not os.environ.get("NO_COLOR") and (is_terminal or bool(os.environ.get("FORCE_COLOR")))


def _is_same_file(file: IO[Any], path: Path) -> bool:
    with suppress(OSError):
        return path.is_file() and os.path.samestat(os.fstat(file.fileno()), path.stat())
    return False


def export(options: Namespace) -> None:
    """Write the inference problem of one layer for `options.text` as an .mln and a .db file."""
    from mln_srl.pipeline.export import export_layer

    labeller = create_labeller(options)
    stem = str(options.output).removesuffix(".mln").removesuffix(".db")
    paths = Path(f"{stem}.mln"), Path(f"{stem}.db")
    for path in paths:
        reject_overwriting_input(path, labeller.source_files)
    for path, text in zip(
        paths, export_layer(labeller, list(split_text_option(options.text)), options.layer), strict=True
    ):
        with open_output(path) as file:
            file.write(text)
    print_message(f"Wrote {paths[0]} and {paths[1]}. Their query is {options.layer}.")


def prepare(options: Namespace) -> None:
    """Download and compile all that labelling needs in the languages `options.lang`, or in all."""
    from mln_srl.runtime.files import get_cache_directory, read_text

    for code in options.lang or list_languages():
        for preset in [options.preset] if options.preset else find_preset_directories(load_language(code)):
            labeller = Labeller(LabellerConfig(code, preset=preset))
            example = read_text(labeller.language.data_directory / "example.txt")
            list(labeller.label(split_paragraphs([example], TEXT_NAME)))
            print_message(f"{labeller.language.name} is ready for the preset {preset}, with {labeller.parser.name}.")
    print_message(
        f"No network is needed now. For another machine, copy {get_cache_directory()} and name it in MLNSRL_CACHE."
    )
