"""Calibrates a model whose roles belong to frames. A role is then right only if its predicted frame is right too."""

import msgspec
import numpy as np

from mln_srl.corrections.stage import read_corrections
from mln_srl.first_layer.calibration import fit_frame_calibration, measure_precision
from mln_srl.pipeline.stages import (
    Stage,
    add_frame_confidence,
    apply_corrections,
    assign_frames,
    assign_role_scores,
)
from mln_srl.resources.model import Calibration
from mln_srl.rules.layer import Layer
from mln_srl.training.dataset import ParsedFold


def calibrate_frames(
    fold: ParsedFold, frame_layer: Layer, role_layer: Layer, calibration: Calibration, base: Calibration | None
) -> Calibration:
    """Return `calibration` with that of the frames, and with the precision of the roles under predicted frames.

    `fold` has gold frames, and `frame_layer` and `role_layer` were learned without it. `base` is the calibration of
    a model that is adapted.
    """
    gold_frames = fold.analysis.facts.tables["frame"].rows[:, 2]
    columns, marginals = frame_layer.infer_marginals(fold.analysis.facts)
    probabilities = marginals[np.arange(len(columns)), columns]
    analysis = assign_frames(fold.analysis, columns)
    _, predicates, frames = analysis.facts.tables["frame"].rows.T
    is_rated = (frames > 0) & (gold_frames > 0)
    is_right = frames == gold_frames
    parameters = fit_frame_calibration(probabilities[is_rated], is_right[is_rated], base.frames if base else None)

    analysis = add_frame_confidence(analysis, parameters, probabilities)
    fold = fold.run_stages(Stage.FRAMES, Stage.ROLE_EVIDENCE, {Stage.FRAMES: lambda _: analysis})
    analysis = assign_role_scores(fold.analysis, calibration, *role_layer.infer_marginals(fold.analysis.facts))
    # The fixed weights of the corrections move the confidences, so precision is measured after them.
    corrections = read_corrections(fold.loader, fold.loader.language.find_rule_files("corrections.mln"))
    decisions = apply_corrections(corrections, analysis, attribute_rules=False).get_decisions()
    owners = np.searchsorted(predicates, analysis.facts.tables["candidate"].rows[:, 1])
    gold_labels = fold.build_gold_labels("learned", decisions.role)
    is_scored = (decisions.role > 0) & is_rated[owners] & ((gold_labels >= 0) | ~is_right[owners])
    is_correct = is_right[owners] & (decisions.role == gold_labels)
    precision = measure_precision(decisions.confidence[is_scored], is_correct[is_scored])
    return msgspec.structs.replace(calibration, precision=precision, frames=parameters, noun_precision=None)
