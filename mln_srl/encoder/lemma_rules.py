"""Lemmas as edit rules, which the encoder predicts as classes.

A rule is `<mode><count>:<suffix>`: remove `count` final characters from the lower-cased form and append `suffix`.
Mode `~` removes the diacritics first. The rule `=` keeps the form as written.
"""

import unicodedata
from functools import lru_cache
from os.path import commonprefix

KEEP_FORM = "="
CACHE_SIZE = 100_000
_ACCENTS = dict.fromkeys((0x300, 0x301, 0x308))


def remove_accents(word: str) -> str:
    """Return `word` without grave accents, acute accents and diaereses."""
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", word).translate(_ACCENTS))


@lru_cache(CACHE_SIZE)
def derive_lemma_rule(form: str, lemma: str) -> str:
    """Return the shortest rule that turns `form` into `lemma`."""
    if lemma != lemma.lower():
        return KEEP_FORM
    sources = {"": form.lower(), "~": remove_accents(form.lower())}
    shared_lengths = {mode: len(commonprefix([source, lemma])) for mode, source in sources.items()}  # noqa: RUF071
    mode = max(shared_lengths, key=shared_lengths.__getitem__)
    return f"{mode}{len(sources[mode]) - shared_lengths[mode]}:{lemma[shared_lengths[mode] :]}"


def apply_lemma_rule(form: str, rule: str) -> str:
    """Return the lemma that `rule` gives `form`, or the lower-cased form if the rule does not fit."""
    if rule == KEEP_FORM:
        return form
    source = remove_accents(form.lower()) if rule.startswith("~") else form.lower()
    count, _, suffix = rule.removeprefix("~").partition(":")
    stem_length = len(source) - int(count)
    return (source[:stem_length] + suffix if stem_length >= 0 else "") or form.lower()
