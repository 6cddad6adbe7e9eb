"""Converts the options that several commands share."""

from argparse import Namespace
from collections.abc import Iterator

from mln_srl.errors import UserError
from mln_srl.formats.paragraphs import Paragraph, split_paragraphs
from mln_srl.pipeline.config import LabellerConfig, create_config
from mln_srl.pipeline.labeller import Labeller

# Giving one of these implies the ones before it.
ANNOTATION_LEVELS = ["predicates", "frames", "spans"]


def build_config(options: Namespace) -> LabellerConfig:
    """Return the labeller's configuration in the parsed `options`."""
    return create_config(
        options.lang,
        model=options.model,
        rules=options.rules,
        shipped_rules=not options.no_rules,
        rules_dir=options.rules_dir,
        grammar=options.grammar,
        lexicons=options.lexicon,
        precision=options.precision,
        parser=options.parser,
        preset=options.preset,
        scheme=options.scheme,
    )


def create_labeller(options: Namespace) -> Labeller:
    """Return the labeller that the parsed `options` specify."""
    return Labeller(build_config(options))


def expand_given(options: Namespace) -> frozenset[str]:
    """Return the values of `--given` in `options`, with those that they imply."""
    count = max((index + 1 for index, name in enumerate(ANNOTATION_LEVELS) if name in options.given), default=0)
    return frozenset([*options.given, *ANNOTATION_LEVELS[:count]])


def split_text_option(text: str, lines: bool = False) -> Iterator[Paragraph]:
    """Yield the paragraphs of `text`, or its `lines`. Raises `UserError` if the argument was not valid UTF-8."""
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise UserError("The text after --text is not UTF-8. Put it in a file, and name its --encoding.")
    return split_paragraphs([text], "<text>", lines)
