"""The command that scores the labeller."""

import json
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import msgspec

from mln_srl.cli.options import create_labeller, expand_given
from mln_srl.corpus.gold_document import rename_legacy_frames
from mln_srl.corpus.reader import list_corpus_files, read_corpus, warn_on_unknown_roles
from mln_srl.errors import UserError
from mln_srl.evaluation import flait, text
from mln_srl.evaluation.evaluator import Evaluator
from mln_srl.evaluation.records import Report
from mln_srl.evaluation.report import build_report, compare_with_baseline
from mln_srl.pipeline.config import LabellerConfig
from mln_srl.pipeline.labeller import Labeller
from mln_srl.resources.language import list_languages
from mln_srl.runtime.atomic_write import open_output, reject_overwriting_input


def create_evaluator(options: Namespace, labeller: Labeller) -> Evaluator:
    """Return an evaluator of `labeller` on the corpora that the parsed `options` name."""
    sentences = read_corpus(options.corpora, "syntax" in options.given, nouns=True)
    warn_on_unknown_roles(rename_legacy_frames(sentences, labeller.language.renamed), labeller.loader.roles)
    return Evaluator(labeller, sentences, expand_given(options), options.targets_only)


def evaluate(options: Namespace) -> None:
    """Run `mlnsrl evaluate` with the parsed `options`."""
    labeller = create_labeller(options)
    baseline = Labeller(_build_baseline_config(options.baseline, labeller.config)) if options.baseline else None
    baseline_files = baseline.source_files if baseline else []
    reject_overwriting_input(
        options.output, [*list_corpus_files(options.corpora), *labeller.source_files, *baseline_files]
    )
    with open_output(options.output) as output:
        evaluator = create_evaluator(options, labeller)
        result = evaluator.evaluate()
        report = build_report(evaluator, result)
        if labeller.scheme.has_frame_specific_roles and evaluator.given & {"predicates", "frames"} == {"predicates"}:
            report.frame_labelling = flait.score_frame_labelling(evaluator)
        if options.flait:
            report.flait = flait.evaluate_runs(labeller, evaluator.gold.sentences)
        if baseline:
            baseline_evaluator = Evaluator(baseline, evaluator.gold.sentences, evaluator.given, options.targets_only)
            report.baseline = compare_with_baseline(result, baseline_evaluator)
        print(_format_report(report, options.format), file=output)
    for measure, score, minimum in options.fail_under:
        if not (figures := getattr(report, measure)):
            raise UserError(f"--fail-under: this corpus gives no figure for {measure}.")
        if (value := figures.scores[score] or 0.0) < minimum:
            raise UserError(f"{measure} {score} is {value}, under the {minimum:g} that was required.")


def _format_report(report: Report, output_format: str) -> str:
    if output_format == "html":
        from mln_srl.evaluation.page import render_report

        return render_report(report)
    if output_format == "json":
        return json.dumps(msgspec.to_builtins(report), ensure_ascii=False)
    return text.format_report(report)


def _build_baseline_config(name: str, config: LabellerConfig) -> LabellerConfig:
    # A user's language exists only in its rules directory.
    rules_dir = None if config.language in list_languages() else config.rules_dir
    config = replace(config, rules=(), shipped_rules=name != "none", grammar=None, lexicons=(), rules_dir=rules_dir)
    if name in ("none", "shipped"):
        return config
    return replace(config, rules_dir=Path(name)) if Path(name).is_dir() else replace(config, rules=(Path(name),))
