"""Finds the pronouns that are written inside a verb's token."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from mln_srl.document import Span
from mln_srl.resources.language import Language
from mln_srl.syntax.parse import Parse, parse_morphology
from mln_srl.syntax.verb_forms import load_verb_forms


class Enclitic(NamedTuple):
    """The pronoun `form`, in lower case, at `span` inside the token `verb`."""

    verb: int
    form: str
    span: Span


def find_enclitics(parse: Parse, verbs: Iterable[int], language: Language) -> list[Enclitic]:
    """Return the enclitics of the tokens `verbs` of `parse`, in text order, by the morphology of `language`."""
    if not language.enclitics:
        return []
    pattern = re.compile(language.morphology.enclitic_pattern or "(?!)")
    pronouns = tuple(sorted(language.enclitics, key=len, reverse=True))
    verb_forms = load_verb_forms(language)
    enclitics = []
    for verb in verbs:
        form = parse.form[verb]
        if not form.endswith(pronouns):
            continue
        count = parse_morphology(parse.morphology[verb]).get("Enclitic", "")
        if verb_forms.is_plain_form(form, parse.lemma[verb], bool(count)):
            continue
        forms = []
        if (count or parse.verb_form[verb] != "Part") and (match := pattern.fullmatch(form)):
            forms = [group for group in match.groups() if group]
            stem_length = len(form) - sum(map(len, forms))
            # The letters are no pronoun if they belong to the verb's own stem.
            if parse.lemma[verb].startswith(form[: stem_length + 1]) and parse.lemma[verb] != form:
                forms = []
        if not forms and count.isdecimal() and parse.lemma[verb] != form:
            forms = _strip_pronouns(form, pronouns, int(count))
        enclitics += _locate_pronouns(parse, verb, forms)
    return enclitics


def _strip_pronouns(form: str, pronouns: tuple[str, ...], count: int) -> list[str]:
    forms: list[str] = []
    while len(forms) < count and (pronoun := next(filter(form[1:].endswith, pronouns), None)):
        forms.insert(0, pronoun)
        form = form.removesuffix(pronoun)
    return forms


def _locate_pronouns(parse: Parse, verb: int, forms: list[str]) -> list[Enclitic]:
    """The written token may have characters that its form lacks, such as a soft hyphen."""
    token = parse.get_span(verb, verb)
    letters = [index for index, character in enumerate(token.text) if character.isalpha()]
    enclitics: list[Enclitic] = []
    for form in reversed(forms):
        own = letters[-len(form) :]
        if "".join(token.text[index] for index in own).lower() != form:
            break
        span = Span(token.start + own[0], token.start + own[-1] + 1, token.text[own[0] : own[-1] + 1])
        enclitics.insert(0, Enclitic(verb, form, span))
        del letters[-len(form) :]
    return enclitics
