"""Finds what a user's rules directory says that labelling does not read."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from mln_srl.logic.language.source import split_statements
from mln_srl.resources.language import SCHEME_FILES, Language, list_languages, load_language
from mln_srl.resources.model import PREFERENCES_FILE, Model, find_preset_directories
from mln_srl.resources.paths import RULES
from mln_srl.runtime.files import read_text

# For each file of a model, the files of a rules directory that training copies into it.
TRAINING_FILES = {
    "predicates.mln": ["predicates.mln"],
    "frames.mln": ["frames.mln", PREFERENCES_FILE],
    "templates.mln": ["templates.mln"],
    "features.mln": ["features.mln"],
}
CORRECTABLE_FILES = ("predicates.mln", "frames.mln")


def find_unused_edits(language: Language, model: Model, read_files: Iterable[Path]) -> Iterator[str]:
    """Yield a message for each edit in the rules directory of `language` that has no effect with `model`.

    `read_files` are those that the labeller has read. A line counts as an edit only if no shipped file or model has
    it, so that a directory from an earlier release draws no message.
    """
    if language.rules_directory == RULES:
        return
    # A directory of release 0.1, which had no event rules, lacks the lines that were added since.
    is_current = bool(language.find_rule_files("events.mln"))
    is_shipped = language.code in list_languages()
    shipped = load_language(language.code, scheme=language.scheme) if is_shipped else None
    for model_name, names in TRAINING_FILES.items():
        paths = [path for name in names for path in language.find_rule_files(name)]
        references = [model.templates.get(model_name, [])]
        if shipped:
            references.append([path for name in names for path in shipped.find_rule_files(name)])
            references += [[directory / model_name] for directory in find_preset_directories(shipped).values()]
        known = [lines.keys() for lines in map(_read_lines, references) if lines]
        if not known or not paths:
            continue
        lines = _read_lines(paths)
        advice = "run `mlnsrl train` with this directory"
        if model_name in CORRECTABLE_FILES:
            advice += ", or move a rule with a fixed weight to corrections.mln"
        removed = [text for text in known[0] if text not in lines and all(text in texts for texts in known)]
        if added := [location for text, location in lines.items() if not any(text in texts for texts in known)]:
            yield f"{', '.join(added)}: no effect, because only training reads this file; {advice}."
        elif removed and is_current:
            yield f"{paths[-1]}: the model still has the deleted line `{removed[0]}`; run `mlnsrl train` to drop it."
    yield from _find_unread_files(language, {path.resolve() for path in read_files})


def _read_lines(paths: Iterable[Path]) -> dict[str, str]:
    """Return the location of each line of code, by its text with normalized spaces."""
    return {
        " ".join(statement.text.split()): str(statement.location())
        for path in paths
        if path.is_file()
        for statement in split_statements(read_text(path), str(path))
    }


def _find_unread_files(language: Language, read_files: set[Path]) -> Iterator[str]:
    root = language.rules_directory
    own = root / language.code
    known_names = {*SCHEME_FILES, "events.mln", "example.txt", "continuation_words.txt"}
    paths = [path for directory in {root, own, own / language.scheme_subdirectory} for path in directory.glob("*.*")]
    for path in sorted(paths):
        if path.suffix not in (".mln", ".txt", ".grammar") or path.resolve() in read_files:
            continue
        if path.suffix == ".grammar" and path.parent != root:
            yield f"{path}: no effect, because the grammar is {language.grammar_file}."
        elif path.suffix != ".grammar" and path.name not in known_names and not _is_included(path, paths):
            yield f"{path}: no effect, because no file of this name is read; #include it, or pass it as an option."


def _is_included(path: Path, paths: Iterable[Path]) -> bool:
    """A training file is not among those that the labeller reads, and neither are the files that it includes."""
    lines = _read_lines(other for other in paths if other.suffix == ".mln")
    return any(line.startswith("#include") and path.name in line for line in lines)
