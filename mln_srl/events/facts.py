"""The facts that only the event rules see."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mln_srl.corrections.stage import Decisions
from mln_srl.corrections.targets import pair_with_neighbours
from mln_srl.events.clauses import EventClause, EventClauseFinder
from mln_srl.events.enclitics import Enclitic, find_enclitics
from mln_srl.facts.clauses import AUXILIARIES, VERBS
from mln_srl.facts.cues import CueMatcher
from mln_srl.facts.subcategorization import Subcategorization
from mln_srl.logic.grounding.facts import Facts, Table
from mln_srl.resources.language import NONE, Language
from mln_srl.rules.layer import build_assignment_table
from mln_srl.runtime.arrays import Floats, Ints
from mln_srl.syntax.parse import Parse

# An implicit argument lies within this many tokens of its predicate.
MAX_IMPLICIT_DISTANCE = 60
NOMINAL_TAGS = frozenset(("NOUN", "PROPN", "PRON", "NUM"))
NOMINAL_RELATIONS = frozenset(("nsubj", "obj", "iobj"))
# A token with one of these relations heads no phrase.
WORD_INTERNAL_RELATIONS = frozenset(("flat", "fixed", "compound", "nummod", "det"))
# The first characters of the punctuation that opens or closes a question, an exclamation or a statement.
SENTENCE_MARKS = frozenset(".?!¿¡;:…")


class EventFacts(NamedTuple):
    """The `facts` of a batch for the event rules."""

    facts: Facts
    # Enclitics are numbered as tokens, after those of the parse.
    enclitics: dict[int, Enclitic]
    # A row (sentence, predicate, token) for each token that may be an implicit argument of a verb.
    pairs: Ints


class EventFactBuilder:
    """Derives event facts by the tables of `language`, its `cues` and a model's `subcategorization`."""

    def __init__(self, language: Language, cues: CueMatcher, subcategorization: Subcategorization) -> None:
        self._language = language
        self._cues = cues
        self._subcategorization = subcategorization
        self._complementizers = set(language.cue_lists.get("Complementizer", ()))

    def build_facts(self, parse: Parse, decisions: Decisions, min_confidence: Floats | float) -> EventFacts:
        """Return the facts of `decisions` on `parse`, the roles that reach `min_confidence`, and event facts."""
        facts = decisions.facts
        predicates: list[int] = facts.tables["predicate"].rows[:, 1].tolist()
        finder = EventClauseFinder(parse, set(predicates), self._complementizers)
        clauses = {predicate: finder.find_clause(predicate) for predicate in predicates}
        verbs = [token for token in predicates if self._is_verb(parse, token)]
        enclitics = dict(enumerate(find_enclitics(parse, verbs, self._language), len(parse.form)))
        roles = np.where(decisions.confidence >= min_confidence, decisions.role, 0)
        tables = {
            "role": build_assignment_table(facts, "role", roles),
            "next_mark": _find_next_marks(parse, facts),
            "usual_role": self._find_usual_roles(parse, facts, verbs, clauses),
            **_build_clause_tables(parse, facts, finder, clauses),
            **self._build_enclitic_tables(parse, facts, enclitics),
        }
        pairs = _pair_with_nominals(parse, finder, np.array(verbs, int), facts.tables | tables)
        return EventFacts(Facts(facts.symbols, facts.worlds, facts.tables | tables), enclitics, pairs)

    def _is_verb(self, parse: Parse, token: int) -> bool:
        """A verb with an enclitic often gets another tag, but still the lemma of a verb."""
        if parse.pos[token] in VERBS or parse.verb_form[token] != NONE:
            return True
        lemma = parse.lemma[token]
        return (
            parse.form[token].endswith(tuple(self._language.enclitics))
            and lemma in self._language.verbs
            and lemma != parse.form[token]
        )

    def _build_enclitic_tables(self, parse: Parse, facts: Facts, enclitics: dict[int, Enclitic]) -> dict[str, Table]:
        rows = [(enclitic.verb, token) for token, enclitic in enclitics.items()]
        cue_rows = [
            (parse.sentence[enclitic.verb], token, facts.symbols.encode_name("cue_class", name))
            for token, enclitic in enclitics.items()
            for name in self._cues.get_classes(enclitic.form)
        ]
        cues = np.vstack([facts.tables["cue"].rows, np.array(cue_rows, np.int32).reshape(-1, 3)])
        return {"enclitic": _build_table(parse, rows, 2), "cue": Table(cues)}

    def _find_usual_roles(
        self, parse: Parse, facts: Facts, verbs: Sequence[int], clauses: dict[int, EventClause]
    ) -> Table:
        frames = dict(facts.tables["frame"].rows[:, 1:].tolist())
        voices = dict(facts.tables["voice"].rows[:, 1:].tolist())
        frame_names = facts.symbols.get_names("frame")
        passive = facts.symbols.encode_name("diathesis", "Passive")
        entries = [
            (verb, *entry)
            for verb in verbs
            for entry in self._subcategorization.find_usual_roles(
                parse.lemma[verb],
                frame_names[frames[verb]],
                voices[verb] == passive or _is_bare_participle(parse, verb, clauses[verb]),
            )
        ]
        tokens = np.array([entry[0] for entry in entries], int)
        functions = facts.symbols.encode_names("function", [entry[1] for entry in entries])
        roles = facts.symbols.encode_names("role", [entry[2] for entry in entries])
        shares = np.array([entry[3] for entry in entries], float)
        return Table.from_columns([parse.sentence[tokens], tokens, functions, roles], shares)


