"""Digests of sentences, by which an encoder recognizes its own training data."""

import hashlib


def compute_sentence_digest(text: str) -> int:
    """Return a 48-bit digest of the letters and digits of `text`, which ignores case, spacing and punctuation."""
    key = "".join(filter(str.isalnum, text.lower()))
    return int.from_bytes(hashlib.blake2b(key.encode(), digest_size=6).digest())
