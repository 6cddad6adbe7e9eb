"""The rule and grammar files that the workbench edits, and the labellers that their texts define."""

import hashlib
from codecs import BOM_UTF8
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

from mln_srl.errors import SourceError, UserError
from mln_srl.logic.language.program import Rule
from mln_srl.pipeline.config import LabellerConfig
from mln_srl.pipeline.labeller import Labeller
from mln_srl.resources.paths import GRAMMARS, RULES, get_display_name, is_shipped
from mln_srl.runtime.atomic_write import report_write_errors, write_atomically
from mln_srl.runtime.files import ENCODING, read_text, report_read_errors

# Holds the user's rules if the configuration names no file for them. It is never read from disk or saved.
SCRATCH_FILE = Path("<scratch>")
MAX_CACHED_LABELLERS = 8
MAX_CACHED_TRIALS = 12
BASELINE_TITLES = {
    "shipped": "the shipped rules",
    "saved": "the saved files",
    "startup": "the files at start-up",
    "none": "no corrections",
}

# The text of each file, by its display name.
Texts = Mapping[str, str]
TextItems = tuple[tuple[str, str], ...]


class ConflictError(UserError):
    """A file has changed on disk since the page read it."""


@dataclass(frozen=True)
class RuleFile:
    """A file's content on disk. `version` is its digest, or empty if it does not exist."""

    name: str
    text: str
    version: str
    # "user", "shipped" or "scratch". Only a user's file can be saved.
    kind: str


class RuleFiles:
    """The editable files of `config`. A user's file may be missing or have errors.

    Raises `UserError` if anything else in `config` is invalid.
    """

    def __init__(self, config: LabellerConfig) -> None:
        if not config.rules and not (config.rules_dir and config.shipped_rules):
            config = replace(config, rules=(SCRATCH_FILE,))
        self.base_labeller = labeller = _load_labeller(config)
        labeller.load()
        paths = [
            *config.rules,
            *reversed(labeller.correction_files),
            *labeller.language.find_rule_files("meta.mln"),
            *labeller.event_files,
            labeller.grammar_file,
        ]
        self._paths = {get_display_name(path): path for path in paths}
        # The file that offered rules are appended to.
        self.main_file = next(iter(self._paths))
        self._startup_texts = self.read_texts()
        self._build_cached_labeller = lru_cache(MAX_CACHED_LABELLERS)(self._replace_texts)
        # A separate cache, so that trials do not evict the labellers whose scores are cached.
        self._build_cached_trial_labeller = lru_cache(MAX_CACHED_TRIALS)(self._replace_texts)

    def read_files(self) -> list[RuleFile]:
        """Return every file as it is on disk. Raises `UserError` if one cannot be read."""
        files = []
        for name, path in self._paths.items():
            content = _read_bytes(path)
            with report_read_errors(path):
                text = (content or b"").decode(ENCODING).replace("\r\n", "\n")
            files.append(RuleFile(name, text, _compute_version(content), _get_kind(path)))
        return files

    def read_texts(self) -> dict[str, str]:
        """Return the text of every file as it is on disk."""
        return {file.name: file.text for file in self.read_files()}

    def complete_texts(self, drafts: Texts) -> dict[str, str]:
        """Return `drafts` with the saved text of the other files. Raises `UserError` for an unknown file."""
        if unknown := drafts.keys() - self._paths.keys():
            raise UserError(f"The workbench was not started with {min(unknown)}. Copy its text, and reload the page.")
        return self.read_texts() | dict(drafts)

    def list_baselines(self) -> dict[str, str]:
        """Return the title of each available baseline by its name, the default first."""
        has_shipped_rules = self.base_labeller.config.shipped_rules
        names = [name for name in BASELINE_TITLES if name != "shipped" or has_shipped_rules]
        return {name: BASELINE_TITLES[name] for name in (names if has_shipped_rules else reversed(names))}

    def build_baseline(self, name: str) -> Labeller:
        """Return the labeller of the baseline `name`. Raises `UserError` if it is unknown or its files have errors."""
        if name not in self.list_baselines():
            raise UserError(f"baseline must be one of {', '.join(self.list_baselines())}, got {name!r}.")
        if name in ("saved", "startup"):
            texts = self.read_texts() if name == "saved" else self._startup_texts
        else:
            omitted = self.base_labeller.correction_files if name == "none" else []
            config = self.base_labeller.config
            texts = {key: "" if path in omitted else _read_original(path, config) for key, path in self._paths.items()}
        try:
            return self.build_labeller(texts)
        except SourceError as error:
            location = error.diagnostics[0].location
            raise UserError(f"The baseline, {BASELINE_TITLES[name]}, has an error at {location}.") from None

    def list_user_rules(self, labeller: Labeller) -> list[Rule]:
        """Return the corrections of `labeller` that are not shipped ones, nor unchanged copies of them."""
        shipped_texts = self._shipped_rule_texts
        return [rule for rule in labeller.corrections.program.rules if rule.text not in shipped_texts]

    def build_labeller(self, texts: Texts) -> Labeller:
        """Return the labeller for `texts`, which has the text of every file. Raises `SourceError`."""
        return self._build_with_cache(texts, self._build_cached_labeller)

    def build_trial_labeller(self, texts: Texts, rules: str) -> Labeller:
        """Return the labeller for `texts` with `rules` appended to the main file. Raises `SourceError`."""
        if not rules:
            return self.build_labeller(texts)
        texts = {**texts, self.main_file: f"{texts[self.main_file]}\n{rules}"}
        return self._build_with_cache(texts, self._build_cached_trial_labeller)

    def save_file(self, name: str, text: str, version: str) -> str:
        """Write `text` to the file `name`, keeping its line ends and any byte order mark, and return its new version.

        Raises `ConflictError` if the file no longer has `version`, and `UserError` if it is not the user's.
        """
        path = self._paths.get(name)
        if path is None or _get_kind(path) != "user":
            raise UserError(f"{name} is not one of your rule files. Start the workbench with --rules or --rules-dir.")
        old_content = _read_bytes(path) or b""
        prefix = BOM_UTF8 if old_content.startswith(BOM_UTF8) else b""
        content = prefix + (text.replace("\n", "\r\n") if b"\r\n" in old_content else text).encode()
        new_version = _compute_version(content)
        with report_write_errors(path), write_atomically(path) as temporary_path:
            temporary_path.write_bytes(content)
            if _compute_version(_read_bytes(path)) not in (version, new_version):
                raise ConflictError(f"{name} has changed on disk, so it was not saved.")
        return new_version

    @cached_property
    def _shipped_rule_texts(self) -> set[str]:
        baseline = self.build_baseline(next(iter(self.list_baselines())))
        return {rule.text for rule in baseline.corrections.program.rules}

    def _build_with_cache(self, texts: Texts, build_cached: Callable[[TextItems], Labeller]) -> Labeller:
        # An included file may have changed on disk.
        has_includes = any("#include" in text for text in texts.values())
        return (self._replace_texts if has_includes else build_cached)(tuple(texts.items()))

    def _replace_texts(self, items: TextItems) -> Labeller:
        return self.base_labeller.replace_texts({self._paths[name]: text for name, text in items})


