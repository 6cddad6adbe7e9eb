"""Writes the outcomes of the event rules into frames."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from mln_srl.corrections.decision import Outcome
from mln_srl.document import ANTECEDENT, DROPPED_SUBJECT, Extra, Frame, Span
from mln_srl.events.facts import EventFacts
from mln_srl.resources.language import NONE
from mln_srl.spans.phrases import Phrases
from mln_srl.syntax.parse import parse_morphology

NUMBERS = {"Sing": "singular", "Plur": "plural"}


def annotate_frames(
    frames: Mapping[int, Frame],
    phrases: Phrases,
    event_facts: EventFacts,
    outcomes: Mapping[str, Outcome],
    contractions: Collection[str],
) -> dict[int, Frame]:
    """Return copies of `frames` with the polarity, modality, tense and extras of `outcomes` on `event_facts`.

    The spans of the extras are those of `phrases`, without any preposition that is not among `contractions`.
    """
    predicates = outcomes["negated"].scope[:, 1].tolist()
    columns = outcomes["negated"].columns.tolist(), outcomes["modality"].get_values(), outcomes["tense"].get_values()
    annotated = {
        token: replace(
            frames[token], negated=bool(negated), modality=modality, tense=None if tense == NONE else tense, extras=[]
        )
        for token, negated, modality, tense in zip(predicates, *columns, strict=True)
        if token in frames
    }
    antecedents = dict(event_facts.facts.tables["antecedent"].rows[:, 1:].tolist())
    role_names = event_facts.facts.symbols.get_names("role")
    roles = outcomes["implicit"].codes
    for index in np.flatnonzero(roles).tolist():
        _, predicate, head = event_facts.pairs[index].tolist()
        enclitic = event_facts.enclitics.get(head)
        if enclitic and enclitic.verb == predicate:
            kind = "enclitic"
        elif head == antecedents.get(predicate):
            kind = ANTECEDENT
        elif outcomes["subject"].columns[index]:
            kind = DROPPED_SUBJECT if not enclitic and phrases.parse.verb_form[head] == "Fin" else "shared subject"
        else:
            kind = "shared object" if outcomes["object"].columns[index] else "other"
        if predicate in annotated:
            role = role_names[roles[index]]
            if enclitic:
                annotated[predicate].extras.append(Extra(kind, role, enclitic.span, enclitic.span))
            else:
                extra = _build_extra(phrases, kind, role, predicate, head, contractions)
                # No imperative has this person, but a parser may take it from the enclitic.
                if annotated[predicate].modality == "command" and (extra.person, extra.number) == (1, "singular"):
                    extra.person = 2
                annotated[predicate].extras.append(extra)
    return annotated


def _build_extra(
    phrases: Phrases, kind: str, role: str, predicate: int, head: int, contractions: Collection[str]
) -> Extra:
    parse = phrases.parse
    head_span = parse.get_span(head, head)
    if kind != DROPPED_SUBJECT:
        left, right = phrases.find_bare_extent(predicate, head)
        # A contraction holds the phrase's article.
        if left and parse.head[left - 1] == head and parse.form[left - 1] in contractions:
            left -= 1
        return Extra(kind, role, parse.get_span(left, right), head_span)
    features = parse_morphology(parse.morphology[head])
    person = int(features["Person"]) if features.get("Person") in ("1", "2", "3") else None
    empty_span = Span(head_span.start, head_span.start)
    return Extra(kind, role, empty_span, head_span, person, NUMBERS.get(features.get("Number", "")))
