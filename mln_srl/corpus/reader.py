"""Reading the corpora that a user names, in any corpus format, from files, gzip, zip archives and directories."""

import io
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path, PurePath
from typing import IO
from xml.etree import ElementTree

from mln_srl.document import Sentence
from mln_srl.errors import UserError, suggest_name
from mln_srl.formats import conll2009, conllu
from mln_srl.formats.ancora import read_ancora
from mln_srl.formats.brat import read_brat
from mln_srl.formats.conll_blocks import split_cells
from mln_srl.formats.diagnostics import MAX_LISTED_ERRORS, raise_errors
from mln_srl.formats.framenet import read_framenet
from mln_srl.formats.input_files import ZIP_SIGNATURE, decompress, expand_input_paths, get_format_suffix, is_hidden
from mln_srl.formats.jsonl import read_jsonl
from mln_srl.formats.salsa import read_salsa
from mln_srl.formats.table import sanitize_for_terminal
from mln_srl.runtime.files import ENCODING, report_read_errors
from mln_srl.runtime.progress import print_message

# By the name of the root element.
XML_READERS = {
    "article": read_ancora,
    "corpus": read_salsa,
    "lexUnit": read_framenet,
    "fullTextAnnotation": read_framenet,
}
CORPUS_FORMATS = "AnCora, TIGER/SALSA or FrameNet XML, CoNLL-2009, CoNLL-U, brat or jsonl"
MAX_LISTED_LOCATIONS = 5


def read_corpus(paths: Iterable[Path], syntax: bool = False, nouns: bool = False) -> list[Sentence]:
    """Return the annotated sentences in `paths`, each with offsets from its own start.

    If `syntax` is true, each sentence must have its words and their tree. AnCora's nominal predicates are kept only if
    `nouns` is true. Raises `UserError` if a file is invalid, or a path has no annotation.
    """
    sentences: list[Sentence] = []
    for path in paths:
        path_sentences = [sentence for file in list_corpus_files([path]) for sentence in _read_file(file, syntax)]
        if not any(frame.name or frame.arguments for sentence in path_sentences for frame in sentence.frames):
            raise UserError(f"{path} has no annotated predicates. Give {CORPUS_FORMATS}, in files, gzip or zip.")
        if syntax and (unparsed := next((sentence for sentence in path_sentences if not sentence.words), None)):
            raise UserError(
                f"{unparsed.source} has no syntax to give. Use AnCora XML, or CoNLL with the tags of AnCora or of "
                "Universal Dependencies, or omit --given syntax."
            )
        sentences += path_sentences
    for sentence in () if nouns else sentences:
        # A nominal predicate in AnCora's scheme has no class; one in FrameNet's has a frame.
        sentence.frames = [frame for frame in sentence.frames if frame.pos != "NOUN" or frame.name]
    return sentences


def list_corpus_files(paths: Iterable[Path]) -> list[Path]:
    """Return every file that `read_corpus` reads for `paths`. Raises `UserError` if one cannot be opened."""
    errors: list[str] = []
    files = sorted(map(Path, expand_input_paths([str(path) for path in paths], errors.append)))
    raise_errors(errors)
    brat_texts = [text for file in files if file.suffix == ".ann" and (text := file.with_suffix(".txt")).exists()]
    return list(dict.fromkeys([*files, *brat_texts]))


