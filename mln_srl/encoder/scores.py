"""The encoder's semantic scores for a batch of sentences."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mln_srl.encoder.config import ANCORA_FRAME, MAX_ARGUMENT_DISTANCE
from mln_srl.encoder.session import Encoder, Matrix
from mln_srl.runtime.arrays import Floats, Ints

# The arrays from which `EncoderScores` can be rebuilt, each with a row for each token.
SCORE_ARRAYS = ("vectors", "predicate_logits", "verb_class_logits")


class ArgumentEvidence(NamedTuple):
    """The scores of the tokens from `start` on, as arguments of one predicate."""

    start: int
    # Log-probabilities by token and role, with the roles of `Labels.frame_roles` for the frame.
    roles: Matrix
    # By head token, side (0 for the first token of the span, 1 for the last) and token.
    edges: NDArray[np.float16]


def compute_log_softmax(logits: Floats) -> Floats:
    """Return the log-probabilities of `logits` along their last axis."""
    shifted = logits - logits.max(axis=-1, keepdims=True)
    normalized: Floats = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return normalized


class EncoderScores:
    """Predicate and verb class scores, and the word vectors from which the others are computed on demand.

    Tokens are numbered through the batch, and sentence s has those from `bounds[s]` to before `bounds[s + 1]`.
    """

    def __init__(self, encoder: Encoder, bounds: Ints, arrays: Mapping[str, Floats]) -> None:
        """`arrays` holds each of `SCORE_ARRAYS`."""
        self.encoder = encoder
        self.bounds = bounds
        self.arrays = arrays
        # The columns are `config.VERBAL` and `config.NOMINAL`.
        self.predicate_logits = arrays["predicate_logits"]
        self.verb_class_logits = arrays["verb_class_logits"]
        self._arguments: dict[tuple[int, int], ArgumentEvidence] = {}

    def select_tokens(self, start: int, end: int) -> "EncoderScores":
        """Return the scores of the sentence with the tokens from `start` to before `end`, renumbered from 0."""
        arrays = {name: array[start:end] for name, array in self.arrays.items()}
        return EncoderScores(self.encoder, np.array([0, end - start]), arrays)

    def score_frames(self, tokens: Ints) -> Floats:
        """Return the logits of `encoder.labels.frames` for each of `tokens`, which are in ascending order."""
        vectors = self.arrays["vectors"][tokens].astype(np.float32)
        groups = (group for group in np.split(vectors, np.searchsorted(tokens, self.bounds[1:-1])) if len(group))
        return np.concatenate([np.empty((0, len(self.encoder.labels.frames))), *map(self.encoder.score_frames, groups)])

    def score_arguments(self, predicates: Sequence[int], frames: Sequence[str | None]) -> list[ArgumentEvidence]:
        """Return the evidence for each of `predicates` in its FrameNet frame, or else for AnCora's roles."""
        indexes = self.encoder.frame_indexes
        keys = [
            (token, indexes.get(frame or "", ANCORA_FRAME)) for token, frame in zip(predicates, frames, strict=True)
        ]
        if missing := sorted(set(keys).difference(self._arguments)):
            sentences = np.searchsorted(self.bounds, [token for token, _ in missing], "right") - 1
            windows = map(self._find_window, missing, sentences.tolist())
            for (start, end), group in groupby(zip(windows, missing, strict=True), lambda pair: pair[0]):
                self._score_window(start, end, [key for _, key in group])
        return [self._arguments[key] for key in keys]

    def _find_window(self, key: tuple[int, int], sentence: int) -> tuple[int, int]:
        start, end = self.bounds[sentence : sentence + 2].tolist()
        return max(start, key[0] - MAX_ARGUMENT_DISTANCE), min(end, key[0] + MAX_ARGUMENT_DISTANCE + 1)

    def _score_window(self, start: int, end: int, keys: Sequence[tuple[int, int]]) -> None:
        tokens, frames = np.array(keys).T
        scores = self.encoder.score_arguments(
            self.arrays["vectors"][start:end].astype(np.float32), tokens - start, frames
        )
        edges = scores.edge_queries.transpose(0, 2, 1, 3) @ scores.edge_keys.transpose(0, 2, 3, 1)
        rows = zip(keys, compute_log_softmax(scores.roles), edges.transpose(0, 2, 1, 3).astype(np.float16), strict=True)
        for key, roles, own_edges in rows:
            self._arguments[key] = ArgumentEvidence(start, roles, own_edges)
