"""Renders a report as one self-contained page."""

import base64
import hashlib
import random
from collections import defaultdict

from mln_srl.evaluation.records import SCORE_NAMES, MatchRecord, Report, list_measures
from mln_srl.evaluation.scoring import STAGES
from mln_srl.evaluation.text import SIGNIFICANCE_LEVEL, build_flait_table, format_score
from mln_srl.formats.html import PAGES, get_environment, read_styles
from mln_srl.resources.language import NONE

MAX_MATRIX_ROLES = 16
MAX_ERROR_SENTENCES = 2_000


def render_report(report: Report) -> str:
    """Return the HTML page of `report`."""
    script = (PAGES / "report.js").read_text(encoding="utf-8")
    sentences = _group_errors(report)
    template = get_environment().get_template("report.html")
    return template.render(
        report=report,
        styles=read_styles("base", "report"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        score_names=SCORE_NAMES,
        significance_level=SIGNIFICANCE_LEVEL,
        stages=STAGES,
        flait=build_flait_table(report.flait) if report.flait else None,
        matrix_roles=[*list(report.roles)[:MAX_MATRIX_ROLES], NONE],
        error_sentences=sentences[:MAX_ERROR_SENTENCES],
        error_sentence_count=len(sentences),
        list_measures=list_measures,
        format_score=format_score,
    )


def _group_errors(report: Report) -> list[list[tuple[MatchRecord, str]]]:
    """Return each sentence's errors with their sections. The order is shuffled, so any prefix is a random sample."""
    errors = [(error, "headline") for error in [*report.frame_errors, *report.errors]]
    if report.nouns and report.nouns.errors != report.errors:
        errors += [(error, "nouns") for error in report.nouns.errors]
    by_sentence = defaultdict(list)
    for error, section in sorted(errors, key=lambda pair: (pair[0].sentence, pair[0].predicate.start)):
        by_sentence[error.sentence].append((error, section))
    sentences = list(by_sentence.values())
    random.Random(0).shuffle(sentences)
    return sentences
