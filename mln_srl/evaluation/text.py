"""Formats a report for the terminal."""

from collections.abc import Iterator, Mapping, Sequence

from mln_srl.evaluation.records import SCORE_NAMES, Comparison, Figures, FlaitRun, Precision, Report, list_measures
from mln_srl.evaluation.scoring import STAGES
from mln_srl.formats.table import sanitize_for_terminal

MAX_ROWS = 40
MAX_CONFUSIONS = 10
SIGNIFICANCE_LEVEL = 0.05
# Each column of the paper's table: its title, the field of `FlaitRun`, and the score.
FLAIT_COLUMNS = [
    ("FL", "frame_labelling", "R"),
    ("BR", "boundaries", "F1"),
    ("BR token", "boundaries_by_token", "F1"),
    *((f"AC {score}", "arguments", score) for score in SCORE_NAMES[:3]),
    *((f"AC token {score}", "arguments_by_token", score) for score in SCORE_NAMES[:3]),
]


def format_report(report: Report) -> str:
    """Return `report` as tables of plain text."""
    return "\n".join(_format_lines(report))


def format_score(score: float | None) -> str:
    """Return `score` with one decimal, or a dash if it is undefined."""
    return "-" if score is None else f"{score:.1f}"


def build_flait_table(runs: Sequence[FlaitRun]) -> list[list[str]]:
    """Return the cells of the paper's table for `runs`, with a header row."""
    rows = [["run", "rules", *(title for title, _, _ in FLAIT_COLUMNS)]]
    for run in runs:
        scores = (getattr(run, name) and getattr(run, name).scores[score] for _, name, score in FLAIT_COLUMNS)
        rows.append([run.run, "with" if run.rules else "without", *map(format_score, scores)])
    return rows


def _format_lines(report: Report) -> Iterator[str]:
    yield f"{report.sentences} sentences, {report.arguments} arguments. Intervals are of 95%."
    yield from report.notes
    yield from _format_figures("Overall", list_measures(report))
    yield ""
    if report.frame_accuracy is not None:
        yield f"{'Frame accuracy':<28}{report.frame_accuracy:7.1f}  of the found predicates"
    yield f"{'Candidate coverage':<28}{report.candidate_coverage:7.1f}  of the arguments"
    if report.nouns:
        yield from _format_figures("Nouns", list_measures(report.nouns))
        yield from _format_figures("Each role of nouns, by head", report.nouns.roles)
    if report.events:
        yield from _format_precisions("Events", report.events)
    if report.frame_labelling:
        yield from _format_precisions("Frame labelling", report.frame_labelling)
    if report.flait:
        yield from _format_flait(report.flait)
    if report.baseline:
        yield from _format_comparison(report.baseline)
    yield from _format_figures("Each layer, by head", report.layers)
    yield from ("", "Errors by stage")
    yield from (f"{stage:<28}{count:7}  {STAGES[stage]}" for stage, count in report.stages.items())
    yield from _format_figures("Each role, by head", report.roles)
    yield from _format_figures("Each frame, by head", report.by_frame)
    yield from _format_precisions("Confidence", report.confidence)
    yield from ("", "Most frequent confusions")
    confusions = [
        (count, f"{gold} as {predicted}")
        for gold, row in report.confusion.items()
        for predicted, count in row.items()
        if predicted != gold
    ]
    for count, confusion in sorted(confusions, reverse=True)[:MAX_CONFUSIONS]:
        yield f"{sanitize_for_terminal(confusion):<28}{count:7}"
    yield from ("", report.signature)


def _format_figures(title: str, rows: Mapping[str, Figures]) -> Iterator[str]:
    yield ""
    yield f"{title:<28}{''.join(f'{name:>7}' for name in SCORE_NAMES)}{'correct':>9}{'predicted':>11}{'gold':>7}"
    for name, row in list(rows.items())[:MAX_ROWS]:
        scores = "".join(f"{format_score(score):>7}" for score in row.scores.values())
        intervals = [
            f"{score} {low}-{high}"
            for score, (low, high) in row.interval.items()
            if score in ("P", "F1") and row.scores[score] is not None
        ]
        counts = f"{row.correct:9}{row.predicted:11}{row.gold:7}"
        yield f"{sanitize_for_terminal(name):<28}{scores}{counts}   {', '.join(intervals)}".rstrip()
    if len(rows) > MAX_ROWS:
        yield f"... and {len(rows) - MAX_ROWS} rarer ones, which --format json and html list"


def _format_precisions(title: str, rows: Mapping[str, Precision]) -> Iterator[str]:
    yield ""
    yield f"{title:<28}{'P':>7}{'correct':>30}{'predicted':>11}"
    for name, row in rows.items():
        yield f"{sanitize_for_terminal(name):<28}{format_score(row.precision):>7}{row.correct:30}{row.predicted:11}"


def _format_comparison(comparison: Comparison) -> Iterator[str]:
    yield from _format_figures("The baseline", list_measures(comparison))
    for title, figures in list_measures(comparison).items():
        for score, test in figures.test.items():
            conclusion = "significant" if test.p < SIGNIFICANCE_LEVEL else "not significant"
            yield f"  {title}, {score:<5}{test.gain:+6.2f} over the baseline, p = {test.p:.3f}: {conclusion}"


def _format_flait(runs: Sequence[FlaitRun]) -> Iterator[str]:
    yield from ("", "FLaIT: run 1 is given the targets, run 2 their frames too, and run 3 the spans too")
    rows = build_flait_table(runs)
    widths = [max(len(title), 7) + 2 for title in rows[0]]
    yield from ("".join(map(str.rjust, row, widths)) for row in rows)
