"""Finds rules that would make a user's correction. Each rule is verified by running it on the sentence."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from mln_srl.authoring.mining import format_example
from mln_srl.errors import SourceError, UserError
from mln_srl.logic.language.formulas import format_constant
from mln_srl.pipeline.labeller import Labeller
from mln_srl.pipeline.stages import Analysis
from mln_srl.resources.language import NONE
from mln_srl.rules.layer import columns_to_codes
from mln_srl.syntax.parse import Parse

# It overrides any score of the first layer.
OVERRIDING_WEIGHT = 20
ROLE_WEIGHTS = [step / 2 for step in range(1, 2 * OVERRIDING_WEIGHT + 1)]
# Added to the minimum weight, so that the rule also wins in similar sentences.
WEIGHT_MARGIN = 1
MAX_OFFERS = 3
# The conditions of each kind of rule, the most specific first. A condition is a fact and its leading arguments, and
# the sentence supplies the last argument. p is the predicate, a the head, and n the neighbour at the window's offset.
ROLE_CONDITIONS = [
    ["lemma(p", "dep(p, a", "marker(a", "lemma(a"],
    ["lemma(p", "dep(p, a", "marker(a"],
    ["dep(p, a", "marker(a", "noun_class(a"],
    ["dep(p, a", "marker(a", "lemma(a"],
]
FRAME_CONDITIONS = [
    ["lemma(p", "dep(p, a", "lemma(a"],
    ["lemma(p", "voice(p", "pattern(p"],
    ["lemma(p"],
]
WORD_CONDITIONS = [
    ["form(p", "window(p, -1, n)", "form(n"],
    ["form(p", "window(p, 1, n)", "form(n"],
    ["form(p"],
]
EVENT_CONDITIONS = [
    ["predicate(p)", "lemma(p", "window(p, -1, n)", "form(n"],
    ["predicate(p)", "window(p, -1, n)", "form(n"],
    ["predicate(p)", "window(p, -2, n)", "form(n"],
    ["predicate(p)", "form(p"],
]
NEIGHBOUR_OFFSETS = {f"window(p, {offset}, n)": offset for offset in (-2, -1, 1)}


@dataclass(frozen=True)
class Correction:
    """The `value` that a decision about the token `predicate` should have. `head` is the token of a role."""

    kind: Literal["role", "frame", "predicate", "negated", "modality"]
    predicate: int
    value: str | bool
    head: int = 0
    # The frame that the user sees, which a role may depend on.
    frame: str | None = None


class RuleFinder:
    """Finds rules for the one sentence of `parse`. `append_rules` returns the labeller with more lines of rules."""

    def __init__(self, parse: Parse, append_rules: Callable[[str], Labeller]) -> None:
        self._parse = parse
        self._append_rules = append_rules
        self._labeller = append_rules("")
        # By the rules that were appended. None if they are invalid for this language.
        self._analyses: dict[tuple[str, ...], Analysis | None] = {(): self._labeller.analyze_parse(parse)}

    def is_satisfied(self, correction: Correction, rules: Sequence[str] = ()) -> bool:
        """Return whether the labeller makes `correction` with `rules`. Raises `UserError` for a token out of range."""
        if not all(0 <= token < len(self._parse.form) for token in (correction.predicate, correction.head)):
            raise UserError(f"predicate and head must be in [0, {len(self._parse.form)}).")
        if not (analysis := self._analyze(rules)):
            return False
        frame = analysis.frames.get(correction.predicate)
        if correction.kind == "predicate":
            return (frame is not None) == correction.value
        if frame is None:
            return False
        if correction.kind == "role":
            return (self._find_role(analysis, correction) or NONE) == correction.value
        values = {"frame": frame.name or NONE, "negated": frame.negated, "modality": frame.modality}
        return values[correction.kind] == correction.value

    def find_minimum_weight(self, correction: Correction, rules: Sequence[str] = ()) -> float | None:
        """Return the least weight, to 0.5, with which one more rule after `rules` gives the role of `correction`.

        Returns 0 if the head has that role already, and None if no weight up to `OVERRIDING_WEIGHT` suffices.
        """
        if self.is_satisfied(correction, rules):
            return 0
        if not (formula := next(self._build_formulas(correction, rules), None)):
            return None
        index = bisect_left(
            ROLE_WEIGHTS, True, key=lambda weight: self.is_satisfied(correction, [*rules, f"{weight:g} {formula}"])
        )
        return ROLE_WEIGHTS[index] if index < len(ROLE_WEIGHTS) else None

    def find_rules(self, correction: Correction) -> list[str]:
        """Return up to `MAX_OFFERS` alternatives that make `correction`, each as lines for a rule file."""
        if self.is_satisfied(correction):
            return []
        prerequisites = self._build_prerequisites(correction)
        if self.is_satisfied(correction, prerequisites):
            return ["\n".join(prerequisites)]
        weight = OVERRIDING_WEIGHT
        comments = []
        if correction.kind == "role":
            minimum = self.find_minimum_weight(correction, prerequisites) or OVERRIDING_WEIGHT
            weight = min(math.ceil(minimum + WEIGHT_MARGIN), OVERRIDING_WEIGHT)
            comments.append(self._format_example(correction))
        rules = self._find_working_rules(correction, prerequisites, weight)
        return ["\n".join([*prerequisites, *comments, rule]) for rule in rules][:MAX_OFFERS]

    def _analyze(self, rules: Sequence[str]) -> Analysis | None:
        key = tuple(rules)
        if key not in self._analyses:
            try:
                self._analyses[key] = self._append_rules("\n".join(rules)).analyze_parse(self._parse)
            except SourceError:
                self._analyses[key] = None
        return self._analyses[key]

    def _find_role(self, analysis: Analysis, correction: Correction) -> str | None:
        """Return None if the head is no candidate."""
        pairs = analysis.facts.tables["candidate"].rows[:, 1:].tolist()
        if (pair := [correction.predicate, correction.head]) not in pairs:
            return None
        decisions = analysis.get_decisions()
        code = columns_to_codes(decisions.facts, "role", decisions.role)[pairs.index(pair)]
        return self._labeller.loader.roles[int(code)]

    def _build_prerequisites(self, correction: Correction) -> list[str]:
        """Return the rules for the earlier decisions that `correction` depends on and the labeller does not make."""
        token = correction.predicate
        earlier = [] if correction.kind == "predicate" else [Correction("predicate", token, True)]
        if correction.kind == "role" and correction.frame and self._labeller.scheme.has_frame_specific_roles:
            earlier.append(Correction("frame", token, correction.frame))
        rules: list[str] = []
        for step in earlier:
            if not self.is_satisfied(step, rules):
                rules += next(([rule] for rule in self._find_working_rules(step, rules, OVERRIDING_WEIGHT)), [])
        analysis = self._analyze(rules)
        if correction.kind == "role" and analysis and self._find_role(analysis, correction) is None:
            tokens = {"p": token, "a": correction.head}
            conditions = self._format_conditions(["predicate(p)", "lemma(p", "form(a"], tokens, analysis)
            rules.append(f"{OVERRIDING_WEIGHT} {conditions} => candidate(p, a)")
        return rules

    def _find_working_rules(self, correction: Correction, rules: Sequence[str], weight: int) -> Iterator[str]:
        for formula in dict.fromkeys(self._build_formulas(correction, rules)):
            if self.is_satisfied(correction, [*rules, rule := f"{weight} {formula}"]):
                yield rule

    def _build_formulas(self, correction: Correction, rules: Sequence[str]) -> Iterator[str]:
        if not (analysis := self._analyze(rules)):
            return
        tokens = {"p": correction.predicate}
        if correction.kind == "role":
            templates = ROLE_CONDITIONS
            conclusion = f"assign(p, a, {format_constant(str(correction.value))})"
            tokens["a"] = correction.head
        elif correction.kind == "frame":
            templates = FRAME_CONDITIONS
            conclusion = f"frame(p, {format_constant(str(correction.value))})"
            tokens |= _find_object(analysis, correction.predicate)
        elif correction.kind == "modality":
            templates = EVENT_CONDITIONS
            conclusion = f"modality(p, {format_constant(str(correction.value))})"
        else:
            templates = WORD_CONDITIONS if correction.kind == "predicate" else EVENT_CONDITIONS
            conclusion = f"{'' if correction.value else '!'}{correction.kind}(p)"
        for template in templates:
            if conditions := self._format_conditions(template, tokens, analysis):
                yield f"{conditions} => {conclusion}"

    def _format_conditions(self, template: Sequence[str], tokens: dict[str, int], analysis: Analysis) -> str | None:
        """Return None if the sentence lacks a token or a value that `template` needs. A marker is optional."""
        literals = []
        for condition in template:
            if condition in NEIGHBOUR_OFFSETS:
                tokens = tokens | {"n": tokens["p"] + NEIGHBOUR_OFFSETS[condition]}
            if condition.endswith(")"):
                literals.append(condition)
                continue
            fact, variables = condition.split("(")
            value = self._find_value(analysis, fact, [tokens.get(name, -1) for name in variables.split(", ")])
            if value != NONE:
                literals.append(f"{condition}, {format_constant(value)})")
            elif fact != "marker":
                return None
        return " ^ ".join(literals)

    def _find_value(self, analysis: Analysis, fact: str, tokens: list[int]) -> str:
        rows = analysis.facts.tables[fact].rows
        codes = rows[(rows[:, 1:-1] == tokens).all(axis=1), -1].tolist()
        kind = self._labeller.loader.vocabulary.declarations[fact].types[-1]
        return analysis.facts.symbols.get_names(kind)[codes[0]] if codes else NONE

    def _format_example(self, correction: Correction) -> str:
        sentence = self._parse.build_sentence(0, False)
        head = self._parse.get_span(correction.head, correction.head)
        start, end = head.start - sentence.start, head.end - sentence.start
        return format_example(sentence.text, start, end, str(correction.value))


def _find_object(analysis: Analysis, predicate: int) -> dict[str, int]:
    """Return a binding of `a` to the object of `predicate`, or else to its last oblique or subject, if it has any."""
    functions = analysis.facts.symbols.get_names("function")
    heads = {
        functions[code]: head
        for _, token, head, code in analysis.facts.tables["dep"].rows.tolist()
        if token == predicate
    }
    return next(({"a": heads[function]} for function in ("OBJ", "OBL", "SUBJ") if function in heads), {})
