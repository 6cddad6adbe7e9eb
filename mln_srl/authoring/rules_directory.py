"""Creates a user's copy of the rules, and checks rule, grammar and lexicon files."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from mln_srl.errors import Diagnostic, SourceError, UserError
from mln_srl.first_layer.timbl_features import TASKS, FeatureSet
from mln_srl.logic.language.source import STRING_OR_COMMENT
from mln_srl.pipeline.labeller import Labeller
from mln_srl.resources.model import PREFERENCES_FILE, TEMPLATE_FILES
from mln_srl.resources.paths import GRAMMARS, RULES
from mln_srl.rules.layer import Layer
from mln_srl.rules.word_entries import LEXICON_FILE, add_word_entries, is_lexicon
from mln_srl.runtime.files import read_text
from mln_srl.schemes.framenet.lexicon import Lexicon
from mln_srl.spans.grammar import read_grammar

# The layer of a file, by its name. Any other rule file holds corrections.
FILE_LAYERS = {name: layer for layer, name in TEMPLATE_FILES.items()} | {"meta.mln": "role", PREFERENCES_FILE: "frame"}


def copy_rules(directory: Path) -> None:
    """Copy the shipped rules and grammars to `directory`. Raises `UserError` unless it is new or empty, and writable.

    The vocabulary is omitted, since editing it would supply no facts.
    """
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise UserError(f"{directory} is not empty, and its files might be lost. Name a new directory.")
    try:
        for root in (RULES, GRAMMARS):
            for source in (path for path in root.rglob("*.*") if path.name != "vocabulary.mln"):
                target = directory / source.relative_to(root)
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
    except OSError as error:
        raise UserError(f"{directory} cannot be written: {error.strerror}.") from None


def check_files(labeller: Labeller, paths: Sequence[Path]) -> None:
    """Check each of `paths` for the language of `labeller`. Raises `SourceError` with the errors of all of them."""
    diagnostics: list[Diagnostic] = []
    for path in paths:
        try:
            _check_file(labeller, path)
        except SourceError as error:
            diagnostics += error.diagnostics
    if diagnostics:
        raise SourceError(diagnostics)


def _check_file(labeller: Labeller, path: Path) -> None:
    loader = labeller.loader
    text = read_text(path)
    if path.suffix == ".grammar":
        read_grammar(path, loader.vocabulary.domains["tag"])
    elif path.name == LEXICON_FILE or is_lexicon(text):
        add_word_entries(labeller.language, [path])
        if labeller.scheme.has_frame_specific_roles:
            Lexicon(labeller.language, [path], loader.frames)
    elif re.search(r"\bfeature\(", STRING_OR_COMMENT.sub("", text)):
        for task in TASKS:
            FeatureSet(task, loader, [path], include_disabled=True)
    elif layer := FILE_LAYERS.get(path.name):
        Layer(layer, loader.read_program(layer, [path]), loader)
    else:
        corrections = labeller.corrections.replace_program(loader.read_corrections([path]))
        # Planning finds the formulas that the engine cannot ground.
        _ = labeller.events.replace_corrections(corrections.program).layers
