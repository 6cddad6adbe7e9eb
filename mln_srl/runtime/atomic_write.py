"""Writing output so that no input is overwritten and no incomplete file is left under the final name."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TextIO

from mln_srl.errors import UserError

TEMPORARY_PREFIX = ".mlnsrl-"


def reject_overwriting_input(output: Path | None, inputs: Iterable[Path]) -> None:
    """Raise `UserError` if replacing `output` would destroy one of `inputs`.

    Both may be files or directories: a directory stands for all the files under it. Links are compared by their target.
    """
    if output is None or not output.exists():
        return
    replaced = {identity for identity, _ in _identify_files(output)}
    for path in inputs:
        for identity, file in _identify_files(path):
            if identity in replaced:
                raise UserError(f"Writing to {output} would overwrite the input {file}. Choose another output path.")


def _identify_files(path: Path) -> Iterator[tuple[tuple[int, int], Path]]:
    nested = (Path(directory, name) for directory, _, names in os.walk(path) for name in names)
    for file in nested if path.is_dir() else [path]:
        with suppress(OSError):
            if file.is_file():
                status = file.stat()
                yield (status.st_dev, status.st_ino), file


def open_for_writing(path: Path) -> TextIO:
    """Open `path` as UTF-8 text, without translating line ends."""
    return path.open("w", encoding="utf-8", errors="backslashreplace", newline="")


@contextmanager
def open_output(path: Path | None) -> Iterator[TextIO]:
    """Yield stdout if `path` is None or "-", else a file that is written atomically. Raises `UserError` on failure."""
    if path is None or str(path) == "-":
        yield sys.stdout
        return
    with report_write_errors(path):
        # A device or a pipe, such as /dev/null, cannot be replaced.
        if path.exists() and not path.is_file():
            with open_for_writing(path) as file:
                yield file
            return
        with write_atomically(path) as temporary_path, open_for_writing(temporary_path) as file:
            yield file


@contextmanager
def report_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` in the block to a `UserError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise UserError(f"{path} cannot be written: {error.strerror}. Choose another output path.") from None


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` in one step unless the block raises."""
    with create_temporary_directory(path.resolve().parent) as directory:
        yield directory / "partial"
        replace_file(directory / "partial", path)


def replace_file(source: Path, target: Path) -> None:
    """Flush `source` to disk and rename it to `target`, or to what `target` links to, keeping that file's mode."""
    with source.open("r+b") as file:
        os.fsync(file.fileno())
    if target.exists():
        source.chmod(target.stat().st_mode)
    source.replace(target.resolve())


@contextmanager
def create_temporary_directory(parent: Path) -> Iterator[Path]:
    """Yield an empty directory under `parent`. If the process is killed, the next one to write there removes it."""
    from filelock import FileLock

    _remove_abandoned_directories(parent.resolve())
    with tempfile.TemporaryDirectory(dir=parent, prefix=TEMPORARY_PREFIX) as name, FileLock(Path(name, "lock")):
        # Created under the lock, so that a directory with content and a free lock is known to be abandoned.
        content = Path(name, "content")
        content.mkdir()
        yield content


# Once for each directory, or writing n files there would list it n times.
@cache
def _remove_abandoned_directories(parent: Path) -> None:
    from filelock import FileLock

    for content in list(parent.glob(f"{TEMPORARY_PREFIX}*/content")):
        # filelock's Timeout is an OSError.
        with suppress(OSError):
            with FileLock(content.with_name("lock"), timeout=0):
                shutil.rmtree(content)
            shutil.rmtree(content.parent)
