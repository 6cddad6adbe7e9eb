"""Finding and opening the files that a user names, whether text to label or a corpus."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any, cast

from mln_srl.errors import UserError
from mln_srl.formats.diagnostics import ErrorHandler
from mln_srl.runtime.files import report_read_errors

STDIN = "-"
BUFFER_SIZE = 1 << 16
MAX_DIRECTORY_DEPTH = 50
SYSTEM_FILES = ("Thumbs.db", "desktop.ini")
GZIP_SIGNATURE = b"\x1f\x8b"
ZIP_SIGNATURE = b"PK\3\4"


def expand_input_paths(names: Sequence[str], on_error: ErrorHandler, excluded: Path | None = None) -> list[str]:
    """Return `names` with each directory replaced by its files, in order, except those in the directory `excluded`.

    Raises `UserError` at once if a named file cannot be opened. An unreadable subdirectory is passed to `on_error`.
    """
    files: list[str] = []
    for name in names:
        if name != STDIN and Path(name).is_dir():
            files += _walk_directory(name, on_error, excluded.resolve() if excluded else None)
            continue
        # Opening a named pipe would consume it.
        if name != STDIN and not Path(name).is_fifo():
            with report_read_errors(name):
                Path(name).open("rb").close()
        files.append(name)
    return files


def is_hidden(name: str) -> bool:
    """Return whether the file `name` is hidden, as is the `._name` that macOS adds to archives."""
    return name.startswith(".") or name in SYSTEM_FILES


def _walk_directory(root: str, on_error: ErrorHandler, excluded: Path | None) -> Iterator[str]:
    """Links to directories are not followed, since they can form a cycle."""
    walk = os.walk(root, onerror=lambda error: on_error(f"{error.filename} cannot be read: {error.strerror}."))
    for parent, directories, files in walk:
        directories[:] = sorted(
            name for name in directories if not is_hidden(name) and Path(parent, name).resolve() != excluded
        )
        if directories and len(Path(parent).relative_to(root).parts) >= MAX_DIRECTORY_DEPTH:
            on_error(f"{parent} is at the depth limit of {MAX_DIRECTORY_DEPTH}, so its subdirectories are skipped.")
            directories.clear()
        paths = (Path(parent, name) for name in sorted(files) if not is_hidden(name))
        # A dangling link is listed, so that reading it reports it.
        yield from (str(path) for path in paths if path.is_file() or not path.exists())


def get_format_suffix(name: str) -> str:
    """Return the suffix of the file `name` in lower case, ignoring a final .gz."""
    return PurePath(name.lower().removesuffix(".gz")).suffix


class _CountingFile(io.FileIO):
    on_bytes_read: Callable[[int], None]

    def readinto(self, buffer: Any) -> int | None:
        byte_count = super().readinto(buffer)
        self.on_bytes_read(byte_count or 0)
        return byte_count

    def readall(self) -> bytes:
        content = super().readall()
        self.on_bytes_read(len(content))
        return content


def open_binary(name: str, on_bytes_read: Callable[[int], None]) -> IO[bytes]:
    """Open the file `name`, or the standard input for "-", calling `on_bytes_read` with the size of each read."""
    file = _CountingFile(sys.stdin.fileno(), closefd=False) if name == STDIN else _CountingFile(name)
    file.on_bytes_read = on_bytes_read
    return file


@contextmanager
def decompress(file: IO[bytes], name: str) -> Iterator["io.BufferedReader[io.RawIOBase]"]:
    """Yield the content of `file`, decompressed if it is gzip. Raises `UserError`, with `name`, if that is corrupt."""
    content = io.BufferedReader(cast(io.RawIOBase, file), BUFFER_SIZE)
    try:
        if content.peek(2).startswith(GZIP_SIGNATURE):
            content = io.BufferedReader(
                cast(io.RawIOBase, gzip.GzipFile(fileobj=cast(IO[bytes], content))), BUFFER_SIZE
            )
        yield content
    except (EOFError, zlib.error) as error:
        raise UserError(f"{name} cannot be decompressed: {error}.") from None
