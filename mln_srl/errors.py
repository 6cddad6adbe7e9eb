"""Errors that a user can fix. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

MAX_DIAGNOSTICS = 20
EXCERPT_WIDTH = 160


class UserError(Exception):
    """Invalid input from the user, with a message that says how to fix it."""


class SourceLocation(NamedTuple):
    """A position in a file, with the text of its line. Lines and columns count from 1."""

    file: str
    line: int
    column: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Diagnostic(Exception):
    """One error at one location. Readers collect them into a `SourceError`."""

    def __init__(self, location: SourceLocation, message: str) -> None:
        super().__init__(location, message)
        self.location = location
        self.message = message

    def __str__(self) -> str:
        skipped = max(0, self.location.column - EXCERPT_WIDTH + 20)
        excerpt = "".join(
            character if character.isprintable() else " "
            for character in self.location.text[skipped : skipped + EXCERPT_WIDTH]
        )
        caret = "^".rjust(self.location.column - skipped)
        return f"{self.location}:{self.location.column}: {self.message}\n    {excerpt}\n    {caret}"


class SourceError(UserError):
    """All the errors found in one pass over rule, evidence or grammar files."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = sorted(
            {diagnostic.args: diagnostic for diagnostic in diagnostics}.values(), key=lambda item: item.location
        )
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        lines = [str(diagnostic) for diagnostic in self.diagnostics[:MAX_DIAGNOSTICS]]
        if len(self.diagnostics) > MAX_DIAGNOSTICS:
            lines.append(f"... and {len(self.diagnostics) - MAX_DIAGNOSTICS} more")
        return "\n".join(lines)


def suggest_name(name: str, known: Iterable[str]) -> str:
    """Return a message suffix that offers the one of `known` nearest to `name`, or "" if none is near."""
    by_folded = {other.casefold(): other for other in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    return f"; did you mean {by_folded[nearest[0]]}?" if nearest else ""