def warn_on_unknown_roles(sentences: Iterable[Sentence], known_roles: Collection[str]) -> None:
    """Print a warning, with its locations, for each role in `sentences` that is not one of `known_roles`.

    It is no error, since a corpus may have roles of its own to train on.
    """
    # The scorer accepts a slot without its theme, such as arg1.
    known = {*known_roles, *(role.partition("-")[0] for role in known_roles)}
    locations: defaultdict[str, list[str]] = defaultdict(list)
    for sentence in sentences:
        for argument in (argument for frame in sentence.frames for argument in frame.arguments):
            if argument.role not in known:
                line = f":{argument.line}" if argument.line else ""
                locations[argument.role].append(f"{sentence.source}{line}")
    # A typo is rare, so the rarest roles come first.
    roles = sorted(locations, key=lambda role: len(locations[role]))
    for role in roles[:MAX_LISTED_ERRORS]:
        first, *others = dict.fromkeys(locations[role])
        message = f"{first}: unknown role {role!r}{suggest_name(role, known_roles) or '.'}"
        if others:
            ellipsis = ", ..." if len(others) > MAX_LISTED_LOCATIONS else ""
            listed = ", ".join(others[:MAX_LISTED_LOCATIONS])
            message += f" It occurs {len(locations[role]):,} times, also at {listed}{ellipsis}"
        print_message(f"mlnsrl: warning: {sanitize_for_terminal(message)}")
    if len(roles) > MAX_LISTED_ERRORS:
        print_message(f"mlnsrl: warning: {len(roles) - MAX_LISTED_ERRORS} more roles are unknown.")


def _read_file(path: Path, syntax: bool) -> Iterator[Sentence]:
    with report_read_errors(path), path.open("rb") as file:
        if not file.peek(4).startswith(ZIP_SIGNATURE) and path.suffix.lower() != ".zip":
            yield from _read_member(file, path, lambda suffix: path.with_suffix(suffix).read_bytes(), syntax)
            return
        try:
            with zipfile.ZipFile(file) as archive:
                yield from _read_archive(archive, path, syntax)
        # zipfile raises RuntimeError for a member with a password.
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise UserError(f"{path} cannot be decompressed: {error}.") from None


def _read_archive(archive: zipfile.ZipFile, path: Path, syntax: bool) -> Iterator[Sentence]:
    for member in sorted(name for name in archive.namelist() if not any(map(is_hidden, PurePath(name).parts))):

        def read_sibling(suffix: str, member: str = member) -> bytes:
            return zipfile.Path(archive, member.rpartition(".")[0] + suffix).read_bytes()

        with report_read_errors(path / member), archive.open(member) as file:
            yield from _read_member(file, path / member, read_sibling, syntax)


def _read_member(file: IO[bytes], path: Path, read_sibling: Callable[[str], bytes], syntax: bool) -> Iterator[Sentence]:
    """Yield nothing for a file that is clearly no corpus, such as the licence beside one."""
    name = str(path)
    suffix = get_format_suffix(name)
    with decompress(file, name) as content:
        # Dropping the other bytes reveals the format of a UTF-16 file too, which then gets an encoding error.
        lines = map(str.strip, content.peek().replace(b"\0", b"").decode("ascii", "ignore").splitlines())
        first_line = next((line for line in lines if line and not line.startswith("#")), "")
        if suffix == ".ann":
            with report_read_errors(path.with_suffix(".txt")):
                # brat counts a byte order mark and each CR as characters.
                text = read_sibling(".txt").decode("utf-8")
            yield from read_brat(text, io.TextIOWrapper(content, ENCODING), name)
        elif suffix == ".xml" or first_line.startswith(("<?xml", *(f"<{tag}" for tag in XML_READERS))):
            try:
                root = ElementTree.parse(content).getroot()
            except (ElementTree.ParseError, LookupError, ValueError) as error:
                raise UserError(f"{name} is not well-formed XML: {error}.") from None
            if read_xml := XML_READERS.get(root.tag.rpartition("}")[2]):
                yield from read_xml(root, name, syntax)
        elif read_lines := _select_line_reader(first_line, suffix):
            yield from read_lines(io.TextIOWrapper(content, ENCODING), name)


def _select_line_reader(first_line: str, suffix: str) -> Callable[[Iterable[str], str], Iterator[Sentence]] | None:
    cells = split_cells(first_line)
    if first_line.startswith('{"') or suffix == ".jsonl":
        return read_jsonl
    if (len(cells) > 5 and cells[0][0].isdigit() and "_" in cells) or suffix.startswith(".conll"):
        return conllu.read_conllu if len(cells) <= conllu.COLUMN_COUNT + 1 else conll2009.read_conll2009
    return None
