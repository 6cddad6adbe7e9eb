"""Reads `.mln` files in the styles of Alchemy, pracmln and Tuffy."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from lark import Lark, Token

from mln_srl.errors import Diagnostic, SourceError, UserError, suggest_name
from mln_srl.logic.language.formula_builder import MAX_DEPTH, Node
from mln_srl.logic.language.program import Declaration, Program, Rule
from mln_srl.logic.language.rule_builder import MAX_VARIANTS, Directives, build_rules
from mln_srl.logic.language.source import STRING_OR_COMMENT, Statement, split_statements, unquote_constant
from mln_srl.logic.language.typecheck import assign_types, iter_constants
from mln_srl.logic.language.unsupported import find_unsupported_feature
from mln_srl.runtime.files import read_text

MAX_FORMULA_LENGTH = 20_000
MAX_FILES = 1_000
MAX_RANGE_LENGTH = 1_000_000

# A statement goes on over a line end that has an operator or an open bracket on either side.
CONTINUED = re.compile(r"(?:[\^,({]|=>|\Wv)\n|\n\s*(?:[\^)}]|<?=>|v\s)")
DOMAIN = re.compile(r"\s*\w+\s*=\s*\{")
EXPECTATIONS = {
    "WEIGHT": "a weight",
    "NOT": "a formula",
    "NUMERAL": "a variable or a constant",
    "CONNECTIVE": "an operator (^ v => <=>)",
    "WHOLE": "a whole number",
    "BRACKETED": "a file name in quotes",
    "COMMA": "','",
    "LPAR": "'('",
    "RPAR": "')'",
    "RSQB": "']'",
    "RBRACE": "'}'",
    "NAME": "a name",
    "$END": "the end of the line",
}

Check = Callable[[Rule], Iterable[Diagnostic]]


@cache
def _load_parser() -> Lark:
    return Lark.open("mln.lark", rel_to=__file__, parser="lalr", start="statement")


class Reader:
    """Adds files to one program. `finish` reports all their errors together."""

    def __init__(self, vocabulary: Program | None = None) -> None:
        self.program = vocabulary.copy_vocabulary() if vocabulary else Program()
        self.diagnostics: list[Diagnostic] = []
        self._open_files: list[Path] = []
        self._directives = Directives()

    def read(self, path: Path, name: str | None = None) -> "Reader":
        """Add the file at `path`, as `read_text` does. Raises a `UserError` if it cannot be read."""
        return self.read_text(read_text(path), path, name)

    def read_text(self, text: str, path: Path | None = None, name: str | None = None) -> "Reader":
        """Add `text`, whose includes are relative to `path`. Locations call it `name`, or else by its path."""
        path = path or Path("<text>")
        self.program.files.append(path)
        self._open_files.append(path.resolve())
        marked_variables = bool(re.search(r"\?[^\W\d]", STRING_OR_COMMENT.sub("", text)))
        for statement in split_statements(text, name or str(path), CONTINUED):
            try:
                self._read_statement(statement, marked_variables)
            except Diagnostic as diagnostic:
                self.diagnostics.append(find_unsupported_feature(statement) or diagnostic)
        self._open_files.pop()
        return self

    def finish(self, check: Check | None = None) -> Program:
        """Return the program, or raise a `SourceError`. `check` may yield more errors for each well-typed rule."""
        program = self.program
        type_names = {name for declaration in program.declarations.values() for name in declaration.types}
        for rule in program.rules:
            if diagnostics := list(assign_types(rule, program.declarations)):
                self.diagnostics += diagnostics
                continue
            self.diagnostics += [
                Diagnostic(rule.location, f"domSize needs a declared type, got {name}{suggest_name(name, type_names)}")
                for name in rule.sized_types
                if name not in type_names
            ]
            self.diagnostics += check(rule) if check else []
            for type_name, constant, in_atom in iter_constants(rule, program.declarations):
                if in_atom:
                    program.domains.setdefault(type_name, {})[constant.name] = None
        if self.diagnostics:
            raise SourceError(self.diagnostics)
        return program

    def _read_statement(self, statement: Statement, marked_variables: bool) -> None:
        _check_outline(statement)
        directives = None
        for variant in _expand_predicate_choices(statement):
            tree: Node = variant.parse(_load_parser(), EXPECTATIONS)
            if tree.data == "include":
                self._read_include(variant, tree.children[0])
            elif tree.data == "directive":
                self._read_directive(variant, tree.children[0].strip())
            elif tree.data == "domain":
                name, members = _build_domain(variant, tree)
                self.program.domains.setdefault(name, {}).update(dict.fromkeys(members))
            elif not self._read_declaration(variant, tree):
                directives = directives or self._directives
                self._directives = Directives()
                self.program.rules += build_rules(variant, tree, marked_variables, directives)

    def _read_directive(self, statement: Statement, text: str) -> None:
        if text == "#fixweight":
            self._directives = self._directives._replace(fixed=True)
        elif unique := re.fullmatch(r"#unique\s*\{(.*)\}", text):
            self._directives = self._directives._replace(unique=[name.strip(" +") for name in unique[1].split(",")])
        # pracmln's groups only steer its own learners.
        elif text not in ("#group", "#group."):
            message = "the directives are #include, #fixweight and #unique; a comment starts with //"
            raise Diagnostic(statement.location(), message)

    def _read_include(self, statement: Statement, file_name: Token) -> None:
        relative = file_name[1:-1]
        directory = self._open_files[-1].parent
        if len(self._open_files) > MAX_DEPTH or len(self.program.files) > MAX_FILES:
            raise statement.problem(file_name, f"includes nest at most {MAX_DEPTH} deep, and {MAX_FILES} in all")
        try:
            if (directory / relative).resolve() in self._open_files:
                raise UserError(f"{relative} is already being read: the includes form a cycle")
            self.read(directory / relative, str(Path(statement.file).parent / relative))
        except (UserError, ValueError, OSError) as error:
            raise statement.problem(file_name, str(error)) from None

    def _read_declaration(self, statement: Statement, tree: Node) -> bool:
        """Add `statement` as a declaration if it is one, and return whether it is."""
        fixed_mark, weight, formula, _, factor, period = tree.children
        *prefixes, atom = formula.children[0].children
        if (
            fixed_mark
            or weight
            or factor
            or period
            or len(formula.children) > 1
            or atom.data != "atom"
            or prefixes not in ([], ["*"])
        ):
            return False
        name, *arguments = filter(None, atom.children)
        pluses, types, _, marks = (
            zip(*(argument.children for argument in arguments), strict=True) if arguments else [()] * 4
        )
        marked = [position for position, mark in enumerate(marks) if mark]
        if len(marked) > 1:
            raise statement.problem(marks[marked[1]], "only one argument may be marked '!' or '?'")
        functional = marked[0] if marked else None
        declaration = Declaration(str(name), tuple(map(str, types)), functional, "?" in marks, bool(prefixes))
        if name in self.program.declarations:
            # As in Alchemy, a later atom of a declared predicate is a formula whose weight is yet to be learned.
            return self.program.declarations[name] == declaration
        if any(pluses) or any(type_name.type != "NAME" or type_name[0] == "?" for type_name in types):
            return False
        self.program.declarations[str(name)] = declaration
        return True


def _check_outline(statement: Statement) -> None:
    """Reject what would make the parser's message obscure, or its work unbounded."""
    depth = 0
    for match in re.finditer(r'"(?:[^"\\\n]|\\.)*"|/\*|["()]|^\s*[-+]?\d+,\d', statement.text):
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if match[0] == "/*":
            message = "this comment is never closed; end it with */"
        elif match[0] == '"':
            message = "this quote is never closed"
        elif match[0][-1].isdigit():
            message = "write the weight with a decimal point, not a comma"
        elif depth > MAX_DEPTH:
            message = f"brackets nest at most {MAX_DEPTH} deep"
        else:
            continue
        raise Diagnostic(statement.location(match.end() - len(match[0].lstrip())), message)
    if len(statement.text) > MAX_FORMULA_LENGTH and not DOMAIN.match(statement.text):
        raise Diagnostic(statement.location(), f"a formula has at most {MAX_FORMULA_LENGTH:,} characters; split it")


