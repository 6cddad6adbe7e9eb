"""Facts about predicates and their candidates."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import repeat

import numpy as np

from mln_srl.facts.clauses import AUXILIARIES, MODIFIERS, Candidate, Clause, ClauseFinder
from mln_srl.logic.grounding.facts import Facts, Table
from mln_srl.resources.language import NONE, Language
from mln_srl.runtime.arrays import Ints
from mln_srl.syntax.parse import Parse, parse_morphology

FUNCTIONS = {
    "nsubj": "SUBJ",
    "csubj": "SUBJ",
    "obj": "OBJ",
    "ccomp": "OBJ",
    "iobj": "IOBJ",
    "obl": "OBL",
    "xcomp": "XCOMP",
    "advcl": "ADVCL",
    "advmod": "ADV",
    "expl": "REFL",
    "obl:agent": "AGENT",
    # AnCora's own functions.
    "obl:cag": "AGENT",
    "xcomp:atr": "ATTR",
}
# "V" stands for the predicate.
PATTERN_FUNCTIONS = {"SUBJ", "OBJ", "IOBJ", "AGENT", "ATTR", "XCOMP", "REFL", "V"}
CLAUSE_CATEGORIES = {"Fin": "Finite", "Inf": "Infinitive", "Ger": "Gerund", "Part": "Participle"}
PHRASE_CATEGORIES = {"NOUN": "NP", "PROPN": "NP", "PRON": "NP", "NUM": "NP", "DET": "NP", "ADJ": "ADJP", "ADV": "ADVP"}
DISTANCES = np.array([1, 2, 3, 4, 6, 9, 14, 22])
MAX_RANK = 4

# Maps a predicate and the candidates of its clause to the candidates to use, in text order.
CandidateSelector = Callable[[int, Sequence[Candidate]], list[Candidate]]


def build_candidate_facts(
    parse: Parse,
    facts: Facts,
    language: Language,
    predicates: Ints,
    include_nonlocal: bool = False,
    selector: CandidateSelector | None = None,
    proposed_heads: Sequence[Sequence[int]] | None = None,
) -> dict[str, Table]:
    """Return `predicate` and the facts about the clause of each of `predicates`, given the token `facts` of `parse`.

    `include_nonlocal` is that of `ClauseFinder`. `selector` replaces the candidates, but not in `pattern`.
    `proposed_heads` has, for each predicate, those of `ClauseFinder.find_clause`.
    """
    tokens: list[int] = predicates.tolist()
    finder = ClauseFinder(parse, set(tokens), include_nonlocal)
    classifier = _SyntaxClassifier(parse, facts, language)
    clauses = list(map(finder.find_clause, tokens, proposed_heads or repeat(None)))
    voices = list(map(classifier.classify_voice, tokens, clauses))
    patterns = []
    functions = []
    ranks = []
    sibling_numbers: list[int] = []
    for predicate, clause, voice in zip(tokens, clauses, voices, strict=True):
        clause_functions = [classifier.classify_function(candidate, voice) for candidate in clause.candidates]
        index = bisect_left(clause.candidates, (predicate,))
        sequence = [*clause_functions[:index], "V", *clause_functions[index:]]
        patterns.append(" ".join(function for function in sequence if function in PATTERN_FUNCTIONS))
        if selector:
            clause.candidates[:] = selector(predicate, clause.candidates)
            clause_functions = [classifier.classify_function(candidate, voice) for candidate in clause.candidates]
        functions += clause_functions
        ranks += _compute_ranks(predicate, clause.candidates)
        sibling_numbers += _number_siblings(parse, clause.candidates)

    def pair_with_predicates(token_lists: Sequence[Sequence[int]]) -> list[Ints]:
        owners = np.repeat(predicates, [len(members) for members in token_lists])
        return [parse.sentence[owners], owners, np.array([token for members in token_lists for token in members], int)]

    encode_names = facts.symbols.encode_names
    candidates = [candidate for clause in clauses for candidate in clause.candidates]
    predicate_columns = [parse.sentence[predicates], predicates]
    columns = pair_with_predicates([[candidate.token for candidate in clause.candidates] for clause in clauses])
    siblings = np.flatnonzero(sibling_numbers)
    offsets = columns[2] - columns[1]
    sides = encode_names("direction", ["Before", "After"])
    antecedents = [[finder.head[clause.top]] if parse.label[clause.top] in MODIFIERS else [] for clause in clauses]
    table_columns = {
        "predicate": predicate_columns,
        "candidate": columns,
        "dep": [*columns, encode_names("function", functions)],
        "path": [*columns, encode_names("route", [candidate.path for candidate in candidates])],
        "category": [*columns, encode_names("phrase", map(classifier.classify_category, candidates))],
        "side": [*columns, np.where(offsets > 0, sides[1], sides[0])],
        "distance": [*columns, DISTANCES[np.searchsorted(DISTANCES, np.abs(offsets), "right") - 1]],
        "rank": [*columns, np.clip(np.array(ranks, int), 0, MAX_RANK)],
        "sibling": [column[siblings] for column in (*columns, np.array(sibling_numbers, int))],
        "voice": [*predicate_columns, encode_names("diathesis", voices)],
        "pattern": [*predicate_columns, encode_names("functions", patterns)],
        "auxiliary": pair_with_predicates([clause.auxiliaries for clause in clauses]),
        "antecedent": pair_with_predicates(antecedents),
    }
    return {name: Table.from_columns(values) for name, values in table_columns.items()}


def is_reflexive(parse: Parse, token: int, has_preposition: bool) -> bool:
    """Return whether `token` is a reflexive clitic. Some parsers label one as an object."""
    is_marked = "Reflex=Yes" in parse.morphology[token] and not has_preposition
    return is_marked or parse.label[token].startswith("expl")


def _compute_ranks(predicate: int, candidates: Sequence[Candidate]) -> list[int]:
    """Count the dependents between `predicate` and each candidate."""
    dependents = [candidate.token for candidate in candidates if candidate.is_dependent]
    middle = bisect_left(dependents, predicate)
    return [
        middle - bisect_right(dependents, token) if token < predicate else bisect_left(dependents, token) - middle
        for token, *_ in candidates
    ]


def _number_siblings(parse: Parse, candidates: Sequence[Candidate]) -> Iterator[int]:
    """Number the dependents from 1. Conjuncts and other candidates get 0."""
    count = 0
    for candidate in candidates:
        if candidate.is_dependent and parse.label[candidate.token] != "conj":
            count += 1
            yield count
        else:
            yield 0


class _SyntaxClassifier:
    """Derives voice, grammatical functions and phrase categories from the parse."""

    def __init__(self, parse: Parse, facts: Facts, language: Language) -> None:
        self.parse = parse
        self.prepositions: list[int] = facts.tables["prep"].rows[:, 2].tolist()
        self.no_preposition = facts.symbols.encode_name("word", NONE)
        self.object_markers = set(facts.symbols.encode_names("word", [NONE, *language.object_markers]).tolist())
        self.agent_markers = set(facts.symbols.encode_names("word", language.agent_markers).tolist())
        self.passive_auxiliaries = language.passive_auxiliaries
        self.never_passive = set(language.never_passive)
        # The verb form of a clause is that of its first auxiliary or copula.
        self.clause_verb_forms = {
            int(parse.head[token]): parse.verb_form[token]
            for token in reversed(range(len(parse.label)))
            if parse.label[token] in AUXILIARIES
        }

    def classify_voice(self, predicate: int, clause: Clause) -> str:
        parse = self.parse
        if any(candidate.is_dependent and self._is_reflexive(candidate.token) for candidate in clause.candidates):
            return "Reflexive"
        if parse.verb_form[predicate] == "Part":
            if parse.lemma[predicate] not in self.never_passive and any(
                parse.lemma[auxiliary] in self.passive_auxiliaries for auxiliary in clause.auxiliaries
            ):
                return "Passive"
            if not clause.auxiliaries and parse.pos[predicate] not in ("VERB", "AUX"):
                return "Participial"
        return "Active"

    def classify_function(self, candidate: Candidate, voice: str) -> str:
        token, path, is_dependent, known_function = candidate
        if not is_dependent:
            return "FAR"
        if known_function:
            return known_function
        if path.endswith("^"):
            return "ATTR"
        if self._is_reflexive(token):
            return "REFL"
        label = self.parse.label[token]
        preposition = self.prepositions[token]
        function = FUNCTIONS.get(label) or FUNCTIONS.get(label.partition(":")[0], "MOD")
        # Current AnCora treebanks label a dative as an oblique argument.
        if label == "obl:arg" and preposition == self.no_preposition and self.parse.pos[token] == "PRON":
            return "IOBJ"
        if function in ("OBJ", "OBL") and voice in ("Passive", "Participial") and preposition in self.agent_markers:
            return "AGENT"
        # The AnCora treebanks label a prepositional complement as an object too.
        return "OBL" if label == "obj" and preposition not in self.object_markers else function

    def classify_category(self, candidate: Candidate) -> str:
        parse = self.parse
        token = candidate.token
        verb_form = parse.verb_form[token]
        # For its own copula, an attribute is a phrase and not the whole clause.
        if candidate.path != "cop^" and candidate.function != "HEAD":
            verb_form = self.clause_verb_forms.get(token, verb_form)
        if verb_form in CLAUSE_CATEGORIES:
            return CLAUSE_CATEGORIES[verb_form]
        morphology = parse_morphology(parse.morphology[token])
        if "Rel" in morphology.get("PronType", ""):
            return "Relative"
        if self.prepositions[token] != self.no_preposition:
            return "PP"
        if parse.pos[token] == "PRON" and ("Clitic" in morphology or "Nom" not in morphology.get("Case", "Nom")):
            return "Clitic"
        return PHRASE_CATEGORIES.get(parse.pos[token], "Other")

    def _is_reflexive(self, token: int) -> bool:
        return is_reflexive(self.parse, token, self.prepositions[token] != self.no_preposition)
