"""What the record formats share: one field of a record is the text to label, and the others pass through."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from mln_srl.errors import suggest_name

MAX_RECORD_LENGTH = 10_000_000
MAX_LISTED_FIELDS = 30


class Record(NamedTuple):
    """One record of JSON or CSV input."""

    # "file:line", or "file:line:column" in a JSON array.
    source: str
    text: str
    fields: dict[str, Any]


def describe_missing_field(field: str, names: Iterable[str]) -> str:
    """Return the message for a record that has the fields `names` but not `field`."""
    names = list(names)[:MAX_LISTED_FIELDS]
    return f"there is no field {field!r}{suggest_name(field, names) or '.'} Give --field one of: {', '.join(names)}."
