"""Aligns a corpus's annotation, which is on spans of text, with the tokens of a parse."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from mln_srl.document import Argument, Frame, Span
from mln_srl.facts.clauses import Candidate
from mln_srl.facts.subcategorization import PREDICATE_FUNCTION, Subcategorization
from mln_srl.logic.grounding.facts import Facts, Table
from mln_srl.resources.language import NONE
from mln_srl.rules.layer import codes_to_columns, columns_to_codes
from mln_srl.runtime.arrays import Ints
from mln_srl.syntax.parse import Parse


class Alignment:
    """The gold `frames` on the tokens of `parse`, whose token facts are in `facts`.

    A predicate is aligned with a `verbal` token, or, if `any_token`, with another token where it has none. A gold
    label is a column of a layer's variable, or -1 where the corpus says nothing.
    """

    def __init__(self, parse: Parse, frames: Sequence[Frame], facts: Facts, any_token: bool = False) -> None:
        self.parse = parse
        self._verbal_tokens = facts.tables["verbal"].rows[:, 1]
        # By predicate token. The token of a multiword predicate is its first verb that is no auxiliary.
        self.frames: dict[int, Frame] = {}
        unaligned = self._align_frames(frames, self._verbal_tokens)
        if any_token:
            self._align_frames(unaligned, np.arange(len(parse.form)))
        self.predicates: Ints = np.array(sorted(self.frames), int)

    def _align_frames(self, frames: Sequence[Frame], tokens: Ints) -> list[Frame]:
        """Return the frames that overlap none of `tokens`."""
        indexes = np.searchsorted(self.parse.end[tokens], [frame.predicate.start for frame in frames], "right")
        ends = np.searchsorted(self.parse.start[tokens], [frame.predicate.end for frame in frames])
        unaligned = []
        for frame, index, end in zip(frames, indexes.tolist(), ends.tolist(), strict=True):
            if choices := tokens[index:end].tolist():
                lexical = (token for token in choices if not self.parse.label[token].startswith("aux"))
                self.frames.setdefault(next(lexical, choices[0]), frame)
            else:
                unaligned.append(frame)
        return unaligned

    def select_gold_heads(self, predicate: int, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return a candidate for each gold argument of `predicate`: the best of `candidates`, or else its root."""
        parse = self.parse
        firsts, lasts = parse.edges
        sentence = range(*parse.get_token_range(int(parse.sentence[predicate])))
        heads = {}
        for argument in self.frames[predicate].arguments:
            span = argument.span
            tokens = [token for token in sentence if span.start <= parse.start[token] < span.end and token != predicate]
            roots = [token for token in tokens if parse.head[token] not in tokens]
            choices = [candidate for candidate in candidates if candidate.token in tokens]
            choices += [Candidate(token, f"?{parse.label[token]}", False) for token in roots]
            if choices:
                ranks = [
                    (choice.is_dependent, min(lasts[choice.token], tokens[-1]) - max(firsts[choice.token], tokens[0]))
                    for choice in choices
                ]
                best = choices[ranks.index(max(ranks))]
                heads[best.token] = best
        return sorted(heads.values())

    def find_gold_span(self, predicate: int, argument: Argument) -> Span:
        """Return the gold span of `predicate` that holds the head of `argument`, or else the argument's own span."""
        head = (argument.head or argument.span).start
        spans = (gold.span for gold in reversed(self.frames[predicate].arguments))
        return next((span for span in spans if span.start <= head < span.end), argument.span)

    def build_predicate_labels(self) -> Ints:
        """Return the gold label of each `verbal` token."""
        return np.isin(self._verbal_tokens, self.predicates).astype(np.int32)

    def build_frame_labels(self, facts: Facts) -> Ints:
        """Return the gold label of each predicate in `facts`."""
        return codes_to_columns(facts, "frame", self._find_frame_codes(facts))

    def build_role_labels(self, facts: Facts, predicted: Ints | None = None) -> Ints:
        """Return the gold label of each candidate in `facts`.

        With the `predicted` columns, any candidate inside an argument may be its head, as when roles are scored.
        """
        predicted_codes = None if predicted is None else columns_to_codes(facts, "learned", predicted)
        return codes_to_columns(facts, "learned", self._find_role_codes(facts, predicted_codes))

    def build_frame_table(self, facts: Facts) -> Table:
        """Return the gold atoms of `frame` for the predicates in `facts`, with None for an unknown frame."""
        return Table.from_columns([*facts.tables["predicate"].rows.T, np.maximum(self._find_frame_codes(facts), 0)])

    def count_subcategorization(self, facts: Facts) -> Subcategorization:
        """Return the counts of the gold frames, and of the gold roles of the candidates in `facts`."""
        parse = self.parse
        functions, words, roles = map(facts.symbols.get_names, ("function", "word", "role"))
        prepositions = facts.tables["prep"].rows[:, 2].tolist()
        senses = {token: (parse.lemma[token], frame.name or NONE) for token, frame in self.frames.items()}
        counts: Counter[tuple[str, ...]] = Counter(
            (*sense, NONE, PREDICATE_FUNCTION, NONE, NONE) for sense in senses.values()
        )
        dependencies = facts.tables["dep"].rows.tolist()
        for (_, predicate, token, code), role in zip(dependencies, self._find_role_codes(facts).tolist(), strict=True):
            if predicate in senses and role >= 0 and functions[code] != "FAR":
                counts[
                    *senses[predicate], parse.pos[token], functions[code], words[prepositions[token]], roles[role]
                ] += 1
        return Subcategorization(dict(counts))

    def _find_frame_codes(self, facts: Facts) -> Ints:
        frames = [self.frames.get(token) for token in facts.tables["predicate"].rows[:, 1].tolist()]
        codes = {name: code for code, name in enumerate(facts.symbols.get_names("frame"))}
        # A nominal predicate has no verb class, which differs from a verb whose class the corpus omits.
        names = [frame and (frame.name or (NONE if frame.pos == "NOUN" else None)) for frame in frames]
        return np.array([codes.get(name or "", -1) for name in names], np.int32)

    def _find_role_codes(self, facts: Facts, predicted_codes: Ints | None = None) -> Ints:
        """An argument's role goes to a candidate inside it: one predicted to have it, a dependent, or the widest."""
        parse = self.parse
        _, predicates, tokens, functions = facts.tables["dep"].rows.T
        is_dependent = (functions != facts.symbols.encode_name("function", "FAR")).tolist()
        starts = parse.start[tokens].tolist()
        subtree_starts = parse.start[parse.edges[0][tokens]].tolist()
        subtree_ends = parse.end[parse.edges[1][tokens]].tolist()
        codes = {name: code for code, name in enumerate(facts.symbols.get_names("role"))}
        role_codes = np.zeros(len(tokens), np.int32)
        bounds = np.searchsorted(predicates, [list(self.frames), [token + 1 for token in self.frames]]).tolist()
        for frame, start, end in zip(self.frames.values(), *bounds, strict=True):
            # A corpus that marks only heads omits many arguments, so an unmarked candidate is no negative example.
            if not all(argument.bounded for argument in frame.arguments):
                role_codes[start:end] = -1
            for argument in frame.arguments:
                span = argument.span
                code = codes.get(argument.role, -1)
                ranks = {
                    index: (
                        predicted_codes is not None and predicted_codes[index] == code,
                        is_dependent[index],
                        min(subtree_ends[index], span.end) - max(subtree_starts[index], span.start),
                    )
                    for index in range(start, end)
                    if span.start <= starts[index] < span.end
                }
                if ranks:
                    role_codes[max(ranks, key=ranks.__getitem__)] = code
        return role_codes
