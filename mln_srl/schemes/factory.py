"""Creates the role scheme that a language's inventory names."""

from collections.abc import Sequence
from pathlib import Path

from mln_srl.resources.model import FORMAT_VERSION
from mln_srl.rules.loader import RuleLoader
from mln_srl.schemes.ancora import AncoraScheme
from mln_srl.schemes.framenet.scheme import FrameNetScheme
from mln_srl.schemes.protocol import RoleScheme
from mln_srl.syntax.lemmas import VerbLexicon


def create_scheme(
    loader: RuleLoader,
    verb_lexicon: VerbLexicon,
    lexicon_files: Sequence[Path] = (),
    model_format: int = FORMAT_VERSION,
) -> RoleScheme:
    """Return the scheme of `loader.language`, with the symbols of `loader` and the participles of `verb_lexicon`.

    `lexicon_files` add or override the frames of lemmas, in a scheme that has a frame lexicon.
    `model_format` selects the tables that a model of that format was trained on.
    """
    if loader.language.scheme == "framenet":
        return FrameNetScheme(loader, verb_lexicon, lexicon_files, is_format_1=model_format == 1)
    return AncoraScheme()


def bind_scheme(loader: RuleLoader, scheme: RoleScheme) -> RuleLoader:
    """Return a copy of `loader` whose rules see the shared tables of `scheme`, and are linted against its frames."""
    return loader.extend(scheme.build_shared_tables(), scheme.get_frame_roles())
