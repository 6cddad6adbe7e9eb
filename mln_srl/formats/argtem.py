"""Predicates and argument spans inferred from the `ArgTem` attribute of UD AnCora."""

from collections.abc import Sequence
from typing import NamedTuple

from mln_srl.document import Argument, Frame, Span, Token
from mln_srl.formats.trees import build_children, collect_subtree, compute_extent

VERB_TAGS = {"VERB", "AUX"}
# A verb with one of these relations is an auxiliary or part of a multiword expression.
NON_PREDICATE_RELATIONS = {"aux", "aux:pass", "cop", "fixed", "flat", "compound", "mark", "case", "cc", "advmod"}
# The dependents of a copula's attribute that belong to the clause, not to the attribute.
CLAUSAL_RELATIONS = {"nsubj", "csubj", "cop", "aux", "mark", "cc", "advcl", "parataxis", "expl", "dep", "iobj"}
COMPLEMENT_RELATIONS = ("obj", "obl", "ccomp", "xcomp", "acl")
NOUN_MODIFIER_RELATIONS = {"nmod", "amod", "det", "appos", "nummod"}


class Attachment(NamedTuple):
    """An argument, as token indices."""

    predicate: int
    head: int
    tokens: list[int]


class ArgTemResolver:
    """Finds the predicate and the span of each `ArgTem` in a sentence.

    The attribute is on the word that headed the argument in AnCora, which is not always its head in UD: a copula has
    the role of its whole clause, and the verb of a free relative that of "el que ...".

    `words`, `spans` and `roles` have one item for each token. A token without `ArgTem` has the role "".
    """

    def __init__(self, words: Sequence[Token], spans: Sequence[Span], roles: Sequence[str]) -> None:
        self.words = words
        self.spans = spans
        # Of several roles, the last is the one for the verb.
        self.roles = [role.rpartition(",")[2] for role in roles]
        self.children = build_children([word.head for word in words])
        self.tags = [word.pos for word in words]
        self.copulas = {word.head: index for index, word in enumerate(words) if word.label == "cop"}
        # By the index of each clause's head, the index of its predicate.
        self.predicates = {index: index for index in range(len(words)) if self._is_predicate(index)} | self.copulas
        self._merge_periphrases()

    def frames(self) -> list[Frame]:
        """Return the frames of the verbs in text order. Their names are None, since `ArgTem` gives no verb class."""
        indices = {*self.predicates.values(), *filter(self._is_clause_under_copula, self.copulas)}
        arguments: dict[int, dict[int, Argument]] = {index: {} for index in indices}
        marked_indices = [index for index, role in enumerate(self.roles) if role and not self._is_noun_argument(index)]
        # Of several roles within one phrase, the highest is that of the phrase.
        for marked in sorted(marked_indices, key=self._get_depth):
            if attachment := self._attach_argument(marked):
                predicate, head, tokens = attachment
                span = compute_extent(tokens, head, predicate, self.spans, self.tags)
                arguments.setdefault(predicate, {}).setdefault(head, Argument(self.roles[marked], span))
        return [
            Frame(self.spans[index], self.words[index].lemma, None, [by_head[head] for head in sorted(by_head)])
            for index, by_head in sorted(arguments.items())
        ]

    def _is_predicate(self, index: int) -> bool:
        word = self.words[index]
        has_arguments = any(map(self._has_own_role, self.children[index]))
        # AnCora tags the verb of "hace dos años" as a preposition.
        if word.lemma in ("hacer", "fer") and self.roles[index] == "argM-tmp" and not has_arguments:
            return False
        if word.pos in VERB_TAGS and word.label not in NON_PREDICATE_RELATIONS:
            return True
        return "VerbForm=Part" in word.morphology and has_arguments

    def _merge_periphrases(self) -> None:
        """In a periphrasis the last verb is the predicate. It depends on the first, and has no role of its own."""
        for index in reversed(range(len(self.words))):
            parent = self.words[index].head
            if self.words[index].label == "xcomp" and self.predicates.get(parent) == parent < index:
                last = self.copulas.get(index, index)
                has_own_role = self.roles[last] and not self._has_role_of_parent_clause(last, parent)
                if self.tags[last] in VERB_TAGS and index in self.predicates and not has_own_role:
                    self.predicates[parent] = self.predicates[index]

    def _has_role_of_parent_clause(self, index: int, parent: int) -> bool:
        """Return whether the clause of `parent` needs a role, and only the token `index` can supply it."""
        label = self.words[parent].label
        is_adjunct = label == "advcl" and self.roles[index].startswith("argM")
        return not self.roles[parent] and (label in ("ccomp", "csubj") or is_adjunct)

    def _is_noun_argument(self, index: int) -> bool:
        """The Spanish treebank also has the roles of deverbal nouns, but does not mark the nouns."""
        word = self.words[index]
        return word.label in NOUN_MODIFIER_RELATIONS and self.tags[word.head] == "NOUN" and bool(self.roles[word.head])

    def _get_depth(self, index: int) -> int:
        depth = 0
        while self.words[index].head != index:
            index = self.words[index].head
            depth += 1
        return depth

    def _has_own_role(self, index: int) -> bool:
        return bool(self.roles[index]) and self.words[index].label != "cop"

    def _is_clause_under_copula(self, index: int) -> bool:
        """As in "el problema es que llueve" and "está rodeado por montes", which have two predicates each."""
        if index not in self.copulas:
            return False
        complements = [
            child
            for child in self.children[index]
            if child > index and self.words[child].label.startswith(COMPLEMENT_RELATIONS)
        ]
        is_participle = "VerbForm=Part" in self.words[index].morphology
        return self.tags[index] == "VERB" or (is_participle and any(map(self._has_own_role, complements)))

    def _attach_argument(self, marked: int) -> Attachment | None:
        """Climb from the token `marked` to its predicate. Return None if it has none."""
        words = self.words
        head = marked
        while words[marked].label == "cop" or head not in self.copulas:
            parent = words[head].head
            if parent == head:
                return None
            # A relative clause on an attribute is part of the attribute.
            is_inner = words[head].label == "cop" or (words[head].label.startswith("acl") and parent in self.copulas)
            is_own = self.predicates.get(parent) in (self.predicates.get(marked), marked)
            if parent in self.predicates and not is_inner and not is_own:
                predicate = self.predicates[parent]
                if self._is_clause_under_copula(parent) and head > predicate:
                    predicate = parent
                return Attachment(predicate, head, collect_subtree(self.children, head))
            head = parent
        modifiers = [child for child in self.children[head] if self._is_attribute_modifier(child, marked)]
        tokens = [token for child in modifiers for token in collect_subtree(self.children, child)]
        return Attachment(self.copulas[head], head, tokens)

    def _is_attribute_modifier(self, child: int, marked: int) -> bool:
        parent = self.words[child].head
        if self._is_clause_under_copula(parent):
            return child > self.predicates[parent]
        label = self.words[child].label.partition(":")[0]
        is_clause = label == "conj" and child in self.predicates
        is_argument = self.roles[child] and not self._is_noun_argument(child)
        return child == marked or not (label in CLAUSAL_RELATIONS or is_clause or is_argument)
