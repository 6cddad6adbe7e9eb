"""Proposes weights for corrections, one rule at a time."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from mln_srl.evaluation.evaluator import Evaluator
from mln_srl.evaluation.measures import sum_counts
from mln_srl.logic.language.program import Rule
from mln_srl.logic.language.writer import rewrite_weights
from mln_srl.resources.paths import get_display_name
from mln_srl.runtime.files import report_read_errors
from mln_srl.runtime.parallel import count_cores
from mln_srl.runtime.progress import print_message, show_progress

WEIGHTS = (0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 20.0)
# A weight changes only for a gain of this many arguments, so that it does not overfit single sentences.
MIN_ARGUMENT_GAIN = 2
BYTE_ORDER_MARK = "\ufeff"


def tune_weights(evaluator: Evaluator, rules: Sequence[Rule]) -> dict[Rule, float]:
    """Return new weights for those of `rules` where one raises F0.5 on the corpus of `evaluator` and keeps F1."""
    program = evaluator.labeller.corrections.program
    initial_result = evaluator.evaluate(attribute_rules=False)
    initial_counts = sum_counts(initial_result.by_head)
    initial_scores = best_scores = initial_counts.scores
    margin = 50 * MIN_ARGUMENT_GAIN / max(initial_counts.gold, 1)
    fired_rules = {
        program.rules[index]
        for decisions in initial_result.decisions
        for index in set(decisions.contributions.rule.tolist())
    }
    weights: dict[Rule, float] = {}
    with show_progress("Trying weights", len(rules)) as advance, ThreadPoolExecutor(count_cores()) as executor:
        for rule in rules:
            alternatives = _list_alternative_weights(rule) if rule in fired_rules and not rule.hard else []
            trials = [weights | {rule: weight} for weight in alternatives]
            for trial, scores in zip(trials, executor.map(partial(_score_weights, evaluator), trials), strict=True):
                if scores["F0.5"] > best_scores["F0.5"] + margin and scores["F1"] >= initial_scores["F1"]:
                    weights = trial
                    best_scores = scores
            advance()
    changes = ", ".join(f"{name} {score:.2f} -> {best_scores[name]:.2f}" for name, score in initial_scores.items())
    print_message(f"{len(weights)} weights to change. {changes}.")
    return weights


def format_weight_diff(files: Sequence[Path], weights: Mapping[Rule, float]) -> Iterator[str]:
    """Yield the lines of a diff, for `patch -p0`, that sets `weights` in `files`.

    Line ends and any byte order mark are preserved. Raises `UserError` if a file cannot be read.
    """
    for path in dict.fromkeys(files):
        name = get_display_name(path)
        with report_read_errors(path), path.open(encoding="utf-8", newline="") as file:
            content = file.read()
        prefix = BYTE_ORDER_MARK if content.startswith(BYTE_ORDER_MARK) else ""
        file_weights = {rule: weight for rule, weight in weights.items() if rule.location.file == name}
        rewritten = prefix + rewrite_weights(content.removeprefix(prefix), file_weights)
        for line in difflib.unified_diff(content.splitlines(True), rewritten.splitlines(True), name, name):
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


def _list_alternative_weights(rule: Rule) -> list[float]:
    """The nearest weight comes first, so that it wins a tie."""
    sign = -1 if rule.weight < 0 else 1
    # Adding 0.0 turns -0.0 into 0.0.
    alternatives = {sign * weight + 0.0 for weight in WEIGHTS} - {rule.weight}
    return sorted(alternatives, key=lambda weight: abs(weight - rule.weight))


def _score_weights(evaluator: Evaluator, weights: Mapping[Rule, float]) -> dict[str, float]:
    corrections = evaluator.labeller.corrections
    rules = [replace(rule, weight=weights[rule]) if rule in weights else rule for rule in corrections.program.rules]
    reweighted = corrections.replace_program(replace(corrections.program, rules=rules))
    return sum_counts(evaluator.evaluate(corrections=reweighted, attribute_rules=False).by_head).scores
