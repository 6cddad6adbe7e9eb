"""Classifies the link between a candidate and its target, in the categories of the English valence tables."""

import numpy as np

from mln_srl.facts.clauses import MODIFIERS
from mln_srl.logic.grounding.facts import Facts, Table
from mln_srl.resources.language import NONE, LinkWords
from mln_srl.schemes.framenet.lexicon import WORD_CLASSES
from mln_srl.syntax.parse import Parse

CLAUSE_LINKS = {"Finite": "clause", "Infinitive": "infinitive", "Gerund": "adverbial"}


def build_link_table(parse: Parse, facts: Facts, words: LinkWords) -> Table:
    """Return the facts of `link` for the candidates in `facts`, given the language's function `words`."""
    classifier = _LinkClassifier(parse, facts, words)
    candidates = facts.tables["candidate"].rows
    functions = _decode_values(facts, "dep", "function")
    categories = _decode_values(facts, "category", "phrase")
    pairs = list(map(classifier.classify_link, *candidates[:, 1:].T.tolist(), functions, categories))
    links = facts.symbols.encode_names("link", [link for link, _ in pairs])
    markers = facts.symbols.encode_names("word", [marker for _, marker in pairs])
    return Table(np.column_stack([candidates, links, markers]))


class _LinkClassifier:
    def __init__(self, parse: Parse, facts: Facts, words: LinkWords) -> None:
        self.parse = parse
        self.words = words
        predicates = facts.tables["predicate"].rows[:, 1].tolist()
        voices = zip(predicates, _decode_values(facts, "voice", "diathesis"), strict=True)
        patterns = zip(predicates, _decode_values(facts, "pattern", "functions"), strict=True)
        self.passives = {predicate for predicate, voice in voices if voice in ("Passive", "Participial")}
        self.transitives = {predicate for predicate, pattern in patterns if "OBJ" in pattern.split()}
        self.prepositions = _decode_values(facts, "prep", "word")
        self.markers = _decode_values(facts, "marker", "word")

    def classify_link(self, predicate: int, head: int, function: str, category: str) -> tuple[str, str]:
        """Return the link, such as "V.object", and its marker word."""
        word_class = "V" if predicate in self.passives else WORD_CLASSES.get(self.parse.pos[predicate], "V")
        link, marker = self._find_relation(predicate, word_class == "V", head, function, category)
        return f"{word_class}.{link}", marker

    def _find_relation(self, predicate: int, is_verb: bool, head: int, function: str, category: str) -> tuple[str, str]:
        parse = self.parse
        preposition = self.prepositions[head].partition(" ")[0]
        if function == "HEAD" or (function == "SUBJ" and category not in CLAUSE_LINKS):
            is_relative = is_verb and parse.label[predicate] in MODIFIERS and predicate not in self.passives
            if is_relative and _has_lexical_subject(parse, predicate):
                return "object", NONE
            return self._get_subject_link(predicate, is_verb), NONE
        if function == "AGENT":
            return "actor", NONE
        if category in CLAUSE_LINKS:
            conjunction = self.markers[head].partition(" ")[0]
            if category == "Finite" and conjunction not in (NONE, *self.words.complementizers):
                return "adverbial", conjunction
            return CLAUSE_LINKS[category], preposition
        is_dative = function == "IOBJ" or (function != "OBJ" and parse.form[head] in self.words.dative_clitics)
        if category == "Clitic" and is_dative:
            return "oblique", self.words.dative_marker
        if preposition != NONE:
            return "oblique", preposition
        if "Poss=Yes" in parse.morphology[head]:
            return "oblique", self.words.genitive_marker
        if category == "ADVP":
            return "adverb", NONE
        if category in ("ADJP", "Participle"):
            return "modifier", NONE
        if function == "FAR":
            return "object" if is_verb and head >= predicate else self._get_subject_link(predicate, is_verb), NONE
        if not is_verb:
            return "modifier", NONE
        return "object" if function in ("OBJ", "REFL") else "oblique", NONE

    def _get_subject_link(self, predicate: int, is_verb: bool) -> str:
        if predicate in self.passives:
            return "object"
        return "actor" if is_verb and predicate in self.transitives else "subject"


def _decode_values(facts: Facts, predicate: str, kind: str) -> list[str]:
    names = facts.symbols.get_names(kind)
    return [names[code] for code in facts.tables[predicate].rows[:, -1].tolist()]


def _has_lexical_subject(parse: Parse, predicate: int) -> bool:
    """A relative pronoun does not count."""
    subjects = (child for child in parse.children[predicate] if parse.label[child].startswith("nsubj"))
    return any("PronType=Rel" not in parse.morphology[child] for child in subjects)
