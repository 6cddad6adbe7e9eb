"""Finds the clause of a predicate: its auxiliaries, and the tokens that may head its arguments."""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from typing import NamedTuple

from mln_srl.syntax.parse import Parse, parse_morphology

# Relations of dependents that are part of a word or of its marking, and never an argument.
FUNCTION_WORDS = {"punct", "det", "case", "cc", "aux", "aux:pass", "cop", "fixed", "flat", "flat:name", "mark"}
# Relations of dependents that the parser often attaches to a neighbour of their true head.
OFTEN_MISATTACHED = {"nsubj", "csubj", "obj", "iobj", "obl", "advmod", "advcl", "ccomp", "nmod"}
TRAILING_MODIFIERS = ("nmod", "obl", "advcl", "advmod", "acl")
AUXILIARIES = ("aux", "aux:pass", "cop")
MODIFIERS = ("acl", "acl:relcl", "amod")
CONTROLLED = ("xcomp", "advcl", "ccomp", "obj")
NOUNS = ("NOUN", "PROPN", "PRON")
VERBS = ("VERB", "AUX")
# Limits on the search for misattached candidates: in tokens, in siblings on each side, and in tree levels.
MAX_DISTANCE = 40
MAX_SIBLINGS = 3
MAX_DEPTH = 3
MAX_VERB_CHAIN_LENGTH = 4


class Candidate(NamedTuple):
    """A token that may head an argument."""

    token: int
    path: str
    # Whether the parse makes it a dependent of the clause, and not of a neighbour.
    is_dependent: bool
    # Its function, if its own relation does not determine that.
    function: str = ""


class Clause(NamedTuple):
    """The clause of one predicate."""

    # The highest token of the clause: the predicate, the attribute of a copula, or the first verb of a periphrasis.
    top: int
    auxiliaries: list[int]
    candidates: list[Candidate]


