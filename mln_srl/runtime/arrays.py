"""Array types and operations that several packages share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
# Addresses are unsigned, which spares compiled code its test for a negative index.
Addresses = NDArray[np.uint32]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]


def concatenate_ranges(starts: Ints, lengths: Ints) -> Ints:
    """Return `range(start, start + length)` for each pair of `starts` and `lengths`, concatenated."""
    values: Ints = (starts - lengths.cumsum() + lengths).repeat(lengths) + np.arange(lengths.sum())
    return values
