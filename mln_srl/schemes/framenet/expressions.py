"""Matches the lexicon's multiword verbs, such as rendere_si_conto, against a verb's dependents."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from mln_srl.facts.candidates import is_reflexive
from mln_srl.syntax.parse import Parse

WORD_SEPARATOR = "_"
VERB_KEY_SUFFIX = " V"


class Expression(NamedTuple):
    """The lexicon `key` of a multiword verb, and the tokens of its other words, without the reflexive pronoun."""

    key: str
    parts: list[int]


class ExpressionMatcher:
    """The multiword verbs among the lexicon `keys`, in which `reflexive_marker` stands for any reflexive pronoun."""

    def __init__(self, keys: Iterable[str], reflexive_marker: str) -> None:
        self._reflexive_marker = reflexive_marker
        self._entries_by_verb: defaultdict[str, list[tuple[str, list[str]]]] = defaultdict(list)
        multiword_keys = (key for key in keys if WORD_SEPARATOR in key and key.endswith(VERB_KEY_SUFFIX))
        for key in sorted(multiword_keys, key=lambda key: -key.count(WORD_SEPARATOR)):
            verb, *words = key.removesuffix(VERB_KEY_SUFFIX).split(WORD_SEPARATOR)
            self._entries_by_verb[verb].append((key, words))

    def find_expressions(self, parse: Parse, verb: int) -> list[Expression]:
        """Return the expressions that the token `verb` heads, the longest first."""
        if not (entries := self._entries_by_verb.get(parse.lemma[verb])):
            return []
        tokens = self._index_dependents(parse, verb)
        return [
            Expression(key, [tokens[word] for word in words if word != self._reflexive_marker])
            for key, words in entries
            if all(word in tokens for word in words)
        ]

    def _index_dependents(self, parse: Parse, verb: int) -> dict[str, int]:
        """Return by form the dependents of `verb` and their prepositions. A determiner makes a noun literal."""
        tokens = {}
        if parse.verb_form[verb] != "Fin" and parse.form[verb].endswith(self._reflexive_marker):
            tokens[self._reflexive_marker] = verb
        for child in parse.children[verb]:
            modifiers = parse.children[child]
            prepositions = [token for token in modifiers if parse.label[token] == "case"]
            if parse.form[child] != self._reflexive_marker and all(parse.label[token] != "det" for token in modifiers):
                tokens |= {parse.form[token]: token for token in (child, *prepositions)}
            if is_reflexive(parse, child, bool(prepositions)):
                tokens[self._reflexive_marker] = child
        return tokens
