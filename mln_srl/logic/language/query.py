"""Reads queries: predicate names, or atoms such as `category(x, Networking)`, as in Tuffy's query files."""

import re
from dataclasses import dataclass
from functools import cached_property

from mln_srl.errors import Diagnostic, SourceError, suggest_name
from mln_srl.logic.language.formulas import Atom, Constant, Variable
from mln_srl.logic.language.program import Program
from mln_srl.logic.language.source import Statement, split_statements, unquote_constant
from mln_srl.logic.language.typecheck import check_signature

TERM = re.compile(r'"(?:[^"\\\n]|\\.)*"|[^\s,()"]+')
# An atom or a name; or else any other character but a separator, which is an error.
ITEM = re.compile(
    rf"(?P<name>[^\W\d][\w'.:·-]*)\s*(?P<terms>\(\s*(?:(?:{TERM.pattern})\s*(?:,\s*(?:{TERM.pattern})\s*)*)?\)\.?)?|[^\s,]"
)


@dataclass(frozen=True)
class Query:
    """The atoms to report. A variable matches any constant, and the same one wherever it is repeated."""

    patterns: tuple[Atom, ...]

    @cached_property
    def predicates(self) -> list[str]:
        return list(dict.fromkeys(pattern.predicate for pattern in self.patterns))


def read_query(program: Program, text: str, name: str = "<query>") -> Query:
    """Return the query in `text`, whose items are separated by commas or line ends.

    Raises a `SourceError`, which calls the file `name`, for the items that are no atoms or predicates of `program`.
    """
    patterns = []
    diagnostics = []
    marked_variables = bool(re.search(r"[(,]\s*\?", text))
    for statement in split_statements(text, name):
        try:
            patterns += [
                _read_item(program, statement, match, marked_variables) for match in ITEM.finditer(statement.text)
            ]
        except Diagnostic as diagnostic:
            diagnostics.append(diagnostic)
    if diagnostics:
        raise SourceError(diagnostics)
    return Query(tuple(patterns))


def _read_item(program: Program, statement: Statement, match: re.Match[str], marked_variables: bool) -> Atom:
    name = match["name"]
    location = statement.location(match.start())
    declarations = program.declarations
    if not name:
        raise Diagnostic(location, f"unexpected {match[0]!r}; expected a predicate, or an atom such as likes(x, Ann)")
    if name not in declarations:
        hint = suggest_name(name, declarations) or f"; the predicates are {', '.join(declarations) or 'none'}"
        raise Diagnostic(location, f"{name} is not a declared predicate{hint}")
    if not match["terms"]:
        return Atom(name, tuple(Variable(str(position)) for position in range(len(declarations[name].types))))
    words = TERM.findall(match["terms"].removesuffix("."))
    if diagnostic := check_signature(declarations, name, len(words), location):
        raise diagnostic
    terms = [
        Variable(word)
        if word[0] == "?" or (word[0].islower() and not marked_variables)
        else Constant(unquote_constant(word))
        for word in words
    ]
    return Atom(name, tuple(terms))
