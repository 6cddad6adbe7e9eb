"""The interface that each output format implements. `registry` lists the formats."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from mln_srl.document import Sentence

if TYPE_CHECKING:
    from mln_srl.resources.language import Language


@dataclass(frozen=True)
class OutputOptions:
    """The output format, by its name in the registry, and the terminal's properties."""

    format: str = "table"
    colour: bool = False
    # The number of columns to wrap a table at, or None not to wrap it.
    width: int | None = None
    # Whether a table shows the noun frames that have no argument.
    all_frames: bool = False


class WriterContext(NamedTuple):
    """What a format's `create_writer` receives."""

    language: "Language"
    options: OutputOptions = OutputOptions()
    # The fields of the input records that get a column in a tabular format.
    field_names: tuple[str, ...] = ()


class Writer(NamedTuple):
    """An output is `header`, each sentence rendered, and `footer`. `render` runs in workers, so it keeps no state."""

    render: Callable[[Sentence], str]
    header: str = ""
    footer: str = ""
    # Whether `render` reads `Sentence.words`.
    needs_words: bool = False
