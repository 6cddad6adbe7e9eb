"""Where `rules/`, `grammars/` and `data/` are: inside an installed package, or beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).parents[1]
ROOT = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent
RULES = ROOT / "rules"
GRAMMARS = ROOT / "grammars"
DATA = ROOT / "data"
ENCODER = DATA / "encoder"


def is_shipped(path: Path) -> bool:
    """Return whether `path` is a file of the package's rules, grammars or data."""
    return bool({RULES, GRAMMARS, DATA} & set(path.parents))


def get_display_name(path: Path) -> str:
    """Return the repository-relative name of a shipped `path`, and any other `path` unchanged."""
    return path.relative_to(ROOT).as_posix() if is_shipped(path) else str(path)
