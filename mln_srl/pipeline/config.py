"""The labeller's configuration, shared by the command line, the Python API, the spaCy component and the server."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

FilePath = str | PathLike[str]


@dataclass(frozen=True)
class LabellerConfig:
    """The options of a labeller. The fields are the parameters of `mln_srl.load`."""

    language: str
    model: Path | None = None
    # Files of corrections. They add to the language's own, unless `shipped_rules` is false.
    rules: tuple[Path, ...] = ()
    shipped_rules: bool = True
    grammar: Path | None = None
    # Files that add or override the frames of lemmas.
    lexicons: tuple[Path, ...] = ()
    # A directory that replaces the shipped rules and grammars.
    rules_dir: Path | None = None
    # A percentage. Only the roles whose confidence reaches this precision are kept.
    precision: float | None = None
    # The name or directory of another spaCy pipeline.
    parser: str | None = None
    # "accurate" or "fast", which selects a shipped model. With `parser`, the default is "fast".
    preset: str | None = None
    # "ancora" or "framenet". The default is that of `model`, or else that of the language.
    scheme: str | None = None


def create_config(
    language: str,
    *,
    model: FilePath | None = None,
    rules: FilePath | Sequence[FilePath] = (),
    shipped_rules: bool = True,
    rules_dir: FilePath | None = None,
    grammar: FilePath | None = None,
    lexicons: FilePath | Sequence[FilePath] = (),
    precision: float | None = None,
    parser: str | None = None,
    preset: str | None = None,
    scheme: str | None = None,
) -> LabellerConfig:
    """Return the configuration with these fields. Paths may be strings, and `rules` and `lexicons` single paths."""
    return LabellerConfig(
        language,
        model=Path(model) if model else None,
        rules=_convert_paths(rules),
        shipped_rules=shipped_rules,
        grammar=Path(grammar) if grammar else None,
        lexicons=_convert_paths(lexicons),
        rules_dir=Path(rules_dir) if rules_dir else None,
        precision=precision,
        parser=parser,
        preset=preset,
        scheme=scheme,
    )


def _convert_paths(paths: FilePath | Sequence[FilePath]) -> tuple[Path, ...]:
    return (Path(paths),) if isinstance(paths, str | PathLike) else tuple(map(Path, paths))
