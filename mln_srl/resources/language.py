"""A language's configuration: `rules/<code>/language.toml` and the role inventory that it names."""

import gzip
import re
import tomllib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Meta, Struct

from mln_srl.errors import UserError
from mln_srl.resources.paths import DATA, GRAMMARS, RULES
from mln_srl.runtime.files import read_text

NONE = "None"
# A user's file inherits the shipped file's other keys. These were always optional, so omitting one means "empty".
NON_INHERITED_KEYS = {"never_passive", "replaces", "irregular", "roles", "frames", "core_slots", "targets"}
# The rule files that name roles or frames. A language keeps those of a scheme other than its default in a subdirectory.
SCHEME_FILES = {
    *("predicates.mln", "frames.mln", "preferences.mln", "templates.mln", "features.mln"),
    *("assign.mln", "corrections.mln", "meta.mln", "lexicon.txt"),
}
# The cues that a rules directory of release 0.1 has in `words`.
NEGATION_LISTS = ("Denial", "Limiter")

Schema = TypeVar("Schema", bound=Struct)


def _check_pattern(key: str, pattern: str) -> None:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"`{key}` is not a regular expression: {error}") from None


class IrregularForms(Struct, frozen=True, forbid_unknown_fields=True):
    """Verb forms that analogy cannot derive. Each `stem:lemma` pair of `stems` combines with each of `endings`."""

    endings: str
    stems: Annotated[str, Meta(pattern=r"\A\s*(?:[^\s:]+:[^\s:]+(?:\s+|\Z))*\Z")]


class Morphology(Struct, frozen=True, forbid_unknown_fields=True):
    """The suffix rules of the verb lexicon and the frame lexicon."""

    # A regular expression for the suffixes that rule out a finite verb.
    nonfinite_suffix: str = ""
    # For the last letters of an infinitive before an enclitic, the suffixes that it may have lost.
    infinitive_completions: dict[str, list[str]] = {}
    # For each regular participle suffix, the infinitive suffix.
    participle_suffixes: dict[str, str] = {}
    # A regular expression for the inflection of an adjective or a derived adverb, and the suffixes of its lemma.
    adjective_inflection: str = ""
    adjective_suffixes: list[str] = []
    # A regular expression for a whole verb form with enclitics, with a group for each pronoun.
    enclitic_pattern: str = ""

    def __post_init__(self) -> None:
        for key in ("nonfinite_suffix", "adjective_inflection", "enclitic_pattern"):
            _check_pattern(key, getattr(self, key))


class TokenizerRules(Struct, frozen=True, forbid_unknown_fields=True):
    """What the encoder's tokenizer needs to know of a language."""

    # For each abbreviation, written with its full stop, the word that the encoder reads in its place.
    abbreviations: dict[str, str] = {}
    # The same, for those that are abbreviations only before a number.
    number_abbreviations: dict[str, str] = {}
    # Suffixes that start with a hyphen or an apostrophe and are tokens of their own.
    clitics: list[str] = []
    # Whether an apostrophe after a final vowel may stand for an accent.
    apostrophe_as_accent: bool = False


class LinkWords(Struct, frozen=True, forbid_unknown_fields=True):
    """The function words that map a candidate to a link of FrameNet's valence tables."""

    dative_clitics: list[str] = []
    complementizers: list[str] = []
    dative_marker: str = NONE
    genitive_marker: str = NONE
    # Stands for any reflexive pronoun in a multiword verb of the frame lexicon.
    reflexive_marker: str = NONE


class Inventory(Struct, frozen=True, forbid_unknown_fields=True):
    """The roles and frames of a role scheme."""

    scheme: Literal["ancora", "framenet"] = "ancora"
    # Roles and frames map to their glosses.
    roles: dict[str, str] = {}
    frames: dict[str, str] = {}
    core_slots: list[str] = []
    # The tags of the tokens that may be predicates, besides participles.
    targets: list[str] = msgspec.field(default_factory=lambda: ["VERB", "AUX"])
    # By tag, the confidence below which a target gets no frame, in a scheme whose roles belong to frames.
    min_frame_confidence: dict[str, float] = {}
    # The optional data tables that the scheme uses.
    tables: list[Literal["clusters", "frames", "renamed"]] = []


