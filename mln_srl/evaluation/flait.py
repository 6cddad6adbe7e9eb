"""The figures of Dini et al. (2011): the three runs of FLaIT, and frame labelling by their method."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mln_srl.document import Sentence
from mln_srl.evaluation import measures
from mln_srl.evaluation.evaluator import Evaluator
from mln_srl.evaluation.measures import sum_counts
from mln_srl.evaluation.records import FlaitRun, Precision, build_figures, build_precision
from mln_srl.pipeline.labeller import Labeller

# By field of `FlaitRun`.
MEASURES = {
    "frame_labelling": measures.count_frames,
    "boundaries": measures.count_boundaries,
    "boundaries_by_token": measures.count_boundary_tokens,
    "arguments": measures.count_spans,
    "arguments_by_token": measures.count_role_tokens,
}
HEAD_MEASURES = {"frame_labelling": measures.count_frames, "arguments": measures.count_heads}
# What each run is given, and the measures of what it predicts.
RUNS = {
    "1": (["predicates"], list(MEASURES)),
    "2": (["predicates", "frames"], list(MEASURES)[1:]),
    "3": (["predicates", "frames", "spans"], list(MEASURES)[3:]),
}


def evaluate_runs(labeller: Labeller, sentences: Sequence[Sentence]) -> list[FlaitRun]:
    """Return each run of `labeller` on `sentences`, with and without the corrections.

    If the corpus marks only heads, arguments are scored by head.
    """
    corrections = labeller.corrections
    no_corrections = corrections.replace_program(replace(corrections.program, rules=[]))
    runs = []
    for run, (given, names) in RUNS.items():
        evaluator = Evaluator(labeller, sentences, given, targets_only=True)
        available = HEAD_MEASURES if evaluator.gold.heads_only else MEASURES
        for rules in (corrections, no_corrections):
            result = evaluator.evaluate(corrections=rules, attribute_rules=False)
            figures = {
                name: build_figures(sum_counts(result.count_matches(available[name])))
                for name in names
                if name in available
            }
            runs.append(FlaitRun(run, rules is corrections, **figures))
    return runs


def score_frame_labelling(evaluator: Evaluator) -> dict[str, Precision]:
    """Return the frame accuracy of the model and of the context cosine alone, on the given targets of `evaluator`.

    Each is reported for all lemmas, and for those seen and unseen in training.
    """
    seen_lemmas = {row[0] for row in evaluator.labeller.model.subcategorization_counts}
    names = evaluator.labeller.loader.frames
    rows = []
    for analysis, alignment in zip(evaluator.analyses, evaluator.alignments, strict=True):
        context = analysis.facts.tables["context"]
        nearest = dict(context.rows[np.argsort(np.asarray(context.values)), 1:].tolist())
        for _, token, frame in analysis.facts.tables["frame"].rows.tolist():
            gold = alignment.frames[token].name
            is_seen = analysis.parse.lemma[token] in seen_lemmas
            rows.append((is_seen, names[frame] == gold, names[nearest.get(token, 0)] == gold))
    table = np.array(rows, bool).reshape(-1, 3)
    subsets = {"all": table, "seen": table[table[:, 0]], "unseen": table[~table[:, 0]]}
    return {
        f"{name} lemmas, {method}": build_precision(int(subset[:, column].sum()), len(subset))
        for name, subset in subsets.items()
        for method, column in (("model", 1), ("cosine", 2))
    }