def _is_bare_participle(parse: Parse, verb: int, clause: EventClause) -> bool:
    """A conjoined participle may share an active auxiliary."""
    return parse.verb_form[verb] == "Part" and not clause.auxiliaries and parse.label[verb] != "conj"


def _build_table(parse: Parse, rows: Iterable[Sequence[int]], width: int) -> Table:
    array = np.array(list(rows), np.int32).reshape(-1, width)
    return Table.from_columns([parse.sentence[array[:, 0]], *array.T])


def _build_clause_tables(
    parse: Parse, facts: Facts, finder: EventClauseFinder, clauses: dict[int, EventClause]
) -> dict[str, Table]:
    items = clauses.items()
    # The predicate whose clause each token heads. A verb of its own precedes the copula or auxiliary that it has.
    owners = {node: predicate for predicate, clause in items for node in clause.spine}
    owners |= {predicate: predicate for predicate in clauses if finder.relation[predicate] not in AUXILIARIES}
    governors = []
    for predicate, clause in items:
        parent = finder.head[clause.top]
        # A parser may attach a clause to the adverb of its complex conjunction.
        if parent not in owners and parse.pos[parent] == "ADV":
            parent = finder.head[parent]
        if parent != clause.top and parent in owners:
            governors.append((predicate, owners[parent]))
    auxiliaries = {(predicate, verb) for predicate, clause in items for verb in clause.auxiliaries}
    auxiliaries.update(
        (predicate, clause.matrix)
        for predicate, clause in items
        if clause.matrix is not None
        and clause.finite_verb is None
        and parse.verb_form[predicate] != NONE
        and parse.pos[clause.matrix] in VERBS
    )
    dependents = [
        (predicate, child)
        for predicate, clause in items
        for node in (*clause.spine, *(verb for verb in (predicate, *clause.auxiliaries) if verb not in clause.spine))
        for child in parse.children[node]
        if child != predicate and child not in clause.spine
    ]
    dependent_rows = _build_table(parse, dependents, 2).rows
    relations = facts.symbols.encode_names("relation", [finder.relation[child] for _, child in dependents])
    tops = _build_table(parse, ((predicate, clause.top) for predicate, clause in items), 2).rows
    attachments = facts.symbols.encode_names("relation", [finder.relation[clause.top] for clause in clauses.values()])
    pairs = {
        "auxiliary": sorted(auxiliaries),
        "verb_group": [(predicate, verb) for predicate, clause in items for verb in (predicate, *clause.auxiliaries)],
        "finite": [(predicate, clause.finite_verb) for predicate, clause in items if clause.finite_verb is not None],
        "matrix": [(predicate, clause.matrix) for predicate, clause in items if clause.matrix is not None],
        "opener": [(predicate, token) for predicate, clause in items for token in clause.openers],
        "governor": governors,
    }
    return {name: _build_table(parse, rows, 2) for name, rows in pairs.items()} | {
        "clause": Table(tops),
        "attachment": Table.from_columns([*tops[:, :2].T, attachments]),
        "dependent": Table.from_columns([*dependent_rows.T, relations]),
    }


def _find_next_marks(parse: Parse, facts: Facts) -> Table:
    marks = np.flatnonzero([form[:1] in SENTENCE_MARKS and not form[-1].isalnum() for form in parse.form])
    rows = facts.tables["predicate"].rows
    indexes = np.searchsorted(marks, rows[:, 1])
    rows = rows[indexes < len(marks)]
    tokens = marks[indexes[indexes < len(marks)]]
    is_in_sentence = parse.sentence[tokens] == rows[:, 0]
    names = ["?" if "?" in parse.form[token] else parse.form[token][0] for token in tokens[is_in_sentence].tolist()]
    return Table.from_columns([*rows[is_in_sentence].T, facts.symbols.encode_names("word", names)])


def _pair_with_nominals(parse: Parse, finder: EventClauseFinder, verbs: Ints, tables: Mapping[str, Table]) -> Ints:
    """A finite verb is included, since its agreement stands for a dropped subject."""
    is_nominal = np.array(
        [
            (tag in NOMINAL_TAGS and relation not in WORD_INTERNAL_RELATIONS) or relation in NOMINAL_RELATIONS
            for tag, relation in zip(parse.pos, finder.relation, strict=True)
        ],
        bool,
    )
    is_nominal[tables["antecedent"].rows[:, 2]] = True
    is_nominal[tables["finite"].rows[:, 2]] = True
    pairs = pair_with_neighbours(parse, verbs, MAX_IMPLICIT_DISTANCE)
    rows = [pairs[is_nominal[pairs[:, 2]]]]
    for sentence, host, token in tables["enclitic"].rows.tolist():
        first, after = np.searchsorted(verbs, [host, min(host + MAX_IMPLICIT_DISTANCE, parse.bounds[sentence + 1])])
        rows.append(np.array([(sentence, verb, token) for verb in verbs[first:after].tolist()], np.int32))
    joined = np.vstack(rows)
    return joined[np.argsort(joined[:, 1], kind="stable")]