def _load_labeller(config: LabellerConfig) -> Labeller:
    """Replace each file that has errors by its original, so that the user can fix it in the page."""
    texts = dict.fromkeys(config.rules, "")
    while True:
        try:
            return Labeller(config, texts)
        except SourceError as error:
            invalid_paths = {Path(diagnostic.location.file) for diagnostic in error.diagnostics} - texts.keys()
            if not invalid_paths:
                raise
            texts |= {path: _read_original(path, config) for path in invalid_paths}


def _read_original(path: Path, config: LabellerConfig) -> str:
    """Return the shipped text that `path` replaces, or "" if it only adds rules."""
    if path in config.rules:
        return ""
    if path == config.grammar or path.suffix == ".grammar":
        original = GRAMMARS / f"{config.language}.grammar"
    elif config.rules_dir and path.is_relative_to(config.rules_dir):
        original = RULES / path.relative_to(config.rules_dir)
    else:
        original = path
    if original.exists():
        return read_text(original)
    # A user's language has no original, and cannot run without its grammar.
    return "" if path.name == "corrections.mln" else read_text(path)


def _get_kind(path: Path) -> str:
    return "scratch" if path == SCRATCH_FILE else "shipped" if is_shipped(path) else "user"


def _read_bytes(path: Path) -> bytes | None:
    with report_read_errors(path):
        return path.read_bytes() if path != SCRATCH_FILE and path.exists() else None


def _compute_version(content: bytes | None) -> str:
    return "" if content is None else hashlib.sha256(content).hexdigest()
