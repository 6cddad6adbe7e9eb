"""Reads a phrase grammar. `docs/grammars.md` describes the notation."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from lark import Lark, Token, Tree

from mln_srl.errors import Diagnostic, SourceError, suggest_name
from mln_srl.logic.language.source import Statement, split_statements, unquote_constant
from mln_srl.resources.paths import get_display_name
from mln_srl.runtime.files import read_text
from mln_srl.syntax.parse import RELATIONS

# An indented line continues the previous statement.
CONTINUATION = re.compile(r"\n[ \t]+(?![ \t]|@\w+\s*=|\w+:\s)")
EXPECTATIONS = {
    "NAME": "a name",
    "SET": "a @set",
    "COLON": "':'",
    "EQUAL": "'='",
    "LSQB": "'['",
    "RSQB": "']'",
    "$END": "the end of the line",
}


class Pattern(NamedTuple):
    """Tokens with this relation, tag and lemma; None is any. Of the patterns that match, the last one counts."""

    relation: str | None
    tag: str | None
    lemma: str | None
    admits: bool


@dataclass(frozen=True)
class PhraseRule:
    """The patterns of a phrase's head, and of the dependents that it takes on each side."""

    label: str
    left: tuple[Pattern, ...]
    head: tuple[Pattern, ...]
    right: tuple[Pattern, ...]


@cache
def _create_parser() -> Lark:
    return Lark.open("grammar.lark", rel_to=__file__, parser="lalr", start="statement")


def read_grammar(path: Path, tags: Collection[str], text: str | None = None) -> list[PhraseRule]:
    """Return the rules of the file `path`, or of `text` in its place, over `tags`. Raises `SourceError`."""
    sets: dict[str, tuple[Pattern, ...]] = {}
    rules = []
    diagnostics = []
    for statement in split_statements(read_text(path) if text is None else text, get_display_name(path), CONTINUATION):
        try:
            tree: Tree[Any] = statement.parse(_create_parser(), EXPECTATIONS)
            name, *lists = tree.children
            parts = [_build_patterns(statement, items, sets, tags) for items in lists]
            if tree.data == "definition":
                sets[str(name)] = parts[0]
            else:
                rules.append(PhraseRule(str(name), *parts))
        except Diagnostic as diagnostic:
            diagnostics.append(diagnostic)
    if diagnostics:
        raise SourceError(diagnostics)
    return rules


def _build_patterns(
    statement: Statement, items: Any, sets: dict[str, tuple[Pattern, ...]], tags: Collection[str]
) -> tuple[Pattern, ...]:
    patterns: list[Pattern] = []
    for is_excluded, item in (item.children for item in items.children):
        if isinstance(item, Token):
            if item not in sets:
                raise statement.problem(item, f"{item} is not defined above{suggest_name(item, sets)}")
            patterns += (
                [pattern._replace(admits=False) for pattern in sets[item] if pattern.admits]
                if is_excluded
                else sets[item]
            )
            continue
        relation, tag, lemma = item.children
        if relation in tags and not tag:
            relation, tag = "*", relation
        if relation != "*" and relation.partition(":")[0] not in RELATIONS:
            hint = suggest_name(relation, [*RELATIONS, *tags])
            raise statement.problem(relation, f"{relation} is neither a relation nor a tag{hint}")
        if tag and tag not in tags:
            raise statement.problem(tag, f"{tag} is not a tag{suggest_name(tag, tags)}")
        patterns.append(
            Pattern(None if relation == "*" else str(relation), tag, lemma and unquote_constant(lemma), not is_excluded)
        )
    return tuple(patterns)
