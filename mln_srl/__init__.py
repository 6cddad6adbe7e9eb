"""A semantic role labeller for Spanish, Catalan and Italian. Start with `mln_srl.load("es")`."""

from typing import TYPE_CHECKING, Any

from mln_srl.document import Argument, Extra, Frame, Sentence, Span
from mln_srl.errors import UserError

if TYPE_CHECKING:
    from mln_srl.api import Labelled, RoleLabeller, load

__all__ = ["Argument", "Extra", "Frame", "Labelled", "RoleLabeller", "Sentence", "Span", "UserError", "load"]


def __getattr__(name: str) -> Any:
    """The labeller is imported on first use, so that `mlnsrl --help` and the engine need not wait for it."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from mln_srl import api

    return getattr(api, name)
