"""The encoder's scores as real-valued facts, and the heads that it proposes as candidates."""

from collections.abc import Sequence

import numpy as np

from mln_srl.encoder.config import ANCORA_FRAME, NOMINAL, VERBAL
from mln_srl.encoder.scores import EncoderScores, compute_log_softmax
from mln_srl.logic.grounding.facts import Facts, Table
from mln_srl.resources.language import NONE
from mln_srl.runtime.arrays import Bools, Floats, Ints
from mln_srl.syntax.parse import Parse

# A fact's value is this plus a log-probability, and there is a fact only where that is positive.
MAX_EVIDENCE = 12.0
# A token becomes a target or a candidate at this probability.
MIN_PROPOSAL_PROBABILITY = 0.03
NOUN_TAGS = ("NOUN", "PROPN")


def compute_predicate_logits(parse: Parse, scores: EncoderScores) -> Floats:
    """Return each token's log-odds of being a predicate: a nominal one if it is a noun, or else a verbal one."""
    is_noun = np.array([tag in NOUN_TAGS for tag in parse.pos], bool)
    logits = np.where(is_noun, scores.predicate_logits[:, NOMINAL], scores.predicate_logits[:, VERBAL])
    clipped: Floats = np.clip(logits.astype(float), -MAX_EVIDENCE, MAX_EVIDENCE)
    return clipped


def propose_targets(logits: Floats) -> Bools:
    """Return whether each of the `logits` of `compute_predicate_logits` makes its token a possible predicate."""
    is_proposed: Bools = logits > np.log(MIN_PROPOSAL_PROBABILITY)
    return is_proposed


def propose_heads(scores: EncoderScores, predicates: Sequence[int], frames: Sequence[str | None]) -> list[list[int]]:
    """Return the tokens that may head an argument of each of `predicates`, in its frame among `frames`."""
    threshold = np.log1p(-MIN_PROPOSAL_PROBABILITY)
    return [
        (np.flatnonzero(evidence.roles[:, 0] < threshold) + evidence.start).tolist()
        for evidence in scores.score_arguments(predicates, frames)
    ]


def build_evidence_table(keys: Ints, codes: Ints, log_probabilities: Floats) -> Table:
    """Return a fact for each row of `keys` and each of its `codes` that is not -1 and is probable enough."""
    rows, columns = np.nonzero((log_probabilities > -MAX_EVIDENCE) & (codes >= 0))
    values = MAX_EVIDENCE + log_probabilities[rows, columns].astype(float)
    return Table.from_columns([*keys[rows].T, np.broadcast_to(codes, log_probabilities.shape)[rows, columns]], values)


def _find_codes(facts: Facts, kind: str, names: Sequence[str]) -> Ints:
    """The encoder's empty label is None. A label that the model lacks is -1."""
    codes = {name: code for code, name in enumerate(facts.symbols.get_names(kind))}
    return np.array([codes.get(name or NONE, -1) for name in names])


def build_verb_class_facts(parse: Parse, scores: EncoderScores, facts: Facts) -> dict[str, Table]:
    """Return `encoder_frame` with the verb classes of the predicates in `facts`. A noun's frame is None."""
    predicates = facts.tables["predicate"].rows
    is_noun = np.array([parse.pos[token] in NOUN_TAGS for token in predicates[:, 1].tolist()], bool)[:, None]
    classes = compute_log_softmax(scores.verb_class_logits[predicates[:, 1]])
    log_probabilities = np.hstack([np.where(is_noun, 0, -np.inf), np.where(is_noun, -np.inf, classes)])
    codes = _find_codes(facts, "frame", ["", *scores.encoder.labels.verb_classes])
    return {"encoder_frame": build_evidence_table(predicates, codes, log_probabilities)}


def build_role_facts(scores: EncoderScores, facts: Facts, frames: Sequence[str | None]) -> dict[str, Table]:
    """Return `encoder_role` for the candidates in `facts`, given the frame of each of its predicates in `frames`."""
    labels = scores.encoder.labels
    predicates = facts.tables["predicate"].rows[:, 1]
    candidates = facts.tables["candidate"].rows
    bounds = np.searchsorted(candidates[:, 1], [predicates, predicates + 1]).tolist()
    role_codes = np.append(_find_codes(facts, "role", labels.roles), -1)
    log_probabilities = np.full((len(candidates), labels.role_width), -np.inf)
    # A candidate beyond the encoder's reach is no argument.
    log_probabilities[:, 0] = 0
    for evidence, first, after in zip(scores.score_arguments(predicates.tolist(), frames), *bounds, strict=True):
        indexes = candidates[first:after, 2] - evidence.start
        is_scored = (indexes >= 0) & (indexes < len(evidence.roles))
        log_probabilities[first:after][is_scored] = evidence.roles[indexes[is_scored]]
    frame_indexes = np.array([scores.encoder.frame_indexes.get(frame or "", ANCORA_FRAME) for frame in frames], int)
    codes = role_codes[scores.encoder.frame_role_matrix[frame_indexes[np.searchsorted(predicates, candidates[:, 1])]]]
    return {"encoder_role": build_evidence_table(candidates, codes, log_probabilities)}
