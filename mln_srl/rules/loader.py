"""Reads the labeller's rule files and checks them against its vocabulary."""

import copy
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mln_srl.errors import Diagnostic, SourceError
from mln_srl.logic.grounding.facts import Symbols, Table
from mln_srl.logic.language.formulas import Or, iter_atoms
from mln_srl.logic.language.program import Program, Rule
from mln_srl.logic.language.reader import Reader
from mln_srl.resources.language import NONE, Language
from mln_srl.resources.paths import RULES, get_display_name
from mln_srl.rules.lint import lint_rule
from mln_srl.runtime.files import read_text

INTEGER_TYPES = ("token", "int")
MAX_SUCCESSOR = 64
# The decisions in execution order, each with the predicates whose facts exist only after it.
DERIVED_PREDICATES = {
    "predicate": "dep path category side distance rank sibling voice pattern auxiliary antecedent",
    "candidate": "link context suits ancora_role encoder_frame",
    "frame": "typical encoder_role frame_confidence",
    "learned": "score",
    "assign": "belief gain",
    "role": "clause attachment matrix verb_group dependent opener finite governor next_mark enclitic usual_role",
    "addressee": "",
    "negated": "",
    "modality": "",
    "tense": "",
    "subject": "",
    "object": "",
    "implicit": "",
}
# For each layer that has learned weights or decides roles, the predicate that lists its random variables.
LAYER_SCOPES = {
    "predicate": "verbal",
    "frame": "predicate",
    "learned": "candidate",
    "assign": "candidate",
    "role": "candidate",
}
# What a file of corrections may conclude: before the first layer's roles, those roles, and after the meta-rules.
TARGET_DECISIONS = ("predicate", "candidate", "frame")
EVENT_DECISIONS = ("addressee", "negated", "modality", "tense", "subject", "object", "implicit")
CORRECTABLE_DECISIONS = (*TARGET_DECISIONS, "assign", *EVENT_DECISIONS)


