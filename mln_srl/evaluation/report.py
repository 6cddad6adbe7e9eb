"""Builds the report of an evaluation, which is the source of its JSON, its text and its page."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version

import numpy as np

from mln_srl.document import LEARNED, Argument, Frame, Span
from mln_srl.evaluation import measures
from mln_srl.evaluation.evaluator import EvaluationResult, Evaluator
from mln_srl.evaluation.measures import Counts, Measure, count_by_key, count_by_sentence, count_total, sum_counts
from mln_srl.evaluation.records import (
    Comparison,
    CurvePoint,
    Figures,
    MatchRecord,
    NounReport,
    Phrase,
    Precision,
    Report,
    Significance,
    build_figures,
    build_precision,
)
from mln_srl.evaluation.scoring import STAGES, ArgumentMatch, Proposition, Scorer
from mln_srl.pipeline import fingerprint
from mln_srl.resources.language import NONE

NO_PREDICATE = "no predicate"
CURVE_POINT_COUNT = 50
NOUN_MEASURES: dict[str, Measure] = {
    "head": measures.count_heads,
    "span": measures.count_spans,
    "predicates": measures.count_predicates,
}
COMMON_MEASURES = NOUN_MEASURES | {"frames": measures.count_frames}
# Where predicates are given: those of CoNLL-2009 and SemEval-2007 for AnCora, and of FLaIT for FrameNet.
ANCORA_MEASURES: dict[str, Measure] = {
    "both_by_head": measures.count_heads_and_frames,
    "both": measures.count_spans_and_frames,
    "perfect": measures.count_perfect_propositions,
}
FRAMENET_MEASURES: dict[str, Measure] = {
    "boundaries": measures.count_boundaries,
    "boundaries_by_token": measures.count_boundary_tokens,
    "span_by_token": measures.count_role_tokens,
}
EVENT_MEASURES = {"polarity": measures.count_polarities, "modality": measures.count_modalities}
MEASURES_WITHOUT_SPANS = {"head", "predicates", "frames", "both_by_head"}
MEASURES_WITH_FRAMES = {"frames", "both", "both_by_head"}


def build_report(evaluator: Evaluator, result: EvaluationResult) -> Report:
    """Return the report of `result`, which `evaluator` produced. The headline figures are those of verbs."""
    scorer = evaluator.scorer
    propositions = scorer.select_headline(result.propositions)
    selected = COMMON_MEASURES
    if "predicates" in evaluator.given:
        selected = selected | (
            FRAMENET_MEASURES if evaluator.labeller.scheme.has_frame_specific_roles else ANCORA_MEASURES
        )
    figures = _compute_figures(selected, propositions, scorer)
    argument_count = figures["head"].gold
    matches = [match for proposition in propositions for match in proposition.matches]
    predictions = sorted(
        ((match.predicted.confidence, match.is_correct) for match in matches if match.predicted), reverse=True
    )
    by_frame = count_by_key(propositions, lambda item, _, __: (item.gold or item.frame).name or NONE)
    by_rule = count_by_key(
        propositions, lambda _, match, __: match.predicted.decided_by if match.predicted else LEARNED
    )
    matched_frames = count_total(measures.count_matched_frames, propositions, scorer)
    return Report(
        signature=build_signature(evaluator),
        notes=list(_list_notes(evaluator)),
        sentences=len(evaluator.gold.sentences),
        arguments=argument_count,
        **figures,  # type: ignore[arg-type]
        frame_accuracy=round(matched_frames.scores["P"], 1) if "frames" in figures else None,
        candidate_coverage=round(100 * _count_covered_arguments(evaluator, propositions) / max(argument_count, 1), 1),
        nouns=_build_noun_report(evaluator, result) if scorer.has_nouns else None,
        events={
            name: build_precision(counts.correct, counts.predicted)
            for name, measure in EVENT_MEASURES.items()
            if (counts := count_total(measure, propositions, scorer)).gold
        },
        layers=_score_layers(evaluator, result),
        decided_by={
            rule: build_precision(counts.correct, counts.predicted)
            for rule, counts in sorted(by_rule.items())
            if counts.predicted
        },
        stages=_count_stages(propositions),
        roles=_score_roles(propositions),
        by_frame={name: build_figures(counts) for name, counts in by_frame.items()},
        curve=_build_curve(predictions, argument_count),
        confidence=_build_confidence_bands(predictions),
        confusion=_count_confusions(matches),
        errors=_list_errors(evaluator, propositions),
        frame_errors=[
            describe_match(evaluator, proposition, ArgumentMatch(None, None, stage="frame"))
            for proposition in propositions
            if _has_frame_error(proposition)
        ],
    )


def compare_with_baseline(result: EvaluationResult, baseline: Evaluator) -> Comparison:
    """Return the figures of `baseline`, each with a paired bootstrap test of `result` against it."""
    baseline_result = baseline.evaluate(attribute_rules=False)

    def compare_measure(measure: Measure) -> Figures:
        counts = baseline_result.count_matches(measure)
        figures = build_figures(sum_counts(counts))
        tests = measures.run_paired_bootstrap(result.count_matches(measure), counts)
        figures.test = {score: Significance(*test) for score, test in tests.items()}
        return figures

    span = None if baseline.gold.heads_only else compare_measure(measures.count_spans)
    return Comparison(build_signature(baseline), compare_measure(measures.count_heads), span)


def build_signature(evaluator: Evaluator) -> str:
    """Return one line that identifies the model, rules, parser, corpus and settings of `evaluator`."""
    labeller = evaluator.labeller
    parts = {
        "mlnsrl": version("mlnsrl"),
        "lang": labeller.language.code,
        "model": f"{labeller.model.metadata.learner}-{fingerprint.digest_model(labeller)[:8]}",
        "rules": fingerprint.digest_rules(labeller)[:8],
        "parser": "none" if "syntax" in evaluator.given else labeller.parser.name,
        "given": ",".join(sorted(evaluator.given)) or "nothing",
        "targets": "marked" if evaluator.scorer.targets_only else "all",
        "corpus": fingerprint.compute_digest([evaluator.gold.text])[:8],
    }
    return "|".join(f"{name}:{value}" for name, value in parts.items())


def describe_match(evaluator: Evaluator, proposition: Proposition, match: ArgumentMatch) -> MatchRecord:
    """Return `match`, of `proposition`, with offsets into its sentence in the corpus of `evaluator`."""
    sentence = evaluator.gold.sentences[proposition.sentence]

    def describe_span(span: Span, role: str | None = None) -> Phrase:
        return Phrase(span.start - sentence.start, span.end - sentence.start, sentence.slice(span), role)

    def describe_argument(argument: Argument | None) -> Phrase | None:
        return describe_span(argument.span, argument.role) if argument else None

    return MatchRecord(
        proposition.sentence + 1,
        sentence.text,
        describe_span(proposition.frame.predicate),
        describe_argument(match.predicted),
        describe_argument(match.gold),
        match.stage,
        _get_frame_name(proposition.predicted),
        _get_frame_name(proposition.gold),
    )


def _get_frame_name(frame: Frame | None) -> str | None:
    return frame.name if frame else NO_PREDICATE


def _has_frame_error(proposition: Proposition) -> bool:
    if not proposition.predicted or not proposition.gold:
        return True
    return bool(proposition.gold.name) and not proposition.is_frame_correct


def _has_frame_names(scorer: Scorer) -> bool:
    return any(frame.name for frame in scorer.gold.frames)


def _compute_figures(
    selected: Mapping[str, Measure], propositions: Sequence[Proposition], scorer: Scorer
) -> dict[str, Figures]:
    """Omit the measures that the corpus cannot score."""
    names = MEASURES_WITHOUT_SPANS if scorer.gold.heads_only else set(selected)
    if not _has_frame_names(scorer):
        names = names - MEASURES_WITH_FRAMES
    counts = {
        name: count_by_sentence(measure, propositions, scorer) for name, measure in selected.items() if name in names
    }
    figures = {name: build_figures(sum_counts(rows)) for name, rows in counts.items()}
    for name, interval in measures.compute_intervals(counts).items():
        figures[name].interval = interval
    return figures


def _build_noun_report(evaluator: Evaluator, result: EvaluationResult) -> NounReport:
    nouns = [proposition for proposition in result.propositions if proposition.is_nominal]
    return NounReport(
        roles=_score_roles(nouns),
        stages=_count_stages(nouns),
        errors=_list_errors(evaluator, nouns),
        **_compute_figures(NOUN_MEASURES, nouns, evaluator.scorer),
    )


def _list_notes(evaluator: Evaluator) -> Iterator[str]:
    scorer = evaluator.scorer
    if scorer.targets_only:
        yield "The corpus marks only some targets: others are not scored, and a role counts only under the right frame."
    if scorer.has_only_nouns:
        yield "The corpus annotates only nominal predicates, so verbs are not scored."
    elif scorer.has_nouns:
        yield "The figures are those of verbs. Nominal predicates are scored in their own section."
    if evaluator.labeller.language.renamed:
        yield "Frames and elements that FrameNet has renamed since version 1.5 are read by their current names."
    if scorer.gold.heads_only:
        yield "The corpus marks only the heads of arguments, so spans are not scored."
    if not _has_frame_names(scorer):
        yield "The corpus names no frames, so they are not scored."


def _list_errors(evaluator: Evaluator, propositions: Sequence[Proposition]) -> list[MatchRecord]:
    return [
        describe_match(evaluator, proposition, match)
        for proposition in propositions
        for match in proposition.matches
        if match.stage
    ]


def _count_stages(propositions: Sequence[Proposition]) -> dict[str, int]:
    counts = Counter(match.stage for proposition in propositions for match in proposition.matches)
    return {stage: counts[stage] for stage in STAGES}


def _score_roles(propositions: Sequence[Proposition]) -> dict[str, Figures]:
    by_role = count_by_key(propositions, lambda _, __, argument: argument.role)
    return {role: build_figures(counts) for role, counts in by_role.items()}


def _count_covered_arguments(evaluator: Evaluator, propositions: Sequence[Proposition]) -> int:
    return sum(
        any(
            gold.span.start <= head < gold.span.end
            for head, _ in evaluator.candidates.get(proposition.predicted.predicate.start, ())
        )
        for proposition in propositions
        if proposition.predicted and proposition.gold
        for gold in proposition.gold.arguments
    )


def _score_layers(evaluator: Evaluator, result: EvaluationResult) -> dict[str, Figures]:
    outputs = [analysis.get_first_layer_output() for analysis in evaluator.analyses]
    pairs = list(zip(result.decisions, outputs, strict=True))
    first = [replace(decisions, role=output.learned, beliefs=output.probabilities) for decisions, output in pairs]
    meta = [replace(decisions, role=decisions.uncorrected, beliefs=output.probabilities) for decisions, output in pairs]
    results = {
        "first layer": evaluator.score_decisions(first),
        "+ meta-rules": evaluator.score_decisions(meta),
        "+ corrections": result,
    }
    return {name: build_figures(sum_counts(layer_result.by_head)) for name, layer_result in results.items()}


def _build_curve(predictions: Sequence[tuple[float, bool]], gold_count: int) -> list[CurvePoint]:
    """`predictions` are pairs (confidence, is correct), the most confident first."""
    correct_counts = np.cumsum([is_correct for _, is_correct in predictions])
    curve = []
    for count in np.unique(np.linspace(0, len(predictions), CURVE_POINT_COUNT + 1).astype(int))[1:].tolist():
        scores = Counts(int(correct_counts[count - 1]), count, gold_count).scores
        curve.append(CurvePoint(round(predictions[count - 1][0], 3), round(scores["P"], 1), round(scores["R"], 1)))
    return curve


def _build_confidence_bands(predictions: Sequence[tuple[float, bool]]) -> dict[str, Precision]:
    confidences, is_correct = np.array(predictions, float).reshape(-1, 2).T
    deciles = np.minimum(10 * confidences, 9).astype(int)
    bands = {}
    for decile in np.unique(deciles).tolist():
        mask = deciles == decile
        band = build_precision(int(is_correct[mask].sum()), int(mask.sum()))
        band.mean = round(float(confidences[mask].mean()), 3)
        bands[f"{decile / 10:.1f}-{(decile + 1) / 10:.1f}"] = band
    return bands


def _count_confusions(matches: Sequence[ArgumentMatch]) -> dict[str, dict[str, int]]:
    matrix: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for match in matches:
        gold_role = match.gold.role if match.gold else NONE
        predicted_role = match.predicted.role if match.predicted else NONE
        matrix[gold_role][gold_role if match.is_correct else predicted_role] += 1
    return {role: dict(row.most_common()) for role, row in sorted(matrix.items(), key=lambda item: -item[1].total())}
