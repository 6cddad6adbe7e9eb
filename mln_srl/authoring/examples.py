"""Runs the examples that stand in comments above rules:

    // example: Pagó la cena [con una tarjeta]. => argM-ins

The rule below must fire on a token between the brackets, and the decision about that token must have the expected
value: a role, a frame, a modality or a tense, or the name of the rule's conclusion, after ! if that must be false.
In a file that several languages share, `example es:` names the language, and `example framenet:` the scheme.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mln_srl.errors import Diagnostic, SourceError, SourceLocation
from mln_srl.formats.paragraphs import Paragraph
from mln_srl.logic.language.program import Rule
from mln_srl.pipeline.labeller import Labeller
from mln_srl.pipeline.stages import Analysis
from mln_srl.resources.paths import get_display_name
from mln_srl.rules.layer import columns_to_codes
from mln_srl.rules.loader import find_decision
from mln_srl.runtime.files import read_text

EXAMPLE_START = re.compile(r"\s*//\s*example(?: (\w+))?\s*:\s*", re.IGNORECASE)
EXAMPLE_BODY = re.compile(r"([^][]*)\[([^][]+)\]([^][]*?)\s*=>\s*\"?([^\s\"]+)\"?\s*")
# What an example expects of each decision that has named values.
VALUE_NOUNS = {"assign": "role", "implicit": "role", "frame": "frame", "modality": "modality", "tense": "tense"}


class Example(NamedTuple):
    """The sentence `text`, in which `rules` must give the value `expected` to a token at the `marked` offsets."""

    location: SourceLocation
    # Those on the next line that has any.
    rules: list[Rule]
    text: str
    marked: range
    expected: str
    # None if the example is for whichever language reads its file.
    language: str | None


class _Firing(NamedTuple):
    location: str
    sentence: int
    offset: int
    # The final value of the variable.
    value: str


def read_examples(labeller: Labeller, files: Sequence[Path]) -> list[Example]:
    """Return the examples in the rule `files` of `labeller`. Raises `SourceError` for invalid ones."""
    examples = []
    diagnostics = []
    for path in files:
        name = get_display_name(path)
        rules = [rule for rule in labeller.list_rules() if rule.location.file == name]
        for number, line in enumerate(read_text(path).split("\n"), 1):
            if not (start := EXAMPLE_START.match(line)):
                continue
            location = SourceLocation(name, number, start.end() + 1, line)
            rule_line = min((rule.location.line for rule in rules if rule.location.line > number), default=0)
            if not (body := EXAMPLE_BODY.fullmatch(line, start.end())) or not rule_line:
                message = "an example is a sentence with [one phrase] marked, => and the expected value, above a rule"
                diagnostics.append(Diagnostic(location, message))
                continue
            before, phrase, after, expected = body.groups()
            tested_rules = [rule for rule in rules if rule.location.line == rule_line]
            marked = range(len(before), len(before) + len(phrase))
            examples.append(Example(location, tested_rules, before + phrase + after, marked, expected, start[1]))
    if diagnostics:
        raise SourceError(diagnostics)
    return examples


def run_examples(labeller: Labeller, examples: Sequence[Example]) -> Iterator[Diagnostic]:
    """Label `examples` with `labeller`, and yield a diagnostic for each that fails."""
    if not examples:
        return
    parse = labeller.parser.parse([Paragraph(str(index), 0, example.text) for index, example in enumerate(examples)])
    values: list[list[str]] = [[] for _ in examples]
    for firing in _find_firings(labeller, labeller.analyze_parse(parse)) if parse.form else ():
        index = int(parse.paragraph[firing.sentence].source)
        if firing.offset in examples[index].marked and firing.location == str(examples[index].rules[0].location):
            values[index].append(firing.value)
    for example, actual in zip(examples, values, strict=True):
        if example.expected not in actual:
            noun = VALUE_NOUNS.get(find_decision(example.rules[0]) or "", "result")
            cause = "the rule does not fire on the marked phrase"
            if actual:
                cause = f"the {noun} is {actual[0]}, not {example.expected}"
            yield Diagnostic(example.location, f"{cause}; `mlnsrl explain` shows why")


def _find_firings(labeller: Labeller, analysis: Analysis) -> Iterator[_Firing]:
    """A variable is located at its last token, and an enclitic at the last letter of its verb."""
    decisions = analysis.get_decisions()
    offsets: list[int] = analysis.parse.start.tolist()
    hosts = analysis.outcomes["implicit"].facts.tables["enclitic"].rows[:, 1]
    offsets += (analysis.parse.end[hosts] - 1).tolist()
    roles = columns_to_codes(decisions.facts, "role", decisions.role).tolist()
    contributions = decisions.contributions
    for rule, candidate in zip(contributions.rule.tolist(), contributions.candidate.tolist(), strict=True):
        sentence, _, head = decisions.facts.tables["candidate"].rows[candidate].tolist()
        location = str(labeller.corrections.program.rules[rule].location)
        yield _Firing(location, sentence, offsets[head], labeller.loader.roles[roles[candidate]])
    for outcome in analysis.outcomes.values():
        values = outcome.get_values()
        for term in outcome.explain_scores():
            sentence, *_, token = outcome.scope[term.variable].tolist()
            yield _Firing(term.location, sentence, offsets[token], values[term.variable])
