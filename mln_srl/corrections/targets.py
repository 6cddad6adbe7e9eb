"""Corrects the decisions that precede the roles: predicates, candidates and frames."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mln_srl.corrections.decision import DEFAULT_SCORE, DecisionLayer, Outcome, convert_to_scores
from mln_srl.facts.clauses import Candidate, ClauseFinder
from mln_srl.logic.grounding.facts import OPTIONS, Facts
from mln_srl.logic.language.typecheck import iter_constants
from mln_srl.runtime.arrays import Floats, Ints, concatenate_ranges
from mln_srl.syntax.parse import Parse

# The distance in tokens within which a rule can make a token a candidate. It keeps a long sentence's cost linear.
MAX_CANDIDATE_DISTANCE = 100


def correct_predicates(layer: DecisionLayer, facts: Facts, targets: Ints, probabilities: Floats) -> Outcome:
    """Decide for every token of `facts` whether it is a predicate, given the `probabilities` of the `targets`."""
    scope = np.ascontiguousarray(facts.tables["form"].rows[:, :2])
    token_probabilities = np.tile([1.0, 0.0], (len(scope), 1))
    token_probabilities[targets] = probabilities
    return layer.decide(facts, scope, convert_to_scores(token_probabilities))


def correct_frames(layer: DecisionLayer, facts: Facts, probabilities: Floats) -> Outcome:
    """Decide the frame of each predicate of `facts`, given the first layer's `probabilities` of its options.

    A frame that a rule names is an option of every predicate, even if the lexicon does not give it to the lemma.
    """
    scope = facts.tables["predicate"].rows
    listed = facts.tables.get(OPTIONS + "predicate")
    if not listed:
        return layer.decide(facts, scope, convert_to_scores(probabilities))
    program = layer.grounder.program
    constants = (entry for rule in program.rules for entry in iter_constants(rule, program.declarations))
    named = np.unique(
        facts.symbols.encode_names("frame", [name.name for kind, name, _ in constants if kind == "frame"])
    )
    is_listed = (listed.rows[:, :, None] == named).any(axis=1)
    options = np.hstack([listed.rows, np.where(is_listed, -1, named)]).astype(np.int32)
    probabilities = np.hstack([probabilities, np.zeros(is_listed.shape)])
    # The engine needs the padding at the end of each row.
    order = np.argsort(options < 0, axis=1, kind="stable")
    prior = convert_to_scores(np.take_along_axis(probabilities, order, axis=1))
    return layer.decide(facts, scope, prior, np.take_along_axis(options, order, axis=1))


class CandidateEdits(NamedTuple):
    """The `outcome` of the candidate rules, and its rows (sentence, predicate, head) that differ from the parse's."""

    outcome: Outcome
    rows: Ints


def correct_candidates(layer: DecisionLayer, parse: Parse, facts: Facts) -> CandidateEdits:
    """Decide the candidates of each predicate in `facts`. Any net weight overrides the choice made from `parse`."""
    token_count = len(parse.form)
    proposed = facts.tables["candidate"].rows.astype(np.int64)
    nearby = pair_with_neighbours(parse, facts.tables["predicate"].rows[:, 1], MAX_CANDIDATE_DISTANCE).astype(np.int64)
    nearby = nearby[nearby[:, 1] != nearby[:, 2]]
    proposed_keys = proposed[:, 1] * token_count + proposed[:, 2]
    keys = np.union1d(proposed_keys, nearby[:, 1] * token_count + nearby[:, 2])
    predicates, heads = np.divmod(keys, token_count)
    scope = np.column_stack([parse.sentence[predicates], predicates, heads]).astype(np.int32)
    is_proposed = np.isin(keys, proposed_keys)
    outcome = layer.decide(facts, scope, DEFAULT_SCORE * np.column_stack([~is_proposed, is_proposed]))
    return CandidateEdits(outcome, scope[(outcome.columns == 1) != is_proposed])


class CandidateEditor:
    """A `CandidateSelector` for `parse` that adds or removes each head in the `rows` of `CandidateEdits`."""

    def __init__(self, parse: Parse, rows: Ints) -> None:
        self._finder = ClauseFinder(parse, ())
        self._edited_heads: defaultdict[int, set[int]] = defaultdict(set)
        for _, predicate, head in rows.tolist():
            self._edited_heads[predicate].add(head)

    def __call__(self, predicate: int, candidates: Sequence[Candidate]) -> list[Candidate]:
        heads = self._edited_heads[predicate]
        added_heads = heads.difference(candidate.token for candidate in candidates)
        added = [Candidate(head, self._finder.describe_path(predicate, head), False) for head in added_heads]
        return sorted([*added, *(candidate for candidate in candidates if candidate.token not in heads)])


def pair_with_neighbours(parse: Parse, tokens: Ints, max_distance: int) -> Ints:
    """Return a row (sentence, token, neighbour) for each of `tokens` in `parse`, up to `max_distance` apart."""
    sentences = parse.sentence[tokens]
    starts = np.maximum(parse.bounds[sentences], tokens - max_distance)
    counts = np.minimum(parse.bounds[sentences + 1], tokens + max_distance + 1) - starts
    neighbours = concatenate_ranges(starts, counts)
    return np.column_stack([np.repeat(sentences, counts), np.repeat(tokens, counts), neighbours]).astype(np.int32)
