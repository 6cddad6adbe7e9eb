"""Operations on a dependency tree, given as the index of each word's head. A root is its own head."""

from collections.abc import Iterable, Sequence

from mln_srl.document import Span


def build_children(heads: Sequence[int]) -> list[list[int]]:
    """Return the dependents of each word, given its index in `heads`."""
    children: list[list[int]] = [[] for _ in heads]
    for word, head in enumerate(heads):
        if head != word:
            children[head].append(word)
    return children


def collect_subtree(children: Sequence[Sequence[int]], head: int) -> list[int]:
    """Return `head` and its descendants under `children`, breadth first."""
    words = [head]
    for word in words:
        words += children[word]
    return words


def compute_extent(words: Iterable[int], head: int, predicate: int, spans: Sequence[Span], tags: Sequence[str]) -> Span:
    """Return the span of those `words` that lie on `head`'s side of `predicate`, without punctuation at its edges.

    `spans` and `tags` give the span and the UD tag of each word of the sentence.
    """
    kept = [head, *(word for word in words if tags[word] != "PUNCT" and (word - predicate) * (head - predicate) > 0)]
    return Span(spans[min(kept)].start, spans[max(kept)].end)