class LanguageFile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The keys of `language.toml`, which `docs/languages.md` describes."""

    name: str
    parser: str
    parser_version: str | None = None
    inventory: str
    other_inventories: list[str] = []
    noise: Annotated[list[float], Meta(min_length=1)] = msgspec.field(default_factory=lambda: [0.0])
    replaces: list[str] = []
    telltales: list[str] = []
    object_markers: list[str] = []
    agent_markers: list[str] = []
    passive_auxiliaries: list[str] = []
    never_passive: list[str] = []
    always_auxiliary: list[str] = []
    enclitics: list[str] = []
    infinitive_endings: list[str] = []
    stand_ins: dict[Literal["Fin", "Inf"], str] = {}
    name_placeholder: Annotated[str, Meta(min_length=1)] = "X"
    middle_dot_letters: Annotated[str, Meta(pattern=r"\A[^\W\d_]*\Z")] = ""
    irregular: list[IrregularForms] = []
    morphology: Morphology = Morphology()
    tokenizer: TokenizerRules = TokenizerRules()
    links: LinkWords = LinkWords()
    contractions: dict[str, str] = {}
    words: dict[str, list[str]] = {}
    cues: dict[str, list[str]] = {}
    cue_patterns: dict[str, str] = {}

    def __post_init__(self) -> None:
        for key, pattern in self.cue_patterns.items():
            _check_pattern(f"cue_patterns.{key}", pattern)


class FrameElement(NamedTuple):
    """The share of a frame's uses that realize the element, and whether the element is core."""

    rate: float
    is_core: bool


class Language(LanguageFile, frozen=True, kw_only=True, dict=True):
    """A language's configuration, with access to its rule files and data tables."""

    code: str
    # The shipped rules, or a user's copy of them.
    rules_directory: Path
    role_inventory: Inventory
    # The schemes that the language has an inventory for, with the default first.
    schemes: list[str]
    # From lexicon files. A key of `lemmas` is a form, with .v, .n or .a after it if the entry is for one word class.
    lemmas: dict[str, str] = {}
    user_abbreviations: dict[str, str] = {}

    @property
    def scheme(self) -> str:
        """The name of the selected role scheme."""
        return self.role_inventory.scheme

    @property
    def scheme_subdirectory(self) -> str:
        """The name of the subdirectory for the scheme's rules and models, which is empty for the default scheme."""
        return "" if self.scheme == self.schemes[0] else self.scheme

    @property
    def roles(self) -> dict[str, str]:
        """The gloss of each role."""
        return self.role_inventory.roles

    @property
    def frames(self) -> dict[str, str]:
        """The gloss of each frame."""
        return self.role_inventory.frames

    @property
    def data_directory(self) -> Path:
        """The directory of the data tables and the default model. A user's language keeps them with its rules."""
        return DATA / self.code if self.code in list_languages() else self.rules_directory / self.code

    @property
    def config_files(self) -> list[Path]:
        """`language.toml` and the inventory file."""
        return [self.rules_directory / self.code / "language.toml", self.rules_directory / self.inventory]

    @property
    def grammar_file(self) -> Path:
        """The default phrase grammar."""
        return (GRAMMARS if self.rules_directory == RULES else self.rules_directory) / f"{self.code}.grammar"

    @cached_property
    def cue_lists(self) -> dict[str, list[str]]:
        """The lists of `cues`, extended by any `NEGATION_LISTS` in `words`."""
        return self.cues | {name: self.cues.get(name, []) + self.words.get(name, []) for name in NEGATION_LISTS}

    @cached_property
    def noun_classes(self) -> dict[str, list[str]]:
        """The WordNet classes of each noun, the most probable first."""
        return {noun: classes for noun, *classes in self.read_table("noun_classes")}

    @cached_property
    def verbs(self) -> set[str]:
        """The infinitives of the language's wordnet."""
        return {row[0] for row in self.read_table("verbs")}

    @cached_property
    def irregular_forms(self) -> dict[str, str]:
        """The lemma of each irregular form. An earlier `[[irregular]]` table takes precedence."""
        return {
            stem + ending: lemma
            for forms in reversed(self.irregular)
            for stem, lemma in (pair.split(":") for pair in forms.stems.split())
            for ending in forms.endings.split()
        }

    @cached_property
    def clusters(self) -> dict[str, str]:
        """The coarse and the fine cluster of each word, separated by a tab."""
        return {row[0]: row[1] for row in self._read_scheme_table("clusters", 1)}

    @cached_property
    def lemma_clusters(self) -> dict[str, str]:
        """The same as `clusters`, from vectors whose terms allow commercial use."""
        rows = self.read_table("lemma_clusters", 1) if "clusters" in self.role_inventory.tables else ()
        return {row[0]: row[1] for row in rows}

    @cached_property
    def glosses(self) -> dict[str, str]:
        """The gloss of each frame and "Frame.Element", in a scheme whose roles belong to frames."""
        return {row[0]: row[1] for row in self.read_table("glosses")} if self.elements else {}

    def get_frame_gloss(self, frame: str | None) -> str:
        """Return the gloss of `frame`, or "" if it has none."""
        return self.frames.get(frame or "") or self.glosses.get(frame or "", "")

    def get_role_gloss(self, frame: str | None, role: str | None) -> str:
        """Return the gloss of `role` in `frame`, or "" if it has none."""
        return self.roles.get(role or "") or self.glosses.get(f"{frame}.{role}", "")

    @cached_property
    def elements(self) -> dict[str, dict[str, FrameElement]]:
        """The elements of each frame, in a scheme whose roles belong to frames."""
        return {
            frame: {role: FrameElement(float(rate), bool(core)) for role, rate, *core in map(str.split, entries)}
            for frame, *entries in self._read_scheme_table("frames")
        }

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The current name of each frame, or "Frame.Element", that an older inventory named differently."""
        return {row[0]: row[1] for row in self._read_scheme_table("renamed")}

    def read_table(self, name: str, max_splits: int = -1) -> Iterator[list[str]]:
        """Yield the rows of the data table `name`, split at up to `max_splits` tabs. A missing table is empty."""
        path = self.data_directory / f"{name}.tsv.gz"
        lines = gzip.decompress(path.read_bytes()).decode().splitlines() if path.exists() else []
        return (line.split("\t", max_splits) for line in lines if line and line[0] != "#")

    def _read_scheme_table(self, name: str, max_splits: int = -1) -> Iterator[list[str]]:
        return self.read_table(name, max_splits) if name in self.role_inventory.tables else iter(())

    def find_rule_files(self, name: str) -> list[Path]:
        """Return the existing rule files called `name`: the common one, unless replaced, then the language's."""
        subdirectory = self.scheme_subdirectory if name in SCHEME_FILES else ""
        paths = [] if name in self.replaces and not subdirectory else [self.rules_directory / name]
        paths.append(self.rules_directory / self.code / subdirectory / name)
        return [path for path in paths if path.exists()]


