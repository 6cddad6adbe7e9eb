"""Digests of what a result depends on, so that results of different rules, models or code are never confused."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import msgspec

from mln_srl.pipeline.labeller import Labeller
from mln_srl.resources.paths import PACKAGE, RULES, get_display_name


def compute_digest(parts: Iterable[object]) -> str:
    """Return the SHA-256 digest of `parts`. A `Path` contributes its contents, and any other value its `repr`."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(hashlib.sha256(part.read_bytes() if isinstance(part, Path) else ascii(part).encode()).digest())
    return digest.hexdigest()


def digest_model(labeller: Labeller) -> str:
    """Return a digest of the model of `labeller`."""
    encoder = labeller.encoder_parser.describe_version() if labeller.encoder_parser else []
    return compute_digest([*_list_files(labeller.model_directory), *encoder])


def digest_rules(labeller: Labeller) -> str:
    """Return a digest of the corrections, meta-rules, event rules, grammar and requested precision of `labeller`."""
    rule_files = [*labeller.corrections.source_files, *labeller.events.program.files, labeller.column_mapper.path]
    return compute_digest([*rule_files, labeller.grammar_file, labeller.config.precision])


def digest_parser(labeller: Labeller) -> str:
    """Return a digest of all that a parse by `labeller` depends on, without loading the parser."""
    return compute_digest([_digest_language(labeller), labeller.model.verbs, *labeller.parser.describe_version()])


def digest_first_layer(labeller: Labeller) -> str:
    """Return a digest of all that the first layer's output depends on in `labeller`, except the parser."""
    return compute_digest([_digest_language(labeller), digest_model(labeller), *labeller.scheme.source_files])


def digest_results(labeller: Labeller) -> str:
    """Return a digest of all that the results of `labeller` depend on."""
    # `decided_by` holds the names of rule files.
    file_names = [get_display_name(path) for path in labeller.corrections.source_files]
    return compute_digest([digest_first_layer(labeller), digest_parser(labeller), digest_rules(labeller), file_names])


def _digest_language(labeller: Labeller) -> str:
    fields = msgspec.structs.asdict(labeller.language)
    del fields["rules_directory"]
    return compute_digest([_digest_code(), fields, *_list_files(labeller.language.data_directory)])


@cache
def _digest_code() -> str:
    sources = sorted(path for suffix in ("py", "lark") for path in PACKAGE.rglob(f"*.{suffix}"))
    return compute_digest([*sources, RULES / "vocabulary.mln", *map(version, ["spacy", "thinc", "numpy"])])


def _list_files(directory: Path) -> list[Path]:
    return sorted(path for path in directory.iterdir() if path.is_file())
