"""A trained model: a directory of plain data. `docs/training.md` describes each file."""

import csv
import gzip
import json
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
from msgspec import Struct

from mln_srl.errors import UserError
from mln_srl.logic.learning.weights import Weights
from mln_srl.resources.language import Language, load_language
from mln_srl.runtime.atomic_write import create_temporary_directory
from mln_srl.runtime.files import ENCODING, read_text, report_read_errors

# Format 2 adds the encoder as a parser. A model of format 1 is also a valid model of format 2.
FORMAT_VERSION = 2
# The directory of each preset's model in a language's data directory, with the default first.
PRESET_DIRECTORIES = {"accurate": "encoder-model", "fast": "model"}
# The subdirectory of a model that has an encoder of its own.
ENCODER_DIRECTORY = "encoder"
# The template file of each predicate that has learned weights.
TEMPLATE_FILES = {"predicate": "predicates.mln", "frame": "frames.mln", "learned": "templates.mln"}
# Fixed weights on frames, which are appended to the frame templates after training.
PREFERENCES_FILE = "preferences.mln"
COMMON_FILES = {"model.json", "weights.json", "weights.npz", "subcategorisation.tsv", "verbs.tsv"}
# The columns of subcategorisation.tsv before the count, each with its type in the vocabulary.
SUBCATEGORIZATION_COLUMNS = {
    "lemma": "word",
    "frame": "frame",
    "pos": "tag",
    "function": "function",
    "prep": "word",
    "role": "role",
}
CORRUPTION_ERRORS = OSError, ValueError, KeyError, TypeError, AttributeError, EOFError, zipfile.BadZipFile, zlib.error


class Calibration(Struct, frozen=True, forbid_unknown_fields=True):
    """The parameters that calibrate a first layer's probabilities."""

    # Log-probabilities are multiplied by `sharpness`, and `abstention` is added to that of the role None.
    sharpness: float = 1.0
    abstention: float = 0.0
    # For each confidence threshold, in rising order, the precision on held-out roles as a percentage.
    precision: dict[str, float] = {}
    # Where roles belong to frames: the slope and intercept from the log-odds of a frame to those of its being right.
    frames: tuple[float, float] | None = None
    # The same table for the roles of nouns. If it is not None, `precision` covers only the other predicates.
    noun_precision: dict[str, float] | None = None


class ModelMetadata(Struct, frozen=True, forbid_unknown_fields=True):
    """How a model was trained, and the roles and frames that it knows."""

    language: str
    learner: str
    settings: dict[str, str]
    parser: str
    roles: list[str]
    frames: list[str]
    trained_on: dict[str, int]
    credits: list[str]
    # None is the language's default scheme.
    scheme: str | None = None


class _ModelFile(ModelMetadata, frozen=True, kw_only=True):
    """The keys of `model.json`."""

    format: int
    calibration: Calibration
    files: list[str]


class _FormatHeader(Struct):
    format: int


@dataclass(frozen=True)
class Model:
    """The contents of a model directory."""

    metadata: ModelMetadata
    # For each .mln file of the model, the files that are concatenated to form it.
    templates: dict[str, list[Path]]
    # By learned predicate.
    weights: dict[str, Weights]
    # The learner's other files, by name.
    files: dict[str, bytes]
    calibration: Calibration
    # By row of `SUBCATEGORIZATION_COLUMNS`.
    subcategorization_counts: Mapping[tuple[str, ...], int]
    # The lemma of each verb form in the training corpus.
    verbs: dict[str, str]
    # The directory of the model's own encoder. Without one, a model that names an encoder uses the shipped one.
    encoder: Path | None = None
    # The format that it was read from. It is always saved in the current one.
    format_version: int = FORMAT_VERSION


def find_preset_directories(language: Language) -> dict[str, Path]:
    """Return the directory of the model of each preset that `language` has in its scheme, with the default first."""
    root = language.data_directory / language.scheme_subdirectory
    return {name: root / directory for name, directory in PRESET_DIRECTORIES.items() if (root / directory).is_dir()}


def get_default_model_directory(language: Language, preset: str | None = None) -> Path:
    """Return the directory of the model of `language` for `preset`, by default the first preset that it has.

    Raises `UserError` if `preset` is unknown, or if the language has no model for it in its scheme.
    """
    directories = find_preset_directories(language)
    if preset is None:
        fallback = language.data_directory / language.scheme_subdirectory / PRESET_DIRECTORIES["fast"]
        return next(iter(directories.values()), fallback)
    if preset not in PRESET_DIRECTORIES:
        raise UserError(f"preset must be one of {', '.join(PRESET_DIRECTORIES)}, got {preset!r}.")
    if preset not in directories:
        advice = f" Use the preset {', '.join(directories)}, or train one." if directories else ""
        raise UserError(
            f"{language.name} has no model for the preset {preset} in the scheme {language.scheme}.{advice}"
        )
    return directories[preset]


def select_model_scheme(language: Language, model: Model, requested_scheme: str | None) -> Language:
    """Return `language` with the scheme of `model`. Raises `UserError` if `requested_scheme` is another one."""
    scheme = model.metadata.scheme or language.schemes[0]
    if requested_scheme not in (None, scheme):
        raise UserError(f"The model has the scheme {scheme}, not {requested_scheme}. A model needs no scheme option.")
    return language if scheme == language.scheme else load_language(language.code, language.rules_directory, scheme)


