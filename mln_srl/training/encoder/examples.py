"""Training examples: sentences on the encoder's tokens, with any subset of the annotation layers."""

import json
import lzma
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mln_srl.runtime.atomic_write import write_atomically


class Filler(NamedTuple):
    """An argument: its role, and its first and last token."""

    role: str
    left: int
    right: int
    # False if only the head is annotated, in which case `left` and `right` are the head.
    has_span: bool = True


class Target(NamedTuple):
    """A predicate: its token, its verb class or frame if known, and its arguments."""

    token: int
    label: str | None
    fillers: list[Filler]


@dataclass
class Example:
    """One sentence, or several joined. A layer that is None is not annotated and adds no loss."""

    treebank: str
    words: list[str]
    tags: list[str] | None = None
    features: list[str] | None = None
    lemmas: list[str] | None = None
    # A root is its own head.
    heads: list[int] | None = None
    relations: list[str] | None = None
    # All the verbal and all the nominal predicates, in AnCora's scheme.
    verbs: list[Target] | None = None
    nouns: list[Target] | None = None
    # Some of the FrameNet targets.
    frames: list[Target] | None = None
    # The tokens, other than the first, that start a sentence.
    sentence_starts: list[int] = field(default_factory=list)


TOKEN_LAYERS = ("tags", "features", "lemmas", "heads", "relations")
TARGET_LAYERS = ("verbs", "nouns", "frames")


def format_example(example: Example) -> str:
    """Return `example` as one line of JSON."""
    layers = {name: layer for name, layer in vars(example).items() if layer is not None}
    return json.dumps(layers, ensure_ascii=False, separators=(",", ":"))


def parse_example(line: str) -> Example:
    """Return the example that `format_example` wrote as `line`."""
    layers = json.loads(line)
    for name in set(TARGET_LAYERS) & set(layers):
        layers[name] = [
            Target(token, label, [Filler(*filler) for filler in fillers]) for token, label, fillers in layers[name]
        ]
    return Example(**layers)


def write_examples(path: Path, examples: Iterable[Example]) -> None:
    """Write `examples` to `path` as xz-compressed JSON Lines."""
    with write_atomically(path) as temporary, lzma.open(temporary, "wt", encoding="utf-8", preset=1) as file:
        file.writelines(f"{format_example(example)}\n" for example in examples)


def read_example_lines(path: Path) -> list[str]:
    """Return the lines of a file of examples. Unparsed, they take a tenth of the memory."""
    return lzma.decompress(path.read_bytes()).decode().split("\n")[:-1]


def read_examples(path: Path) -> list[Example]:
    """Return the examples in `path`."""
    return list(map(parse_example, read_example_lines(path)))
