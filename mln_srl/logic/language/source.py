"""Splits a file into statements, so that an error in one does not hide those in the others."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedInput, UnexpectedToken

from mln_srl.errors import Diagnostic, SourceLocation

STRING_OR_COMMENT = re.compile(r'"(?:[^"\\\n]|\\.)*"|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
PARSE_CACHE_SIZE = 2_000


@dataclass(frozen=True)
class Statement:
    """The text of one statement with its comments blanked, and the lines that it was written on."""

    text: str
    file: str
    first_line: int
    lines: list[str]

    def location(self, offset: int | None = None) -> SourceLocation:
        """Return the location of `offset` in `text`; by default, that of its first non-blank character."""
        if offset is None:
            offset = len(self.text) - len(self.text.lstrip())
        line = self.text.count("\n", 0, offset)
        return SourceLocation(
            self.file, self.first_line + line, offset - self.text.rfind("\n", 0, offset), self.lines[line]
        )

    def problem(self, token: Token, message: str) -> Diagnostic:
        """Return a diagnostic with `message` at `token`."""
        return Diagnostic(self.location(token.start_pos), message)

    def parse(self, parser: Lark, expectations: Mapping[str, str]) -> Tree[Token]:
        """Return the parse tree. A syntax error raises a `Diagnostic` that lists the `expectations` of `parser`."""
        try:
            return _parse_text(parser, self.text)
        except UnexpectedInput as error:
            offset = error.pos_in_stream or 0
            if isinstance(error, UnexpectedToken) and error.token.type == "$END":
                offset, description = len(self.text.rstrip()), "the line ends too soon"
            else:
                word = re.match(r"\w{1,30}|.", self.text[offset:], re.DOTALL)
                description = f"unexpected {word[0] if word else ''!r}"
            assert isinstance(error, UnexpectedToken | UnexpectedCharacters)
            accepted = error.interactive_parser.accepts()  # type: ignore[no-untyped-call]
            expected = dict.fromkeys(phrase for terminal, phrase in expectations.items() if terminal in accepted)
            raise Diagnostic(self.location(offset), f"{description}; expected {' or '.join(expected)}") from None


@lru_cache(PARSE_CACHE_SIZE)
def _parse_text(parser: Lark, text: str) -> Tree[Token]:
    """Return the parse tree of `text`, cached because the workbench reparses after each edit. Do not mutate it."""
    return parser.parse(text)


def split_statements(text: str, file: str, continued: re.Pattern[str] | None = None) -> Iterator[Statement]:
    """Yield the statements of `text`, whose locations name `file`.

    A statement is one line, and continues where `continued` matches the end of that line and the start of the next.
    """
    text = unicodedata.normalize("NFC", text)

    def blank_comment(match: re.Match[str]) -> str:
        if match[0].startswith('"'):
            return match[0]
        # An unclosed comment keeps its opening, so that it is reported rather than swallow the file.
        opening = "/*" if match[0].startswith("/*") and not match[0].endswith("*/", 2) else ""
        return opening + re.sub(r"[^\n]", " ", match[0][len(opening) :])

    source_lines, code = text.split("\n"), STRING_OR_COMMENT.sub(blank_comment, text).split("\n")
    nonblank = [index for index, line in enumerate(code) if line.strip()]
    first = None
    for last, following in zip(nonblank, [*nonblank[1:], None], strict=False):
        first = last if first is None else first
        if continued and following and continued.search(f"{code[last].rstrip()[-4:]}\n{code[following][:200]}"):
            continue
        yield Statement("\n".join(code[first : last + 1]), file, first + 1, source_lines[first : last + 1])
        first = None


def unquote_constant(text: str) -> str:
    """Return the name of the constant written as `text`. `"Ann"` and `Ann` are the same one."""
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if text[0] in '"“”' else text