def load_model(directory: Path) -> Model:
    """Return the model in `directory`. Raises `UserError` if it is missing, corrupt or of a newer format."""
    model_file = _read_model_file(directory)
    try:
        paths = [directory / Path(name).name for name in model_file.files]
        templates = {path.name: [path] for path in paths if path.suffix == ".mln"}
        files = {path.name: path.read_bytes() for path in paths if path.suffix != ".mln"}
        for name, content in files.items():
            if name.endswith(".gz"):
                # Only to verify the checksum.
                gzip.decompress(content)
        manifest = json.loads((directory / "weights.json").read_bytes())
        with np.load(directory / "weights.npz", allow_pickle=False) as arrays:
            weights = {
                name: Weights(**manifest[name], constants=arrays[f"{name}.constants"], values=arrays[f"{name}.values"])
                for name, file_name in TEMPLATE_FILES.items()
                if file_name in templates
            }
        rows = _read_rows(directory / "subcategorisation.tsv", len(SUBCATEGORIZATION_COLUMNS) + 1)
        counts = {tuple(row): int(count) for *row, count in rows}
        verbs = {row[0]: row[1] for row in _read_rows(directory / "verbs.tsv", 2)}
    except CORRUPTION_ERRORS as error:
        raise UserError(f"The model in {directory} is corrupt ({error}). Restore it, or train it again.") from None
    metadata = ModelMetadata(*(getattr(model_file, name) for name in ModelMetadata.__struct_fields__))
    encoder = directory / ENCODER_DIRECTORY if (directory / ENCODER_DIRECTORY).is_dir() else None
    return Model(metadata, templates, weights, files, model_file.calibration, counts, verbs, encoder, model_file.format)


def _read_model_file(directory: Path) -> _ModelFile:
    path = directory / "model.json"
    if not path.is_file():
        raise UserError(f"{directory} is not a model: it has no model.json. `mlnsrl train` writes a model directory.")
    text = read_text(path)
    try:
        version = msgspec.json.decode(text, type=_FormatHeader).format
        if not 1 <= version <= FORMAT_VERSION:
            raise UserError(
                f"{directory} has model format {version}, and this mlnsrl reads 1 to {FORMAT_VERSION}. Upgrade mlnsrl."
            )
        return msgspec.json.decode(text, type=_ModelFile)
    except msgspec.DecodeError as error:
        raise UserError(f"{path} is corrupt: {error}. Restore it, or train the model again.") from None


def check_destination(directory: Path) -> None:
    """Raise `UserError` if saving a model in `directory` would fail, or would delete anything but an older model."""
    try:
        names = {path.name for path in directory.iterdir()} if directory.exists() else set()
        directory.resolve().parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=directory.resolve().parent).close()
    except OSError as error:
        raise UserError(f"A model cannot be written to {directory}: {error.strerror}.") from None
    with suppress(*CORRUPTION_ERRORS):
        names -= {*COMMON_FILES, *json.loads((directory / "model.json").read_bytes())["files"]}
        if (directory / ENCODER_DIRECTORY / "encoder.json").is_file():
            names.discard(ENCODER_DIRECTORY)
    if names:
        raise UserError(f"{directory} holds files that are not a model's. Choose a new or empty directory.")


def save_model(model: Model, directory: Path) -> None:
    """Write `model` to `directory`, replacing an older model only when complete. Raises as `check_destination`."""
    check_destination(directory)
    directory = directory.resolve()
    with create_temporary_directory(directory.parent) as temporary_directory:
        new_directory = Path(temporary_directory, "new")
        new_directory.mkdir()
        _write_files(model, new_directory)
        if directory.exists():
            shutil.move(directory, Path(temporary_directory, "old"))
        new_directory.rename(directory)


def _write_files(model: Model, directory: Path) -> None:
    record = {
        "format": FORMAT_VERSION,
        **msgspec.structs.asdict(model.metadata),
        "calibration": msgspec.structs.asdict(model.calibration),
        "files": [*model.templates, *model.files],
    }
    (directory / "model.json").write_text(json.dumps(record, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    manifest = {name: {"formulas": layer.formulas, "names": layer.names} for name, layer in model.weights.items()}
    (directory / "weights.json").write_text(json.dumps(manifest, ensure_ascii=False) + "\n", encoding="utf-8")
    constants = {f"{name}.constants": layer.constants for name, layer in model.weights.items()}
    values = {f"{name}.values": layer.values.astype(np.float16) for name, layer in model.weights.items()}
    np.savez_compressed(directory / "weights.npz", allow_pickle=False, **constants, **values)
    counts = ((*row, count) for row, count in model.subcategorization_counts.items())
    _write_rows(directory / "subcategorisation.tsv", [*SUBCATEGORIZATION_COLUMNS, "count"], counts)
    _write_rows(directory / "verbs.tsv", ["form", "lemma"], model.verbs.items())
    for name, paths in model.templates.items():
        (directory / name).write_text("\n".join(path.read_text(ENCODING) for path in paths), encoding="utf-8")
    for name, content in model.files.items():
        (directory / name).write_bytes(content)
    if model.encoder:
        shutil.copytree(model.encoder, directory / ENCODER_DIRECTORY)


def _write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, "excel-tab", lineterminator="\n").writerows([header, *rows])


def _read_rows(path: Path, column_count: int) -> Iterator[list[str]]:
    with report_read_errors(path), path.open(encoding=ENCODING, newline="") as file:
        rows = csv.reader(file, "excel-tab")
        next(rows, None)
        for row in filter(any, rows):
            if len(row) != column_count:
                raise UserError(f"{path}:{rows.line_num}: expected {column_count} fields between tabs, got {len(row)}.")
            yield row
