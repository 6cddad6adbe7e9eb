"""The encoder's evidence on frames and elements, and its AnCora roles as facts about FrameNet's candidates."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mln_srl.encoder.config import ANCORA_FRAME
from mln_srl.encoder.scores import EncoderScores, compute_log_softmax
from mln_srl.facts.encoder_evidence import (
    MAX_EVIDENCE,
    build_role_facts,
    compute_predicate_logits,
    propose_heads,
    propose_targets,
)
from mln_srl.logic.grounding.facts import Facts, Table
from mln_srl.resources.language import NONE
from mln_srl.runtime.arrays import Bools, Floats, Ints
from mln_srl.syntax.parse import Parse

# A frame of this probability is an option even if the lexicon lacks it.
MIN_FRAME_PROBABILITY = 0.05
# An element that the encoder never saw in a frame gets this share of the probability of being an argument.
UNKNOWN_ELEMENT_SHARE = 0.5


class FrameScores:
    """The encoder's distribution over frames for each of `targets`. `frame_names` has the name of each frame code."""

    def __init__(self, scores: EncoderScores, targets: Ints, frame_names: Sequence[str]) -> None:
        self._log_probabilities = _compute_frame_log_probabilities(scores, targets)
        # By frame code. An adapted model has frames that the encoder lacks.
        self._columns = np.array([scores.encoder.frame_indexes.get(name, ANCORA_FRAME) for name in frame_names])

    def propose_frames(self) -> tuple[Ints, Ints]:
        """Return the index among the targets and the frame code of each probable frame."""
        indexes, codes = np.nonzero((self._log_probabilities >= np.log(MIN_FRAME_PROBABILITY))[:, self._columns])
        return indexes, codes

    def get_log_probabilities(self, indexes: Ints, codes: Ints, is_preferred: Bools) -> Floats:
        """Return the log-probability of each frame of `codes` for the target with that index in `indexes`.

        The encoder must not veto what a user has taught. So a frame that it lacks is as probable as its best one, and
        a target's frames that are `is_preferred` are raised together until the first of them is.
        """
        best = self._log_probabilities.max(axis=1)[indexes]
        columns = self._columns[codes]
        values = np.where(columns == ANCORA_FRAME, best, self._log_probabilities[indexes, columns])
        best_preferred = np.full(len(self._log_probabilities), -np.inf)
        np.maximum.at(best_preferred, indexes[is_preferred], values[is_preferred])
        raised: Floats = np.where(is_preferred, values + best - best_preferred[indexes], values)
        return raised


def _compute_frame_log_probabilities(scores: EncoderScores, tokens: Ints) -> Floats:
    logits = scores.score_frames(tokens).astype(np.float32)
    logits[:, ANCORA_FRAME] = -np.inf
    return compute_log_softmax(logits)


def _select_ancora_predicates(parse: Parse, scores: EncoderScores, predicates: Ints) -> list[int]:
    selected: list[int] = predicates[propose_targets(compute_predicate_logits(parse, scores)[predicates])].tolist()
    return selected


def propose_element_heads(parse: Parse, scores: EncoderScores, predicates: Ints) -> list[list[int]]:
    """Return the tokens that may head an AnCora role of each of `predicates`, whose frames are not yet known."""
    tokens = _select_ancora_predicates(parse, scores, predicates)
    heads = dict(zip(tokens, propose_heads(scores, tokens, [None] * len(tokens)), strict=True))
    return [[head for head in heads.get(token, ()) if head != token] for token in predicates.tolist()]


def build_ancora_role_table(parse: Parse, scores: EncoderScores, facts: Facts) -> Table:
    """Return the facts of `ancora_role` for the candidates in `facts` whose predicate may be one in AnCora too."""
    labels = scores.encoder.labels
    candidates = facts.tables["candidate"].rows
    predicates = np.array(_select_ancora_predicates(parse, scores, facts.tables["predicate"].rows[:, 1]), int)
    bounds = np.searchsorted(candidates[:, 1], [predicates, predicates + 1]).tolist()
    columns = np.full(len(candidates), -1)
    all_evidence = scores.score_arguments(predicates.tolist(), [None] * len(predicates))
    for evidence, first, after in zip(all_evidence, *bounds, strict=True):
        indexes = candidates[first:after, 2] - evidence.start
        is_scored = (indexes >= 0) & (indexes < len(evidence.roles))
        columns[first:after][is_scored] = evidence.roles[indexes[is_scored]].argmax(axis=1)
    names = [labels.roles[role] or NONE for role in labels.frame_roles[ANCORA_FRAME]]
    codes = facts.symbols.encode_names("ancora", names)
    return Table.from_columns([*candidates[columns >= 0].T, codes[columns[columns >= 0]]])


def build_element_facts(
    scores: EncoderScores, facts: Facts, elements: Mapping[str, Collection[str]]
) -> dict[str, Table]:
    """Return `encoder_role` for the candidates in `facts`, given their frames, which have the roles of `elements`."""
    frame_names = facts.symbols.get_names("frame")
    frame_rows = facts.tables["frame"].rows
    # Code 0 is None, which has no elements to score.
    frame_rows = frame_rows[frame_rows[:, 2] > 0]
    candidates = facts.tables["candidate"].rows
    tables = {
        "predicate": Table(frame_rows[:, :2]),
        "candidate": Table(candidates[np.isin(candidates[:, 1], frame_rows[:, 1])]),
    }
    frames = [frame_names[code] for code in frame_rows[:, 2].tolist()]
    table = build_role_facts(scores, replace(facts, tables=tables), frames)["encoder_role"]
    encoder = scores.encoder
    for frame in dict.fromkeys(frames):
        known_roles = encoder.labels.frame_roles[encoder.frame_indexes.get(frame, ANCORA_FRAME)]
        if unknown := sorted(
            set(elements.get(frame, ())).difference(encoder.labels.roles[role] for role in known_roles)
        ):
            predicates = frame_rows[frame_rows[:, 2] == facts.symbols.encode_name("frame", frame), 1]
            rows = candidates[np.isin(candidates[:, 1], predicates)]
            table = _add_unknown_elements(table, rows, facts.symbols.encode_names("role", unknown))
    return {"encoder_role": table}


def _add_unknown_elements(table: Table, candidates: Ints, roles: Ints) -> Table:
    """Return `table` with evidence for each of `roles` on `candidates`, by their probability of having any role."""
    assert table.values is not None
    is_none = (table.rows[:, 3] == 0) & np.isin(table.rows[:, 1], candidates[:, 1])
    evidence = dict(zip(map(tuple, table.rows[is_none, :3].tolist()), table.values[is_none].tolist(), strict=True))
    none_probabilities = np.exp(np.array([evidence.get(tuple(row), 0) for row in candidates.tolist()]) - MAX_EVIDENCE)
    probabilities = np.maximum(UNKNOWN_ELEMENT_SHARE * (1 - none_probabilities), np.exp(-MAX_EVIDENCE / 2))
    rows = np.column_stack([np.repeat(candidates, len(roles), axis=0), np.tile(roles, len(candidates))])
    values = np.repeat(MAX_EVIDENCE + np.log(probabilities), len(roles))
    return Table.from_columns(list(np.vstack([table.rows, rows]).T), np.append(table.values, values))
