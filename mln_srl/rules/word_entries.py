"""The lines of a lexicon file that set lemmas and abbreviations, in any language and with any parser:

lemma tuiteó = tuitear
lemma vino.v = venir
abbreviation pte. = paciente
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from mln_srl.errors import Diagnostic, SourceError
from mln_srl.logic.language.source import split_statements
from mln_srl.resources.language import Language, load_language
from mln_srl.resources.paths import RULES, get_display_name
from mln_srl.runtime.files import read_text
from mln_srl.syntax.normalization import normalize_word
from mln_srl.syntax.parse import Parse

LEXICON_FILE = "lexicon.txt"
WORD_ENTRY = re.compile(r"\s*(lemma|abbreviation)\s")
ENTRY_PATTERNS = {
    "lemma": re.compile(r"\s*lemma\s+([^\s=]+?)(\.[vna])?\s*=\s*([^\s=][^=]*?)\s*"),
    "abbreviation": re.compile(r"\s*abbreviation\s+(\w{1,10}\.(?:[\w.]*\w\.?)?)()\s*=\s*([^\s=]+)\s*"),
}
FRAME_ENTRY = re.compile(r"\s*[^\s=()]+\.[vna]\s*\+?=")
SYNTAX_MESSAGES = {
    "lemma": "expected  lemma FORM = LEMMA, where FORM is one word and may end in .v, .n or .a",
    "abbreviation": "expected  abbreviation FORM. = WORD, where FORM has up to 10 letters before its full stop",
}
TAG_SUFFIXES = {"VERB": ".v", "AUX": ".v", "NOUN": ".n", "PROPN": ".n", "ADJ": ".a"}


def is_lexicon(text: str) -> bool:
    """Return whether the first statement of the file `text` is a lexicon entry."""
    first = next((statement.text for statement in split_statements(text, "")), "")
    return bool(WORD_ENTRY.match(first) or FRAME_ENTRY.match(first))


def add_word_entries(language: Language, paths: Sequence[Path]) -> Language:
    """Return `language` with the lemmas and abbreviations of its own lexicon files and of `paths`.

    Raises `SourceError` for an invalid line, and for any other line if the scheme has no frame lexicon to read it.
    """
    lemmas = {}
    abbreviations = _find_edited_abbreviations(language)
    diagnostics = []
    for path in [*language.find_rule_files(LEXICON_FILE), *paths]:
        for statement in split_statements(read_text(path), get_display_name(path)):
            if not (keyword := WORD_ENTRY.match(statement.text)):
                if language.scheme != "framenet":
                    message = "expected  lemma FORM = LEMMA  or  abbreviation FORM. = WORD"
                    if FRAME_ENTRY.match(statement.text):
                        message = f"the scheme {language.scheme} has no frame lexicon; write a rule for frame(p, f)"
                    diagnostics.append(Diagnostic(statement.location(), message))
            elif not (entry := ENTRY_PATTERNS[keyword[1]].fullmatch(statement.text)):
                diagnostics.append(Diagnostic(statement.location(), SYNTAX_MESSAGES[keyword[1]]))
            elif keyword[1] == "lemma":
                lemmas[normalize_word(entry[1]).lower() + (entry[2] or "")] = normalize_word(entry[3])
            else:
                abbreviations[entry[1].lower()] = entry[3]
    if diagnostics:
        raise SourceError(diagnostics)
    if not lemmas and not abbreviations:
        return language
    tokenizer = structs.replace(language.tokenizer, abbreviations=language.tokenizer.abbreviations | abbreviations)
    return structs.replace(
        language, tokenizer=tokenizer, user_abbreviations=abbreviations, lemmas=abbreviations | lemmas
    )


def _find_edited_abbreviations(language: Language) -> dict[str, str]:
    """spaCy has its own list in place of the shipped one, but must learn those that a rules directory adds."""
    if language.rules_directory == RULES:
        return {}
    is_shipped = (RULES / language.code).is_dir()
    shipped = load_language(language.code).tokenizer.abbreviations if is_shipped else {}
    return {form.lower(): word for form, word in language.tokenizer.abbreviations.items() if shipped.get(form) != word}


def apply_lemmas(parse: Parse, language: Language) -> Parse:
    """Return `parse` with the lemmas that the lexicons of `language` give its forms."""
    if not (entries := language.lemmas):
        return parse
    lemmas = [
        entries.get(form + TAG_SUFFIXES.get(tag, "")) or entries.get(form, lemma)
        for form, tag, lemma in zip(parse.form, parse.pos, parse.lemma, strict=True)
    ]
    return replace(parse, lemma=lemmas)
