"""Reading the text files that users name, and finding their cache."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from mln_srl.errors import UserError

ENCODING = "utf-8-sig"


@contextmanager
def report_read_errors(name: str | Path, encoding_hint: str = "Save it as UTF-8.") -> Iterator[None]:
    """Convert a failure to read the file `name` to a `UserError`. `encoding_hint` follows a decoding error."""
    try:
        yield
    except FileNotFoundError:
        raise UserError(f"{name}: no such file. Check the path.") from None
    except IsADirectoryError:
        raise UserError(f"{name} is a directory. Name the files in it.") from None
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror or error}.") from None
    except UnicodeError as error:
        raise UserError(f"{name} is not {getattr(error, 'encoding', 'such').upper()} text. {encoding_hint}") from None


def get_cache_directory() -> Path:
    """Return the directory that MLNSRL_CACHE names, or else the platform's cache directory for mlnsrl."""
    return Path(os.environ.get("MLNSRL_CACHE") or user_cache_path("mlnsrl"))


def read_text(path: Path) -> str:
    """Return the content of the UTF-8 file `path`. Raises `UserError` if it cannot be read."""
    with report_read_errors(path):
        return path.read_text(encoding=ENCODING)
