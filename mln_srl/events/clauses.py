"""Describes each predicate's clause for the event rules, in the same way whichever verbs a scheme makes predicates."""

from collections.abc import Collection
from typing import NamedTuple

from mln_srl.facts.clauses import AUXILIARIES, MAX_VERB_CHAIN_LENGTH, VERBS
from mln_srl.resources.language import NONE
from mln_srl.syntax.parse import Parse

COMPLEMENT_RELATIONS = ("xcomp", "ccomp", "csubj", "obj")
# Parsers give these relations to an infinitive after a preposition, whether it is a complement or an adjunct.
AMBIGUOUS_RELATIONS = ("advcl", "obl", "acl", "nmod", "conj", "appos")
# The tokens between the verbs of a periphrasis, plus 1.
MAX_PERIPHRASIS_DISTANCE = 3


class EventClause(NamedTuple):
    """The clause of one predicate, as token indexes."""

    # The token that attaches the clause to the rest of the sentence.
    top: int
    # The tokens that the clause's words depend on: the predicate or its attribute, up to `top`.
    spine: list[int]
    auxiliaries: list[int]
    finite_verb: int | None
    # The words that introduce the clause.
    openers: list[int]
    # The word whose complement the clause is.
    matrix: int | None


class EventClauseFinder:
    """Finds the clauses of the `predicates` of `parse`. Only `complementizers` introduce a complement."""

    def __init__(self, parse: Parse, predicates: Collection[int], complementizers: Collection[str]) -> None:
        self._parse = parse
        self._predicates = predicates
        self._complementizers = complementizers
        self.head: list[int] = parse.head.tolist()
        self._first_tokens: list[int] = parse.edges[0].tolist()
        self._sentences: list[int] = parse.sentence.tolist()
        bases = {label: label.partition(":")[0] for label in set(parse.label)}
        # The relation of each token, without its subtype.
        self.relation = [bases[label] for label in parse.label]

    def find_clause(self, predicate: int) -> EventClause:
        """Return the clause of `predicate`."""
        is_auxiliary = self.relation[predicate] in AUXILIARIES
        top = self.head[predicate] if is_auxiliary else predicate
        spine = [top]
        # A later auxiliary is in the scope of an earlier one.
        auxiliaries = [verb for verb in self._find_auxiliaries(top) if not is_auxiliary or verb < predicate]
        finite_verb = self._find_finite_verb([*auxiliaries, predicate])
        while finite_verb is None and len(spine) <= MAX_VERB_CHAIN_LENGTH and self._is_periphrasis(top, predicate):
            top = self.head[top]
            spine.append(top)
            verbs = [*self._find_auxiliaries(top), top]
            auxiliaries += verbs
            finite_verb = self._find_finite_verb(verbs)
        is_complement = self._is_complement(top, [predicate, *auxiliaries])
        openers = self._find_openers(spine, min([predicate, *auxiliaries]), finite_verb is not None)
        return EventClause(top, spine, auxiliaries, finite_verb, openers, self.head[top] if is_complement else None)

    def _find_openers(self, spine: list[int], first_verb: int, is_finite: bool) -> list[int]:
        """Parsers misattach and mislabel complex conjunctions, so their position counts too."""
        parse = self._parse
        openers = {marker for node in spine for marker in self._find_markers(node)}
        start = self._first_tokens[spine[-1]] if is_finite else first_verb - 1
        if (
            parse.verb_form[first_verb] != NONE
            and first_verb > start >= 0
            and self._sentences[start] == self._sentences[first_verb]
        ):
            if is_finite and parse.pos[start] == "PUNCT":
                start += 1
            if not is_finite or (self.head[start] in spine and parse.pos[start] in ("ADV", "SCONJ", "ADP", "CCONJ")):
                openers.add(start)
        return sorted(openers)

    def _find_auxiliaries(self, token: int) -> list[int]:
        return [child for child in self._parse.children[token] if self.relation[child] in AUXILIARIES]

    def _find_finite_verb(self, verbs: list[int]) -> int | None:
        return next((verb for verb in verbs if self._parse.verb_form[verb] == "Fin"), None)

    def _is_periphrasis(self, top: int, predicate: int) -> bool:
        parent = self.head[top]
        if parent >= top or parent in self._predicates or self._parse.pos[parent] not in VERBS:
            return False
        is_near = predicate - parent <= MAX_PERIPHRASIS_DISTANCE and self._has_only_complementizers(top)
        return self._parse.verb_form[predicate] in ("Inf", "Ger", "Part") and (self.relation[top] == "xcomp" or is_near)

    def _find_markers(self, top: int) -> list[int]:
        children = self._parse.children[top]
        return [child for child in children if child < top and self.relation[child] in ("mark", "case", "cc")]

    def _has_only_complementizers(self, top: int) -> bool:
        parse = self._parse
        words = (word for marker in self._find_markers(top) for word in (marker, *parse.children[marker]))
        return all(parse.form[word] in self._complementizers or parse.pos[word] == "PUNCT" for word in words)

    def _is_complement(self, top: int, verbs: list[int]) -> bool:
        relation = self.relation[top]
        if relation in COMPLEMENT_RELATIONS:
            return self._find_finite_verb(verbs) is not None or self._has_only_complementizers(top)
        if relation not in AMBIGUOUS_RELATIONS or self.head[top] > top or not self._has_only_complementizers(top):
            return False
        marker_count = len(self._find_markers(top))
        if self._find_finite_verb(verbs) is not None:
            # A preposition and a conjunction, which a relative clause does not have.
            return relation != "conj" and marker_count > 1
        is_infinitive = any(self._parse.verb_form[verb] == "Inf" for verb in verbs)
        return is_infinitive and (
            relation != "conj" or (marker_count > 0 and self._parse.verb_form[self.head[top]] != "Inf")
        )
