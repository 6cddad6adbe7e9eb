"""The frames that a word may evoke: a compiled lexicon, and text files that extend or override it."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mln_srl.errors import Diagnostic, SourceError, suggest_name
from mln_srl.logic.language.source import split_statements
from mln_srl.resources.language import Language
from mln_srl.resources.paths import RULES, get_display_name
from mln_srl.rules.word_entries import WORD_ENTRY
from mln_srl.runtime.files import read_text
from mln_srl.schemes.framenet.expressions import Expression, ExpressionMatcher
from mln_srl.syntax.parse import Parse

FILE = "lexicon.txt"
WORD_CLASSES = {"VERB": "V", "AUX": "V", "NOUN": "N", "PROPN": "N", "ADJ": "A"}
# The weights of a word's first and second entry.
ENTRY_WEIGHTS = (1.0, 0.7)


class Sense(NamedTuple):
    """The support for a lemma's frame from each source of evidence, from 0 to 1."""

    translates: float = 0.0
    resembles: float = 0.0
    listed: float = 0.0
    projected: float = 0.0


class Lexicon:
    """The compiled lexicon of `language` with the entries of `files`, which may name any of `frames`.

    A key is a lemma and a word class, separated by a space. `use_clusters` gives an unknown word the frames of its
    cluster of spaCy's word vectors. `use_projection` adds the frames that were projected over parallel text.
    Raises `SourceError` for the invalid lines of `files`.
    """

    def __init__(
        self,
        language: Language,
        files: Sequence[Path],
        frames: Collection[str],
        use_clusters: bool = False,
        use_projection: bool = False,
    ) -> None:
        self._compiled = _read_entries(language, "lexicon")
        self._projected = _read_entries(language, "projected_frames") if use_projection else {}
        self._clusters = language.clusters if use_clusters else {}
        if use_clusters:
            self._compiled |= _read_entries(language, "cluster_frames")
        shipped_file = RULES / language.code / FILE
        shipped_text = read_text(shipped_file) if shipped_file.is_file() else ""
        self._shipped_lines = {statement.text for statement in split_statements(shipped_text, FILE)}
        # By key, the frames of the lines that a user wrote.
        self.user_frames: dict[str, list[str]] = {}
        self._adjective_inflection = re.compile(f"(?:{language.morphology.adjective_inflection})$")
        self._adjective_suffixes = language.morphology.adjective_suffixes
        self._listed: dict[str, list[str]] = {}
        # The keys whose listed frames replace the compiled ones.
        self.overridden: set[str] = set()
        if diagnostics := [diagnostic for path in files for diagnostic in self._read_file(path, frames)]:
            raise SourceError(diagnostics)
        self._matcher = ExpressionMatcher(self._listed, language.links.reflexive_marker)
        self.get_senses = cache(self._merge_senses)

    def _read_file(self, path: Path, frames: Collection[str]) -> Iterator[Diagnostic]:
        for statement in split_statements(read_text(path), get_display_name(path)):
            if WORD_ENTRY.match(statement.text):
                continue
            entry, *fields = statement.text.replace(",", " ").replace("+=", " += ").split()
            lemma, _, word_class = entry.removesuffix("=").rpartition(".")
            names = [name for name in fields if name not in ("=", "+=")]
            if word_class not in ("v", "n", "a") or "=" not in statement.text or "=" in lemma:
                message = "expected a line such as  lemma.v = Giving  or  lemma.v += Giving Supply"
                yield Diagnostic(statement.location(), message)
            for name in names:
                if name not in frames:
                    location = statement.location(statement.text.index(name))
                    yield Diagnostic(location, f"{name} is not a known frame{suggest_name(name, frames)}")
            key = f"{lemma.lower()} {word_class.upper()}"
            if statement.text not in self._shipped_lines:
                self.user_frames[key] = [*self.user_frames.get(key, []), *names]
            if fields[:1] == ["+="]:
                names += self._listed.get(key, [])
            else:
                self.overridden.add(key)
            self._listed[key] = list(dict.fromkeys(names))

    def _merge_senses(self, keys: tuple[str, ...]) -> dict[str, Sense]:
        """Return the senses of `keys` by frame."""
        senses: dict[str, Sense] = {}
        for key, weight in zip(keys, ENTRY_WEIGHTS, strict=False):
            for frame, sense in self._read_senses(key).items():
                pairs = zip(senses.get(frame, Sense()), sense, strict=True)
                senses[frame] = Sense(*(max(old, weight * new) for old, new in pairs))
        return senses

    def _read_senses(self, key: str) -> dict[str, Sense]:
        compiled = "" if key in self.overridden else self._compiled.get(key, "")
        entries = map(str.split, filter(None, compiled.split("\t")))
        senses = {frame: Sense(int(translates) / 100, int(resembles) / 100) for frame, translates, resembles in entries}
        projected = "" if key in self.overridden else self._projected.get(key, "")
        for frame, share in map(str.split, filter(None, projected.split("\t"))):
            senses[frame] = senses.get(frame, Sense())._replace(projected=int(share) / 100)
        for rank, frame in enumerate(self._listed.get(key, []), 1):
            senses[frame] = senses.get(frame, Sense())._replace(listed=1 / rank)
        return senses

    def find_expression(self, parse: Parse, token: int) -> Expression | None:
        """Return the longest multiword verb that `token` heads. A user's line for the verb hides the shipped ones."""
        if WORD_CLASSES.get(parse.pos[token]) != "V":
            return None
        is_users_verb = f"{parse.lemma[token]} V" in self.user_frames
        expressions = self._matcher.find_expressions(parse, token)
        return next((match for match in expressions if match.key in self.user_frames or not is_users_verb), None)

    def find_keys(self, lemma: str, form: str, pos: str, verb: str | None, expression: str | None) -> tuple[str, ...]:
        """Return up to two keys for the word with this `lemma`, `form` and `pos`, the more probable first.

        `verb` is the verb that the word is a participle of, and `expression` the key of the multiword verb that it
        heads, if any. A word without an entry gets that of another word class, or that of its vector cluster.
        """
        word_class = WORD_CLASSES.get(pos, "A")
        keys = [expression] if expression else []
        keys.append(f"{lemma} {word_class}")
        if verb:
            keys.append(f"{verb} V")
        keys.append(f"{form} {word_class}")
        if verb or word_class == "A":
            # An inflected adjective, or an adverb derived from one, uses the adjective's entry.
            stem = self._adjective_inflection.sub("", form)
            keys += [f"{stem}{suffix} A" for suffix in self._adjective_suffixes]
        fallbacks = [f"{lemma} {other_class}" for other_class in ("NA" if word_class == "N" else "NAV")]
        if cluster := self._clusters.get(lemma) or self._clusters.get(form):
            fallbacks.append(f"~{cluster.split()[1]} {word_class}")
        known_keys = list(filter(self._has_key, dict.fromkeys(keys))) or list(filter(self._has_key, fallbacks))[:1]
        return tuple(known_keys[: 1 if self.overridden.intersection(known_keys[:1]) else len(ENTRY_WEIGHTS)])

    def _has_key(self, key: str) -> bool:
        return key in self._compiled or key in self._listed or key in self._projected


def _read_entries(language: Language, table: str) -> dict[str, str]:
    """The entries stay unparsed until a word needs them."""
    return {row[0]: row[1] if len(row) > 1 else "" for row in language.read_table(table, 1)}
