"""Maps the roles of either scheme to the columns of the events table."""

import tomllib
from functools import cached_property

import msgspec
import numpy as np

from mln_srl.document import Frame
from mln_srl.errors import UserError
from mln_srl.formats.events import OTHER_COLUMN, ROLE_COLUMNS
from mln_srl.resources.paths import RULES
from mln_srl.rules.loader import RuleLoader
from mln_srl.runtime.files import read_text

COLUMNS_FILE = "columns.toml"
# The WordNet classes of the nouns that may name an event.
EVENT_NOUN_CLASSES = {"noun.act", "noun.event", "noun.process", "noun.communication"}


class ColumnMapper:
    """Assigns the columns of `columns.toml` for the language of `loader`. Raises `UserError` if the file is invalid."""

    def __init__(self, loader: RuleLoader) -> None:
        self._loader = loader
        self._language = language = loader.language
        user_file = language.rules_directory / COLUMNS_FILE
        self.path = user_file if user_file.is_file() else RULES / COLUMNS_FILE
        try:
            tables = tomllib.loads(read_text(self.path))
            schemes = msgspec.convert(tables, dict[str, dict[str, list[str]]])
        except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
            raise UserError(f"{self.path}: {error}.") from None
        roles_by_column = schemes.get(language.scheme, {})
        if unknown := roles_by_column.keys() - ROLE_COLUMNS:
            raise UserError(f"{self.path}: unknown column {min(unknown)!r}; choose from {', '.join(ROLE_COLUMNS)}.")
        self._named_columns = {role: column for column, roles in roles_by_column.items() for role in roles}
        self._columns: dict[tuple[str | None, str | None], str] = {}

    def add_columns(self, frame: Frame) -> Frame:
        """Set `is_event` of `frame` and the `column` of each of its roles, and return it."""
        for phrase in frame.list_phrases():
            key = frame.name, phrase.role
            if key not in self._columns:
                self._columns[key] = self._find_column(frame.name or "", phrase.role or "")
            phrase.column = self._columns[key]
        frame.is_event = self._is_event(frame)
        return frame

    def _is_event(self, frame: Frame) -> bool:
        """In FrameNet most nouns and adjectives evoke a frame, though they name things and qualities."""
        if frame.pos in ("VERB", "AUX") or frame.tense or frame.is_forced:
            return True
        if all(argument.span == frame.predicate for argument in frame.arguments):
            return False
        if not self._language.elements:
            return True
        if frame.pos == "NOUN":
            return not EVENT_NOUN_CLASSES.isdisjoint(self._language.noun_classes.get(frame.lemma, [])[:1])
        return any(argument.column == "agent" for argument in frame.arguments)

    def _find_column(self, frame: str, role: str) -> str:
        named = self._named_columns.get(role)
        if not self._language.elements:
            return named or OTHER_COLUMN
        if named != "patient" and self._usual_elements.get((frame, "V.actor")) == role:
            return "agent"
        if named:
            return named
        if self._usual_elements.get((frame, "V.object")) == role:
            return "patient"
        ancestors = (ancestor.partition(".")[2] for ancestor in self._ancestors.get(f"{frame}.{role}", ()))
        if inherited := next(filter(None, map(self._named_columns.get, ancestors)), None):
            return inherited
        return "agent" if self._usual_elements.get((frame, "V.subject")) == role else OTHER_COLUMN

    @cached_property
    def _ancestors(self) -> dict[str, list[str]]:
        return {element: ancestors for element, *ancestors in self._language.read_table("ancestors")}

    @cached_property
    def _usual_elements(self) -> dict[tuple[str, str], str]:
        """The element that each link of each frame most often realizes in English."""
        rows, shares = self._loader.shared_tables["valence_by_link"]
        assert shares is not None
        names = self._loader.symbols.decode_rows(("frame", "link", "role"), rows[np.argsort(shares, kind="stable")])
        return {(frame, link): role for frame, link, role in names}
