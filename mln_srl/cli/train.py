"""The commands that learn from a corpus."""

import shutil
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import msgspec

from mln_srl.cli.options import expand_given
from mln_srl.corpus.gold_document import rename_legacy_frames
from mln_srl.corpus.reader import list_corpus_files, read_corpus, warn_on_unknown_roles
from mln_srl.document import Sentence
from mln_srl.errors import UserError
from mln_srl.first_layer.timbl_classifier import PAPER_SETTINGS, create_timbl
from mln_srl.pipeline.fingerprint import compute_digest
from mln_srl.resources.language import Language, list_languages, load_language
from mln_srl.resources.model import (
    Model,
    check_destination,
    get_default_model_directory,
    load_model,
    save_model,
    select_model_scheme,
)
from mln_srl.resources.paths import ENCODER
from mln_srl.rules.loader import RuleLoader
from mln_srl.runtime.atomic_write import open_output, reject_overwriting_input
from mln_srl.runtime.progress import print_message
from mln_srl.syntax.encoder_parser import EncoderParser
from mln_srl.syntax.factory import find_encoder_directory
from mln_srl.training.config import TrainingConfig
from mln_srl.training.dataset import TrainingDataset, split_folds
from mln_srl.training.feature_selection import select_features
from mln_srl.training.trainer import train_model


def train(options: Namespace) -> None:
    """Run `mlnsrl train` with the parsed `options`."""
    base_directory = _find_base_directory(options)
    base = load_model(base_directory) if base_directory else None
    if base and options.lang not in (None, base.metadata.language):
        raise UserError(f"The model after --from is for {base.metadata.language}, and --lang is {options.lang}.")
    if base and not options.learner == base.metadata.learner == "mln":
        raise UserError("--from adapts only a model of templates, with --learner mln.")
    if not (code := base.metadata.language if base else options.lang):
        codes = ", ".join(list_languages(options.rules_dir))
        raise UserError(f"Name the language with --lang ({codes}), or a model to adapt with --from.")
    language = load_language(code, options.rules_dir, options.scheme)
    if base:
        language = select_model_scheme(language, base, options.scheme)
    config = _build_training_config(options, options.learner, language, base)
    config = replace(config, credits=options.credit, max_encoder_weight=options.max_encoder_weight)
    reject_overwriting_input(options.output, [*_list_inputs(options, language), *filter(None, [base_directory])])
    check_destination(options.output)
    sentences = _read_sentences(options, config)
    known_roles = RuleLoader(language, base.metadata.roles if base else ()).roles
    warn_on_unknown_roles(rename_legacy_frames(sentences, language.renamed), known_roles)
    with _fine_tune_encoder(options, language, sentences, config) as tuned_config:
        model = train_model(language, sentences, tuned_config)
        if options.no_precision_table:
            model = replace(model, calibration=msgspec.structs.replace(model.calibration, precision={}))
        save_model(model, options.output)
    counts = ", ".join(f"{count:,} {name}" for name, count in model.metadata.trained_on.items())
    if base:
        counts += ", with those of the model that it adapts"
    command = "evaluate CORPUS --given syntax,predicates" if "syntax" in config.given else "run"
    if options.rules_dir:
        command += f" --rules-dir {options.rules_dir}"
    print_message(f"Trained on {counts}. To use the model: mlnsrl {command} --lang {code} --model {options.output}")


def select_timbl_features(options: Namespace) -> None:
    """Run `mlnsrl features` with the parsed `options`."""
    language = load_language(options.lang, options.rules_dir, options.scheme)
    config = _build_training_config(options, "timbl", language)
    reject_overwriting_input(options.output, _list_inputs(options, language))
    with open_output(options.output) as output:
        dataset = TrainingDataset(language, _read_sentences(options, config), config)
        layer = {"roles": "learned", "classes": "frame"}[options.task]
        output.write(select_features(dataset, layer, options.method, options.folds, options.sample))


@contextmanager
def _fine_tune_encoder(
    options: Namespace, language: Language, sentences: Sequence[Sentence], config: TrainingConfig
) -> Iterator[TrainingConfig]:
    """Yield `config` with a fine-tuned encoder, if asked for. Its checkpoint is kept unless the block succeeds."""
    if not options.encoder_epochs:
        yield config
        return
    if not config.encoder:
        raise UserError("--encoder-epochs needs the encoder: the preset accurate, without --given syntax.")
    try:
        from mln_srl.training.encoder.fine_tuning import fine_tune_encoder
    except ModuleNotFoundError as error:
        raise UserError(f"Fine-tuning needs {error.name}. In the clone, run: pip install '.[train]'") from None
    parser = EncoderParser(language, config.encoder)
    sentences = rename_legacy_frames(sentences, language.renamed)
    # The last fold stays unseen, so that the encoder can be weighed against the templates on it.
    folds = split_folds(sentences, lambda sentence: parser.was_trained_on(sentence.text))
    training_sentences = [sentence for fold in folds[:-1] for sentence in fold]
    key = compute_digest([parser.name, options.encoder_epochs, training_sentences])[:8]
    directory = options.output.resolve().with_name(f"{options.output.resolve().name}.checkpoint-{key}")
    is_framenet = language.scheme == "framenet"
    encoder = fine_tune_encoder(parser, training_sentences, is_framenet, options.encoder_epochs, directory)
    yield replace(config, encoder=encoder)
    shutil.rmtree(directory)


def _select_encoder(options: Namespace, language: Language, base: Model | None) -> Path | None:
    if "syntax" in options.given:
        return None
    if base:
        return find_encoder_directory(base)
    is_supported = language.code in list_languages() and ENCODER.is_dir()
    return ENCODER if options.preset == "accurate" or (options.preset is None and is_supported) else None


def _build_training_config(
    options: Namespace, learner: str, language: Language, base: Model | None = None
) -> TrainingConfig:
    given = expand_given(options)
    if not given <= {"syntax", "predicates"}:
        raise UserError("Training can be given syntax and predicates. Frames and spans are what it learns.")
    if learner == "timbl":
        # Validates the settings before the corpus is parsed, which is slow.
        create_timbl(options.timbl or PAPER_SETTINGS)
    elif options.timbl or options.features:
        raise UserError("--timbl and --features are for --learner timbl.")
    return TrainingConfig(
        learner,
        given,
        base=base,
        encoder=_select_encoder(options, language, base),
        timbl_settings=options.timbl,
        timbl_features=options.features,
    )


def _find_base_directory(options: Namespace) -> Path | None:
    if options.base in list_languages(options.rules_dir):
        language = load_language(options.base, options.rules_dir, options.scheme)
        return get_default_model_directory(language, options.preset)
    return Path(options.base) if options.base else None


def _list_inputs(options: Namespace, language: Language) -> list[Path]:
    # Not the subdirectories, since a user's language keeps its model in one.
    directories = language.rules_directory, language.rules_directory / language.code, language.data_directory
    files = [path for directory in directories for path in directory.iterdir() if path.is_file()]
    return [*list_corpus_files(options.corpora), *files, *filter(None, [options.features])]


def _read_sentences(options: Namespace, config: TrainingConfig) -> list[Sentence]:
    return read_corpus(options.corpora, "syntax" in config.given, nouns=bool(config.encoder))[: options.sentences]
