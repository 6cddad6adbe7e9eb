"""Grouping a stream into batches."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

# About 10,000 tokens: enough to amortize the cost of a call, few enough for the fact tables to stay in cache.
BATCH_CHARACTERS = 50_000

Item = TypeVar("Item")


def iter_batches(
    items: Iterable[Item], min_size: int, get_size: Callable[[Any], int] = lambda item: len(item.text)
) -> Iterator[list[Item]]:
    """Yield consecutive lists of `items`, each but the last with a total `get_size` of at least `min_size`."""
    batch: list[Item] = []
    batch_size = 0
    for item in items:
        batch.append(item)
        batch_size += get_size(item)
        if batch_size >= min_size:
            yield batch
            batch = []
            batch_size = 0
    if batch:
        yield batch
