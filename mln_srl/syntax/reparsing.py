"""Finds verbs that the parser tagged as other words, such as "Pintaremos" or "devolvérmelo".

Their sentence is parsed again with a frequent verb substituted for each, and takes that second tree.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mln_srl.resources.language import Language
from mln_srl.syntax.lemmas import VerbLexicon
from mln_srl.syntax.parse import Parse

CONFUSABLE_TAGS = ("NOUN", "PROPN", "ADJ", "ADV", "INTJ", "X")


class SecondParse(NamedTuple):
    """A sentence parsed again with substituted verbs."""

    # The sentence's first token in the batch.
    start: int
    # By the batch's token: the verb form of each substituted verb.
    verb_forms: Mapping[int, str]
    parse: Parse


def find_mistagged_verbs(parse: Parse, language: Language, lexicon: VerbLexicon) -> Iterator[tuple[int, str]]:
    """Yield each token of `parse` that `lexicon` knows as a verb and that is likely one, with its verb form."""
    forms = parse.form
    tags = parse.pos
    nouns = language.noun_classes
    enclitics = tuple(language.enclitics)
    for token, form in enumerate(forms):
        is_suspect = tags[token] in CONFUSABLE_TAGS and form.endswith(enclitics) and form not in nouns
        if is_suspect and lexicon.find_cliticized_infinitive(form) and not _is_name(parse, token):
            yield token, "Inf"
    finite_verbs = np.append(np.flatnonzero([verb_form == "Fin" for verb_form in parse.verb_form]), len(forms))
    next_verbs = finite_verbs[np.searchsorted(finite_verbs, parse.bounds[:-1])].tolist()
    for (start, end), next_verb in zip(pairwise(parse.bounds.tolist()), next_verbs, strict=True):
        for token in range(start, _find_verbless_end(parse, start, end, next_verb)):
            precedes_object = tags[token + 1] == "DET"
            may_be_nominal = tags[token] == "ADJ" or forms[token] in nouns or parse.lemma[token] in nouns
            follows_marker = token > start and tags[token - 1] in ("DET", "ADP", "NUM")
            is_suspect = (
                tags[token] in CONFUSABLE_TAGS and not follows_marker and (precedes_object or not may_be_nominal)
            )
            if is_suspect and not _is_name(parse, token) and lexicon.is_finite(forms[token]):
                yield token, "Fin"
                break


def merge_second_parses(parse: Parse, second_parses: Iterable[SecondParse], lexicon: VerbLexicon) -> Parse:
    """Return `parse` with the tree of each of `second_parses` that tags its verbs as verbs, lemmatized by `lexicon`."""
    # A new parse, because the old one has cached what it derived from the old trees.
    merged = replace(
        parse,
        lemma=list(parse.lemma),
        pos=list(parse.pos),
        label=list(parse.label),
        morphology=list(parse.morphology),
        head=parse.head.copy(),
    )
    for start, verb_forms, second in second_parses:
        if len(second.paragraph) != 1 or any(second.pos[token - start] != "VERB" for token in verb_forms):
            continue
        tokens = slice(start, start + len(second.form))
        merged.lemma[tokens] = second.lemma
        merged.pos[tokens] = second.pos
        merged.label[tokens] = second.label
        merged.morphology[tokens] = second.morphology
        merged.head[tokens] = second.head + start
        for token, verb_form in verb_forms.items():
            merged.lemma[token] = lexicon.lemmatize(parse.form[token], "")
            merged.morphology[token] = f"VerbForm={verb_form}"
    return merged


def _find_verbless_end(parse: Parse, start: int, end: int, next_verb: int) -> int:
    """Return the end of the sentence's initial part that needs a finite verb and has none, or `start`."""
    if next_verb >= end:
        # A heading has no final punctuation, and needs no verb.
        return end - 1 if parse.form[end - 1] in (".", "!", "?") else start
    # A conjunction before the first finite verb shows that another verb precedes it.
    token = next_verb
    while token > start and parse.pos[token - 1] in ("PRON", "ADV"):
        token -= 1
    return token - 1 if token > start and parse.pos[token - 1] == "CCONJ" else start


def _is_name(parse: Parse, token: int) -> bool:
    return token != parse.bounds[parse.sentence[token]] and parse.get_span(token, token).text.istitle()