class RuleLoader:
    """Reads rules in the vocabulary of `language`, extended by the `roles` and `frames` of a model or corpus."""

    def __init__(self, language: Language, roles: Iterable[str] = (), frames: Iterable[str] = ()) -> None:
        self.language = language
        element_roles = (role for elements in language.elements.values() for role in elements)
        # The index of a role or frame in these lists is its code.
        self.roles = list(dict.fromkeys([NONE, *language.roles, *element_roles, *roles]))
        self.frames = list(dict.fromkeys([NONE, *language.frames, *language.elements, *frames]))
        slots = [role.partition("-")[0] for role in self.roles]
        self.vocabulary = Reader().read(RULES / "vocabulary.mln").finish()
        domains = {"role": self.roles, "frame": self.frames, "list": list(language.words), "slot": slots}
        self.vocabulary.domains |= {kind: dict.fromkeys(names) for kind, names in domains.items()}
        self.vocabulary.domains["cue_class"] |= dict.fromkeys([*language.cues, *language.cue_patterns])
        self.symbols = Symbols(INTEGER_TYPES)
        self.symbols.add_domains(self.vocabulary)
        encode_names = self.symbols.encode_names
        # The facts that hold in every sentence.
        self.shared_tables = {
            "slot": Table.from_columns([encode_names("role", self.roles), encode_names("slot", slots)]),
            "core": Table.from_columns([encode_names("slot", language.role_inventory.core_slots)]),
            "successor": Table.from_columns([np.arange(MAX_SUCCESSOR), np.arange(MAX_SUCCESSOR) + 1]),
        }
        # The latest text of each file of corrections, the decisions that it may conclude, and its program.
        self._programs: dict[Path, tuple[tuple[str, Sequence[str]], Program]] = {}
        # The roles of each frame that allows only some roles.
        self.frame_roles: Mapping[str, Collection[str]] = language.elements

    def extend(
        self, shared_tables: Mapping[str, Table], frame_roles: Mapping[str, Collection[str]] | None = None
    ) -> "RuleLoader":
        """Return a loader with the same symbols, with `shared_tables` added, and with any new `frame_roles`."""
        extended = copy.copy(self)
        extended._programs = {}
        extended.shared_tables = {**self.shared_tables, **shared_tables}
        if frame_roles is not None:
            extended.frame_roles = frame_roles
        return extended

    def read_program(
        self, layer: str, paths: Sequence[Path], conclusions: Mapping[str, str] = {}, texts: Mapping[Path, str] = {}
    ) -> Program:
        """Return the rules of `paths`, which conclude the predicate `layer` from the facts that exist before it.

        `conclusions` maps other predicates to conclude instead, each to the layer whose facts it sees. `texts`
        replace the contents of their files. Raises `SourceError` with all syntax and lint errors.
        """
        conclusions = conclusions or {layer: layer}
        return self._read_files(paths, texts, lambda _: conclusions)

    def read_corrections(
        self, paths: Sequence[Path], texts: Mapping[Path, str] = {}, decisions: Sequence[str] = CORRECTABLE_DECISIONS
    ) -> Program:
        """Return the rules of `paths`, each of which concludes one of `decisions`.

        `texts` replace the contents of their files. Raises `SourceError` with all syntax and lint errors.
        """

        def find_conclusions(rule: Rule) -> dict[str, str]:
            decision = find_decision(rule)
            if decision and decision in decisions:
                return {decision: decision}
            # No layer decides it, which `_check_rule` reports.
            return dict.fromkeys(decisions, "")

        program = Reader(self.vocabulary).program
        diagnostics: list[Diagnostic] = []
        for path in paths:
            text = texts[path] if path in texts else read_text(path)
            cached_key, part = self._programs.get(path, (None, program))
            # An editor changes one file at a time. An included file may have changed on disk.
            if cached_key != (text, decisions) or len(part.files) > 1:
                try:
                    part = self._read_files([path], {path: text}, find_conclusions)
                except SourceError as error:
                    diagnostics += error.diagnostics
                    continue
                self._programs[path] = (text, decisions), part
            program.rules += part.rules
            program.files += part.files
            for kind, members in part.domains.items():
                program.domains.setdefault(kind, {}).update(members)
        if diagnostics:
            raise SourceError(diagnostics)
        return program

    def _read_files(
        self, paths: Sequence[Path], texts: Mapping[Path, str], find_conclusions: Callable[[Rule], Mapping[str, str]]
    ) -> Program:
        reader = Reader(self.vocabulary)
        for path in paths:
            if path in texts:
                reader.read_text(texts[path], path, get_display_name(path))
            else:
                reader.read(path, get_display_name(path))
        return reader.finish(lambda rule: self._check_rule(rule, find_conclusions(rule), reader.program))

    def _check_rule(self, rule: Rule, conclusions: Mapping[str, str], program: Program) -> Iterator[Diagnostic]:
        if not rule.weighted:
            yield Diagnostic(rule.location, "this rule has no weight; start it with one, such as 4")
        layers = [conclusions[atom.predicate] for atom in iter_atoms(rule.formula) if atom.predicate in conclusions]
        if not any(layers):
            expected = " or ".join(f"{name}(...)" for name in conclusions)
            yield Diagnostic(rule.location, f"this rule can change nothing: a rule of this file concludes {expected}")
            return
        later_layers = list(DERIVED_PREDICATES)[list(DERIVED_PREDICATES).index(layers[0]) :]
        unavailable = {name for layer in later_layers for name in [layer, *DERIVED_PREDICATES[layer].split()]}
        for atom in iter_atoms(rule.whole):
            if atom.predicate in conclusions:
                continue
            if atom.predicate in unavailable:
                yield Diagnostic(atom.location, f"{atom.predicate} is not known yet when {layers[0]} is decided")
            elif atom.predicate not in self.vocabulary.declarations:
                message = f"nothing supplies facts of {atom.predicate}; use those of the vocabulary"
                yield Diagnostic(atom.location, message)
        yield from lint_rule(rule, conclusions, program.declarations, self)


def find_decision(rule: Rule) -> str | None:
    """Return which of `DERIVED_PREDICATES` the correction `rule` decides, or None if its conclusion names none.

    That is the latest one in the conclusion of an implication, or in the whole of another formula. A constraint on
    roles may have `assign` among its conditions only.
    """
    mentioned = {atom.predicate for atom in iter_atoms(rule.formula)}
    if "assign" in mentioned and mentioned.isdisjoint(EVENT_DECISIONS):
        return "assign"
    conclusion = rule.formula.parts[-1] if isinstance(rule.formula, Or) and "=>" in rule.text else rule.formula
    concluded = {atom.predicate for atom in iter_atoms(conclusion)}
    return next((name for name in reversed(DERIVED_PREDICATES) if name in concluded), None)


def select_rules(program: Program, decision: str) -> Program:
    """Return `program` with only the rules that conclude `decision`."""
    return replace(program, rules=[rule for rule in program.rules if find_decision(rule) == decision])
