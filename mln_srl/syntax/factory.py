"""Creates the parser that a model or the user names."""

from pathlib import Path

from mln_srl.errors import UserError
from mln_srl.resources.language import Language
from mln_srl.resources.model import Model
from mln_srl.resources.paths import ENCODER
from mln_srl.syntax.encoder_parser import ENCODER_PREFIX, EncoderParser
from mln_srl.syntax.gold_parser import CORPUS_SYNTAX
from mln_srl.syntax.lemmas import VerbLexicon
from mln_srl.syntax.protocol import Parser
from mln_srl.syntax.spacy_parser import SpacyParser


def find_encoder_directory(model: Model) -> Path | None:
    """Return the directory of the encoder whose parses and scores `model` was trained on, if any."""
    return (model.encoder or ENCODER) if model.metadata.parser.startswith(ENCODER_PREFIX) else None


def create_parser(language: Language, verb_lexicon: VerbLexicon, model: Model, pipeline: str | None = None) -> Parser:
    """Return the parser that `model` names for `language`. spaCy's takes the lemmas of verbs from `verb_lexicon`.

    `pipeline` is the name or directory of a spaCy pipeline to use instead. Raises `UserError` if the model has no
    parser, or if the parser cannot be found.
    """
    if model.metadata.parser == CORPUS_SYNTAX:
        raise UserError("This model was trained on a corpus's own syntax, so it needs given syntax and not raw text.")
    if not pipeline and (encoder := find_encoder_directory(model)):
        return EncoderParser(language, encoder)
    return SpacyParser(language, verb_lexicon, pipeline)
