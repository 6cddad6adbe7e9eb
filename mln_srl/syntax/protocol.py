"""The interface between the pipeline and a parser."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from mln_srl.formats.paragraphs import Paragraph
from mln_srl.syntax.parse import Parse


class Parser(Protocol):
    """Turns text into a parse. Constructing one is cheap: its model is loaded by `load` or on first use."""

    # The identifier that a model records as its parser.
    name: str
    # The directory of the parser's files.
    path: Path

    def load(self) -> None:
        """Load the parser's model, unless it is loaded already."""

    def describe_version(self) -> list[object]:
        """Return the values and files whose digest changes whenever the parser's results may change."""

    def was_trained_on(self, text: str) -> bool:
        """Return whether the parser's scores for the sentence `text` come from its own training data."""

    def parse(self, paragraphs: Sequence[Paragraph]) -> Parse:
        """Return the parse of `paragraphs`, of which there is at least one."""

    def parse_with_noise(
        self, paragraphs: Sequence[Paragraph], noise_levels: Sequence[float], seed: int
    ) -> list[Parse]:
        """Return a parse of `paragraphs` for each of `noise_levels`, with errors like those on unseen text."""
