"""Stages that copy a corpus's annotation, to replace the predicted stages in training and evaluation."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from mln_srl.corpus.alignment import Alignment
from mln_srl.pipeline.labeller import Labeller
from mln_srl.pipeline.stages import Analysis, Stage, StageFunction, Stages, assign_role_scores


def build_gold_stages(labeller: Labeller, alignment: Alignment, given: Collection[str]) -> Stages:
    """Return the stages of `labeller`, with those that `given` names replaced by the annotation in `alignment`.

    `given` may hold "predicates", "frames" and "spans". Each of them requires the ones before it.
    """
    stages = labeller.build_stages()
    if "predicates" in given:
        stages[Stage.TARGETS] = stages[Stage.PREDICATES] = partial(copy_gold_predicates, alignment)
        stages[Stage.FRAMES] = partial(labeller.predict_frames, keep_doubtful=True)
    if "frames" in given:
        stages[Stage.FRAMES] = partial(copy_gold_frames, alignment)
    if "spans" in given:
        stages[Stage.CANDIDATES] = partial(labeller.fact_stages.add_candidates, selector=alignment.select_gold_heads)
        stages[Stage.FIRST_LAYER] = partial(_predict_roles_without_none, labeller)
        stages[Stage.SPANS] = partial(_copy_gold_spans, alignment, stages[Stage.SPANS])
    return stages


def copy_gold_predicates(alignment: Alignment, analysis: Analysis) -> Analysis:
    """Return `analysis` with the predicates of `alignment` as its targets and predicates."""
    return replace(analysis, targets=alignment.predicates, predicates=alignment.predicates)


def copy_gold_frames(alignment: Alignment, analysis: Analysis) -> Analysis:
    """Return `analysis` with the frames of `alignment`."""
    return analysis.add_facts({"frame": alignment.build_frame_table(analysis.facts)})


def _predict_roles_without_none(labeller: Labeller, analysis: Analysis) -> Analysis:
    """Every candidate is an argument, unless its frame has no elements."""
    _, first_layer = labeller.learned_layers
    _, probabilities = first_layer.predict_roles(analysis.parse, analysis.facts)
    probabilities[:, 0] = ~probabilities[:, 1:].any(axis=1)
    return assign_role_scores(analysis, labeller.model.calibration, probabilities.argmax(axis=1), probabilities)


def _copy_gold_spans(alignment: Alignment, predict_spans: StageFunction, analysis: Analysis) -> Analysis:
    analysis = predict_spans(analysis)
    frames = {
        token: replace(
            frame,
            arguments=[
                replace(argument, span=alignment.find_gold_span(token, argument)) for argument in frame.arguments
            ],
        )
        for token, frame in analysis.frames.items()
    }
    return replace(analysis, frames=frames)