def _expand_predicate_choices(statement: Statement) -> Iterator[Statement]:
    """Yield a statement for each predicate of pracmln's `a|b(x)`. Padding preserves the columns."""
    matches = re.finditer(r'"(?:[^"\\\n]|\\.)*"|\b(\w+(?:\|\w+)+)(?=\()', statement.text)
    groups = [group for group in matches if group[1]]
    if math.prod(group[1].count("|") + 1 for group in groups) > MAX_VARIANTS:
        raise Diagnostic(statement.location(), f"this template stands for over {MAX_VARIANTS} formulas; split it")
    for names in itertools.product(*(group[1].split("|") for group in groups)):
        text = statement.text
        for group, name in zip(groups, names, strict=True):
            text = text[: group.start()] + name.rjust(len(group[1])) + text[group.end() :]
        yield replace(statement, text=text)


def read_domain(statement: Statement) -> tuple[str, list[str]]:
    """Return the type and the constants of the statement `type = {A, B}`, or raise a `Diagnostic`."""
    return _build_domain(statement, statement.parse(_load_parser(), EXPECTATIONS))


def _build_domain(statement: Statement, tree: Node) -> tuple[str, list[str]]:
    name, equals, *members = filter(None, tree.children)
    if equals != "=":
        raise statement.problem(equals, "a domain is written type = {A, B}")
    constants = []
    for position, member in enumerate(members):
        if member.type != "ELLIPSIS":
            constants.append(unquote_constant(str(member)))
            continue
        ends = members[max(position - 1, 0) : position + 2 : 2]
        if len(ends) < 2 or not all(re.fullmatch(r"-?[0-9]{1,9}", end) for end in ends):
            raise statement.problem(member, "'...' stands between two whole numbers, as in {1, ..., 9}")
        if len(constants) + int(ends[1]) - int(ends[0]) > MAX_RANGE_LENGTH:
            raise statement.problem(member, f"a range has at most {MAX_RANGE_LENGTH:,} numbers")
        constants += map(str, range(int(ends[0]) + 1, int(ends[1])))
    return str(name), constants