def list_languages(rules_directory: Path | None = None) -> list[str]:
    """Return the codes of the languages in `rules_directory`, by default the shipped ones."""
    return sorted(path.parent.name for path in (rules_directory or RULES).glob("*/language.toml"))


def load_language(code: str, rules_directory: Path | None = None, scheme: str | None = None) -> Language:
    """Return the language `code` from `rules_directory`, by default from the shipped rules, with the role `scheme`.

    Raises `UserError` if the directory lacks the language, if the language lacks the scheme, or if a key is missing,
    unknown or of the wrong type.
    """
    directory = rules_directory or RULES
    codes = list_languages(directory)
    if not codes or not (directory / "assign.mln").exists():
        raise UserError(f"{directory} is not a rules directory. Create one with `mlnsrl rules init`.")
    if code not in codes:
        location = f" in {rules_directory}" if rules_directory else ""
        raise UserError(f"There is no language {code!r}{location}. The languages are: {', '.join(codes)}.")
    path = Path(code, "language.toml")
    file = _validate_table(_read_layered_table(directory, path), LanguageFile, directory / path)
    inventories = {name: _read_inventory(directory, name) for name in [file.inventory, *file.other_inventories]}
    schemes: list[str] = [inventory.scheme for inventory in inventories.values()]
    if scheme not in (None, *schemes):
        raise UserError(f"{file.name} has no scheme {scheme!r}. Its schemes are: {', '.join(schemes)}.")
    name = next(name for name, inventory in inventories.items() if scheme in (None, inventory.scheme))
    fields = msgspec.structs.asdict(file)
    fields["inventory"] = name
    if (directory / code / file.parser / "config.cfg").is_file():
        fields["parser"] = str((directory / code / file.parser).resolve())
    return Language(**fields, code=code, rules_directory=directory, role_inventory=inventories[name], schemes=schemes)


def _read_inventory(directory: Path, name: str) -> Inventory:
    table = _read_layered_table(directory, Path(name))
    # The rules directories of release 0.1 select the scheme by this key.
    if table.pop("framenet", False):
        table = _read_toml(RULES / "framenet.toml") | table
    return _validate_table(table, Inventory, directory / name)


def _read_layered_table(directory: Path, relative_path: Path) -> dict[str, Any]:
    """Inherit missing keys from the shipped file, so that a copy of the rules outlives the release that made it."""
    table = _read_toml(directory / relative_path)
    if directory == RULES or not (RULES / relative_path).is_file():
        return table
    shipped_table = _read_toml(RULES / relative_path)
    if "words" in shipped_table and isinstance(table.get("words"), dict):
        table["words"] = shipped_table["words"] | table["words"]
    return {key: value for key, value in shipped_table.items() if key not in NON_INHERITED_KEYS} | table


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path}: {error}") from None


def _validate_table(table: dict[str, Any], schema: type[Schema], path: Path) -> Schema:
    try:
        return msgspec.convert(table, schema)
    except msgspec.ValidationError as error:
        raise UserError(f"{path}: {error}.") from None
