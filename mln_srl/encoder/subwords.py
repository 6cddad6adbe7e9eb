"""Words to subword IDs."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, chain
from typing import NamedTuple

from sentencepiece import SentencePieceProcessor

# SentencePiece's fixed IDs.
UNKNOWN_ID, START_ID, END_ID = 0, 1, 2
# A longer word keeps its first and last subwords.
MAX_WORD_SUBWORDS = 10
WORD_CACHE_SIZE = 50_000


class Subwords(NamedTuple):
    """The IDs of a sentence with its start and end markers, and the index of each word's first and last subword."""

    ids: list[int]
    first: list[int]
    last: list[int]


class SubwordTokenizer:
    """Encodes each word on its own, so that the result does not depend on the spacing of punctuation."""

    def __init__(self, model: bytes) -> None:
        """`model` is a serialized SentencePiece model."""
        self._processor = SentencePieceProcessor(model_proto=model)
        self.encode_word = lru_cache(WORD_CACHE_SIZE)(self._encode_word)

    def _encode_word(self, word: str) -> list[int]:
        ids: list[int] = self._processor.encode(word) or [UNKNOWN_ID]
        half = MAX_WORD_SUBWORDS // 2
        return ids if len(ids) <= MAX_WORD_SUBWORDS else ids[:half] + ids[-half:]

    def encode_sentence(self, words: Sequence[str]) -> Subwords:
        """Return the subwords of `words`."""
        pieces = list(map(self.encode_word, words))
        last = list(accumulate(map(len, pieces)))
        first = [1, *(index + 1 for index in last[:-1])]
        return Subwords([START_ID, *chain.from_iterable(pieces), END_ID], first, last)
