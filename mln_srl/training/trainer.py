"""Trains a model on a corpus."""

from collections.abc import Sequence

from mln_srl.document import Sentence
from mln_srl.resources.language import Language
from mln_srl.resources.model import TEMPLATE_FILES, Model, ModelMetadata
from mln_srl.resources.paths import ENCODER
from mln_srl.training.config import TrainingConfig
from mln_srl.training.dataset import TrainingDataset
from mln_srl.training.templates import TemplateLearner, train_predicates, train_templates
from mln_srl.training.timbl import train_timbl

TRAINERS = {"mln": train_templates, "timbl": train_timbl}


def train_model(language: Language, sentences: Sequence[Sentence], config: TrainingConfig) -> Model:
    """Return a model of `language` trained on `sentences` as `config` specifies.

    Raises `UserError` if the corpus is too small or a template is invalid.
    """
    dataset = TrainingDataset(language, sentences, config)
    # All templates are read before parsing, so that an error in one is reported at once.
    learners = {name: TemplateLearner(dataset, name) for name in TEMPLATE_FILES}
    folds, predicate_weights = train_predicates(dataset, learners["predicate"])
    folds, subcategorization = dataset.add_frame_evidence(folds)
    result = TRAINERS[config.learner](dataset, folds)
    base_counts = config.base.metadata.trained_on if config.base else {}
    base_credits = config.base.metadata.credits if config.base else []
    metadata = ModelMetadata(
        language=language.code,
        learner=config.learner,
        settings=result.settings,
        parser=dataset.parser_name,
        roles=dataset.loader.roles,
        frames=dataset.loader.frames,
        trained_on={name: count + base_counts.get(name, 0) for name, count in dataset.counts.items()},
        credits=[*base_credits, *config.credits],
        scheme=language.scheme,
    )
    return Model(
        metadata,
        templates={TEMPLATE_FILES["predicate"]: learners["predicate"].files, **result.templates},
        weights={"predicate": predicate_weights, **result.weights},
        files=result.files,
        calibration=result.calibration,
        subcategorization_counts=subcategorization.counts,
        verbs=dataset.verbs,
        encoder=None if config.encoder == ENCODER else config.encoder,
    )
