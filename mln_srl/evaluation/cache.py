"""Caches the parses, facts and first-layer scores of a corpus on disk, under a digest of all that they depend on."""

import json
import os
import zipfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mln_srl.corpus.gold_document import GoldDocument
from mln_srl.encoder.scores import SCORE_ARRAYS, EncoderScores
from mln_srl.errors import UserError
from mln_srl.first_layer.protocol import FirstLayerOutput
from mln_srl.formats.paragraphs import Paragraph
from mln_srl.logic.grounding.facts import OPTIONS, Facts, Table
from mln_srl.pipeline import fingerprint
from mln_srl.pipeline.labeller import Labeller
from mln_srl.pipeline.stages import Analysis
from mln_srl.runtime.atomic_write import write_atomically
from mln_srl.runtime.files import get_cache_directory
from mln_srl.syntax.parse import INTEGER_COLUMNS, STRING_COLUMNS, Parse

MAX_FILES = 16

Arrays = Mapping[str, Any]
Item = TypeVar("Item")


class AnalysisCache:
    """The cache entries for `gold`, analysed by `labeller` with the annotation that `given` names.

    The parses have an entry of their own, which stays valid when only the first layer or `given` changes.
    """

    def __init__(self, labeller: Labeller, gold: GoldDocument, given: frozenset[str]) -> None:
        self._labeller = labeller
        self._gold = gold
        first_layer_digest = fingerprint.digest_first_layer(labeller)
        if "syntax" in given:
            syntax: object = first_layer_digest, [sentence.words for sentence in gold.sentences]
        else:
            syntax = fingerprint.digest_parser(labeller), labeller.encoder_parser and labeller.encoder_parser.name
        parse_key = fingerprint.compute_digest([gold.text, syntax])
        annotation = gold.frames if "predicates" in given else None
        analysis_key = fingerprint.compute_digest([parse_key, first_layer_digest, sorted(given), annotation])
        self._parse_path = get_cache_directory() / "trials" / f"{parse_key}.npz"
        self._analysis_path = self._parse_path.with_stem(analysis_key)

    def load_parses(self) -> list[Parse]:
        """Return the parse of each batch, or an empty list on a cache miss."""
        return _read_entry(self._parse_path, self._unpack_parses)

    def load_analyses(self) -> list[Analysis]:
        """Return the analysis of each batch after the first layer, or an empty list on a cache miss."""
        return _read_entry(self._analysis_path, self._unpack_analyses)

    def save_analyses(self, analyses: Sequence[Analysis]) -> None:
        """Store `analyses`, which are those after the first layer. A failure to write is ignored."""
        parse_arrays = _pack_parses([analysis.parse for analysis in analyses])
        _write_entry(self._parse_path, parse_arrays)
        _write_entry(self._analysis_path, parse_arrays | self._pack_analyses(analyses))

    def _pack_analyses(self, analyses: Sequence[Analysis]) -> dict[str, Any]:
        arrays: dict[str, Any] = {}
        for index, analysis in enumerate(analyses):
            output = analysis.get_first_layer_output()
            arrays[f"{index} targets"] = analysis.targets
            arrays[f"{index} learned"] = output.learned
            arrays[f"{index} scores"] = output.scores
            for name, table in analysis.facts.tables.items():
                arrays[f"{index} {name} rows"] = table.rows
                if table.values is not None:
                    arrays[f"{index} {name} values"] = table.values
        loader = self._labeller.loader
        kinds = {kind for declaration in loader.vocabulary.declarations.values() for kind in declaration.types}
        arrays["symbols"] = _encode_json({kind: loader.symbols.get_names(kind) for kind in kinds})
        arrays["tables"] = _encode_json([list(analysis.facts.tables) for analysis in analyses])
        return arrays

    def _unpack_parses(self, arrays: Arrays) -> list[Parse]:
        parses = []
        for index, batch in enumerate(_decode_json(arrays["parses"])):
            paragraphs = [Paragraph("corpus", start, self._gold.text[start:end]) for start, end in batch["paragraphs"]]
            integer_columns = (arrays[f"{index} {name}"] for name in INTEGER_COLUMNS)
            parse = Parse(paragraphs, arrays[f"{index} bounds"], *batch["strings"], *integer_columns)
            if parser := self._labeller.encoder_parser:
                scores = {name: arrays[f"{index} {name}"] for name in SCORE_ARRAYS}
                parse = replace(parse, scores=EncoderScores(parser.encoder, parse.bounds, scores))
            parses.append(parse)
        return parses

    def _unpack_analyses(self, arrays: Arrays) -> list[Analysis]:
        symbols = self._labeller.loader.symbols
        declarations = self._labeller.loader.vocabulary.declarations
        # With other rules, the same words may have other codes.
        names_by_kind = _decode_json(arrays["symbols"])
        codes = {kind: symbols.encode_names(kind, names) for kind, names in names_by_kind.items() if names}
        table_names = _decode_json(arrays["tables"])
        analyses = []
        for index, parse in enumerate(self._unpack_parses(arrays)):
            facts = Facts(symbols, len(parse.paragraph))
            for name in table_names[index]:
                rows = arrays[f"{index} {name} rows"]
                for column, kind in enumerate(() if name.startswith(OPTIONS) else declarations[name].types, 1):
                    if kind in codes:
                        rows[:, column] = codes[kind][rows[:, column]]
                facts.tables[name] = Table(rows, arrays.get(f"{index} {name} values"))
            output = FirstLayerOutput(arrays[f"{index} learned"], arrays[f"{index} scores"])
            predicates = facts.tables["predicate"].rows[:, 1]
            analyses.append(Analysis(parse, facts, arrays[f"{index} targets"], predicates, output))
        return analyses


def _pack_parses(parses: Sequence[Parse]) -> dict[str, Any]:
    arrays = {
        f"{index} {name}": getattr(parse, name)
        for index, parse in enumerate(parses)
        for name in ("bounds", *INTEGER_COLUMNS)
    }
    for index, parse in enumerate(parses):
        arrays |= {f"{index} {name}": array for name, array in (parse.scores.arrays if parse.scores else {}).items()}
    batches = [
        {
            "paragraphs": [(paragraph.start, paragraph.start + len(paragraph.text)) for paragraph in parse.paragraph],
            "strings": [getattr(parse, name) for name in STRING_COLUMNS],
        }
        for parse in parses
    ]
    return arrays | {"parses": _encode_json(batches)}


def _encode_json(value: object) -> Any:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _decode_json(array: Any) -> Any:
    return json.loads(array.tobytes())


def _read_entry(path: Path, unpack: Callable[[Arrays], list[Item]]) -> list[Item]:
    with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), np.load(path) as arrays:
        # Eviction goes by modification time.
        os.utime(path)
        return unpack(arrays)
    return []


def _write_entry(path: Path, arrays: Arrays) -> None:
    with suppress(OSError, UserError):
        # The entry holds the corpus's words, which may be private.
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            np.savez(file, allow_pickle=False, **arrays)
        for evicted in sorted(path.parent.glob("*.npz"), key=lambda entry: entry.stat().st_mtime)[:-MAX_FILES]:
            evicted.unlink()