class ClauseFinder:
    """Finds the clauses of the `predicates` of `parse`.

    If `include_nonlocal`, as in FrameNet, a shared subject or the modified noun is a candidate too.
    """

    def __init__(self, parse: Parse, predicates: Collection[int], include_nonlocal: bool = False) -> None:
        self.parse = parse
        self.predicates = predicates
        self.include_nonlocal = include_nonlocal
        self.head: list[int] = parse.head.tolist()

    def find_clause(self, predicate: int, proposed_heads: Collection[int] | None = None) -> Clause:
        """Return the clause of `predicate`, with its candidates in text order.

        Besides its dependents, they are the `proposed_heads` of a model, and the tokens where attachment errors
        usually leave an argument. Without `include_nonlocal`, the former replace the latter.
        """
        label = self.parse.label
        candidates: dict[int, Candidate] = {}
        # The path to each token from the predicate up to the top of the clause.
        spine = {predicate: ""}
        top = predicate
        # Ascend from a copula to its attribute, and from the last verb of a periphrasis to the first.
        while (parent := self.head[top]) != top and len(spine) <= MAX_VERB_CHAIN_LENGTH:
            path = f"{spine[top]}{label[top]}^"
            if top == predicate and label[top] in AUXILIARIES:
                candidates[parent] = Candidate(parent, path, True)
            elif self.include_nonlocal or not self._is_periphrastic_verb(parent, predicate):
                break
            spine[parent] = path
            top = parent
        auxiliaries = [node for node in spine if node != predicate and node not in candidates]
        for node, path in spine.items():
            for child in self.parse.children[node]:
                if child in spine:
                    continue
                if label[child] in AUXILIARIES and child not in self.predicates:
                    auxiliaries.append(child)
                elif self._may_be_argument(child):
                    candidates[child] = Candidate(child, path + label[child], True)
        dependents = list(candidates.values())
        if self.include_nonlocal:
            for candidate in self._find_nonlocal_candidates(predicate, top, dependents):
                candidates[candidate.token] = candidate
        if proposed_heads is None or self.include_nonlocal:
            for token, path in self._find_misattached_candidates(predicate, top, spine[top], dependents):
                if token not in spine and token not in candidates and abs(token - predicate) <= MAX_DISTANCE:
                    candidates[token] = Candidate(token, path, False)
        for token in proposed_heads or ():
            if token not in candidates and (token != predicate or self.include_nonlocal):
                candidates[token] = Candidate(token, self.describe_path(predicate, token), False)
        return Clause(top, auxiliaries, sorted(candidates.values()))

    def find_shared_subject(self, predicate: int) -> int | None:
        """Return the subject that `predicate` takes from a coordinated or controlling clause, if any."""
        parse = self.parse
        node = self.head[predicate] if parse.label[predicate] in AUXILIARIES else predicate
        for _ in range(MAX_VERB_CHAIN_LENGTH):
            label = parse.label[node]
            parent = self.head[node]
            agreement = self._find_agreement(node)
            if label == "conj":
                pairs = zip(agreement or (), self._find_agreement(parent) or (), strict=False)
                if not self._is_clause(parent) or any(left and right and left != right for left, right in pairs):
                    return None
            elif label not in CONTROLLED or agreement or parent == node or not self._is_clause(parent):
                return None
            siblings = parse.children[parent]
            # Object control, as in "obligó a Ana a salir".
            objects = [
                token
                for token in siblings
                if parse.label[token] == "obj" and parse.pos[token] in NOUNS and token < node
            ]
            if label == "xcomp" and objects and "Reflex=Yes" not in parse.morphology[objects[-1]]:
                return objects[-1]
            for token in siblings:
                if parse.label[token].startswith("nsubj"):
                    is_relative = "PronType=Rel" in parse.morphology[token] and parse.label[parent] in MODIFIERS
                    return self.head[parent] if is_relative else token
            node = parent
        return None

    def _find_nonlocal_candidates(self, predicate: int, top: int, dependents: list[Candidate]) -> Iterator[Candidate]:
        label = self.parse.label
        pos = self.parse.pos
        parent = self.head[top]
        if label[top] in MODIFIERS or (label[top] == "conj" and label[parent] in MODIFIERS):
            noun = parent if label[top] in MODIFIERS else self.head[parent]
            yield Candidate(noun, f"{label[top]}^", True, "HEAD")
        elif not any(label[candidate.token].startswith(("nsubj", "csubj")) for candidate in dependents):
            if (subject := self.find_shared_subject(predicate)) is not None and subject != predicate:
                yield Candidate(subject, f"{label[top]}^shared", pos[predicate] != "NOUN", "SUBJ")
            elif pos[parent] in VERBS and parent != top and label[top] in ("obj", "obl"):
                subjects = (sibling for sibling in self.parse.children[parent] if label[sibling].startswith("nsubj"))
                yield from (Candidate(token, f"{label[top]}^nsubj", False) for token in subjects)

    def _find_misattached_candidates(
        self, predicate: int, top: int, top_path: str, dependents: list[Candidate]
    ) -> Iterator[tuple[int, str]]:
        """Yield tokens and paths where attachment errors leave an argument: at the governor, or under a dependent."""
        label = self.parse.label
        pos = self.parse.pos
        children = self.parse.children
        parent = self.head[top]
        if parent != top and (pos[predicate] in VERBS or not self.include_nonlocal or label[top] != "amod"):
            path = f"{top_path}{label[top]}^"
            if pos[parent] in VERBS or label[top] not in MODIFIERS:
                yield parent, path
            index = bisect_left(children[parent], top)
            for sibling in children[parent][max(index - MAX_SIBLINGS, 0) : index + 1 + MAX_SIBLINGS]:
                if sibling != top and label[sibling] in OFTEN_MISATTACHED and (sibling > parent) == (top > parent):
                    yield sibling, path + label[sibling]
        for node, path, *_ in dependents:
            if path.endswith("^"):
                continue
            if node < predicate:
                for child in children[node][:2]:
                    if child < node and label[child] in OFTEN_MISATTACHED:
                        yield child, f"{path} {label[child]}"
            for _ in range(MAX_DEPTH):
                trailing = [
                    child for child in children[node][-MAX_SIBLINGS:] if child > node and label[child] != "punct"
                ]
                if not trailing:
                    break
                node = trailing[-1]
                path = f"{path} {label[node]}"
                if label[node] in TRAILING_MODIFIERS:
                    yield node, path

    def describe_path(self, predicate: int, token: int) -> str:
        """Return the relations from `predicate` up to the common ancestor and down to `token`, or "far"."""
        label = self.parse.label
        upward = [predicate]
        downward = [token]
        for _ in range(MAX_DEPTH):
            upward.append(self.head[upward[-1]])
            downward.append(self.head[downward[-1]])
        ancestor = next((node for node in upward if node in downward), None)
        if ancestor is None:
            return "far"
        ascent = "".join(f"{label[node]}^" for node in upward[: upward.index(ancestor)])
        return ascent + " ".join(label[node] for node in reversed(downward[: downward.index(ancestor)])) or "self"

    def _find_agreement(self, top: int) -> tuple[str | None, str | None] | None:
        """Return the person and number of the clause, or None if it is not finite."""
        parse = self.parse
        for verb in (top, *(child for child in parse.children[top] if parse.label[child] in AUXILIARIES)):
            if parse.verb_form[verb] == "Fin":
                features = parse_morphology(parse.morphology[verb])
                return features.get("Person"), features.get("Number")
        return None

    def _is_periphrastic_verb(self, token: int, predicate: int) -> bool:
        return self.parse.pos[token] in VERBS and token not in self.predicates and token <= predicate

    def _is_clause(self, token: int) -> bool:
        parse = self.parse
        return parse.pos[token] in VERBS or any(parse.label[child] == "cop" for child in parse.children[token])

    def _may_be_argument(self, token: int) -> bool:
        parse = self.parse
        if parse.label[token] in FUNCTION_WORDS:
            # The parser often labels a relative pronoun as a conjunction.
            return parse.label[token] == "mark" and parse.pos[token] != "ADP" and not parse.children[token]
        return parse.pos[token] != "PUNCT"
