"""How the readers report input that they cannot use."""

from collections.abc import Callable, Sequence

from mln_srl.errors import UserError

MAX_LISTED_ERRORS = 20

# Receives the message about a record that is skipped. The reader then continues with the next record.
ErrorHandler = Callable[[str], None]


def raise_errors(messages: Sequence[str]) -> None:
    """Raise one `UserError` that lists the first of `messages`, unless there is none."""
    if messages:
        lines = list(messages[:MAX_LISTED_ERRORS])
        if len(messages) > MAX_LISTED_ERRORS:
            lines.append(f"... and {len(messages) - MAX_LISTED_ERRORS} more")
        raise UserError("\n".join(lines))
