"""Runs an encoder directory on ONNX Runtime.

Every call holds one sentence, because int8 inference scales activations over a whole call: a sentence's result must
not depend on its batch.
"""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mln_srl.encoder.config import SUBWORDS_FILE, TRAINING_DIGESTS_FILE, EncoderConfig
from mln_srl.encoder.subwords import END_ID, START_ID, SubwordTokenizer
from mln_srl.errors import UserError

Matrix = NDArray[np.float32]
Indexes = NDArray[np.int64]


class WordScores(NamedTuple):
    """The outputs of the word head for one sentence. The first axis is the word."""

    vectors: Matrix
    syntax_vectors: Matrix
    tags: Matrix
    features: Matrix
    lemmas: Matrix
    boundaries: Matrix
    predicates: Matrix
    verb_classes: Matrix
    # The second axis is the head. A root is its own head.
    arcs: Matrix


class ArgumentScores(NamedTuple):
    """The outputs of the argument head. The first axis is the predicate, and the second the word."""

    # Logits, in the order of the frame's `Labels.frame_roles`.
    roles: Matrix
    # Their dot product is the logit that a word is the first (side 0) or last (side 1) of an argument.
    edge_queries: Matrix
    edge_keys: Matrix


class Encoder:
    """An exported encoder. Each graph is loaded on first use, and runs on one thread."""

    def __init__(self, directory: Path) -> None:
        """Raises `UserError` if `directory` has no valid `encoder.json`."""
        self.directory = directory
        self.config = EncoderConfig.load(directory)
        self.labels = self.config.labels
        self.frame_indexes = {name: index for index, name in enumerate(self.labels.frames)}
        self.lemma_rule_indexes = {rule: index for index, rule in enumerate(self.labels.lemma_rules)}
        self.format_features = cache(self.labels.format_features)
        self._get_session = cache(self._create_session)

    def __reduce__(self) -> tuple[Callable[[Path], "Encoder"], tuple[Path]]:
        return load_encoder, (self.directory,)

    def _create_session(self, graph: str) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # A memory pattern is kept for each input shape, and sentences have many.
        options.enable_mem_pattern = False
        path = self.directory / f"{graph}.onnx"
        try:
            return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        # ONNX Runtime's errors have no common base below Exception.
        except Exception as error:
            raise UserError(f"{path} cannot be loaded: {error}") from None

    @cached_property
    def tokenizer(self) -> SubwordTokenizer:
        """The subword tokenizer."""
        try:
            return SubwordTokenizer((self.directory / SUBWORDS_FILE).read_bytes())
        except (OSError, RuntimeError) as error:
            raise UserError(f"{self.directory / SUBWORDS_FILE} cannot be loaded: {error}") from None

    @cached_property
    def frame_role_matrix(self) -> Indexes:
        """`labels.frame_roles`, padded with -1."""
        return np.array(self.labels.pad_frame_roles())

    @cached_property
    def training_digests(self) -> set[int]:
        """The digests of the annotated sentences that the encoder was trained on."""
        return set(np.load(self.directory / TRAINING_DIGESTS_FILE).tolist())

    def _run_graph(self, graph: str, **inputs: Matrix | Indexes) -> list[Matrix]:
        outputs: list[Matrix] = self._get_session(graph).run(None, inputs)
        return outputs

    def score_words(self, words: Sequence[str], treebank: int) -> WordScores:
        """Return the scores of the sentence `words`, with the syntax of `labels.treebanks[treebank]`."""
        ids, first, last = self.tokenizer.encode_sentence(words)
        hidden = self._encode_subwords(ids)[None]
        outputs = self._run_graph(
            "words", first_subwords=hidden[:, first], last_subwords=hidden[:, last], treebanks=np.array([treebank])
        )
        return WordScores(*(output[0] for output in outputs))

    def _encode_subwords(self, ids: list[int]) -> Matrix:
        """A long sentence is read in overlapping windows, and each subword takes the one where it is most central."""
        window = self.config.shape.window
        if len(ids) <= window:
            hidden: Matrix = self._run_graph("transformer", ids=np.array([ids]))[0][0]
            return hidden
        hidden = np.zeros((len(ids), self.config.shape.width), np.float32)
        size = window // 2
        margin = size // 8
        for start in range(1, len(ids) - 1, size - 2 * margin):
            first = max(start - margin, 1)
            content = ids[first : min(first + size, len(ids) - 1)]
            hidden[start : first + len(content)] = self._encode_subwords([START_ID, *content, END_ID])[
                start - first + 1 : -1
            ]
        return hidden

    def score_relations(self, syntax_vectors: Matrix, heads: Indexes) -> Matrix:
        """Return the logits of each word's relation to its head in `heads`."""
        logits: Matrix = self._run_graph("relations", syntax_vectors=syntax_vectors[None], heads=heads[None])[0][0]
        return logits

    def score_frames(self, vectors: Matrix) -> Matrix:
        """Return the logits of `labels.frames` for each of the word `vectors`."""
        logits: Matrix = self._run_graph("frames", vectors=vectors[None])[0][0]
        return logits

    def score_arguments(self, vectors: Matrix, tokens: Indexes, frames: Indexes) -> ArgumentScores:
        """Score the words with `vectors` as arguments of each predicate `tokens[i]` in `labels.frames[frames[i]]`."""
        rows = np.zeros_like(tokens)
        return ArgumentScores(
            *self._run_graph("arguments", vectors=vectors[None], rows=rows, tokens=tokens, frames=frames)
        )


@cache
def load_encoder(directory: Path) -> Encoder:
    """Return the encoder in `directory`. The languages of one process share it."""
    return Encoder(directory)
