"""Finds the errors in a well-formed rule that would otherwise go unnoticed, because the rule would never fire."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from mln_srl.errors import Diagnostic, suggest_name
from mln_srl.facts.candidates import DISTANCES, MAX_RANK
from mln_srl.facts.tokens import WINDOW_OFFSETS
from mln_srl.logic.language.formulas import (
    Atom,
    Constant,
    Formula,
    Or,
    Term,
    format_constant,
    get_conjuncts,
    iter_atoms,
    negate_formula,
)
from mln_srl.logic.language.program import Declaration, Rule
from mln_srl.logic.language.typecheck import find_singleton_variables, iter_constants
from mln_srl.logic.language.writer import format_formula
from mln_srl.resources.language import NONE, Language
from mln_srl.syntax.parse import RELATIONS

if TYPE_CHECKING:
    from mln_srl.rules.loader import RuleLoader

NOUN_CLASSES = [
    f"noun.{name}"
    for name in str.split(
        "Tops act animal artifact attribute body cognition communication event feeling food group location motive "
        "object person phenomenon plant possession process quantity relation shape state substance time"
    )
]
# For a predicate and the position of an argument: the only values that its facts have there.
POSSIBLE_VALUES: dict[tuple[str, int], Sequence[str]] = {
    ("distance", 2): list(map(str, DISTANCES)),
    ("rank", 2): list(map(str, range(MAX_RANK + 1))),
    ("window", 1): list(map(str, WINDOW_OFFSETS)),
    ("verb_form", 1): ["Fin", "Inf", "Ger", "Part", NONE],
    ("number", 1): ["Sing", "Plur", NONE],
    ("person", 1): ["1", "2", "3", NONE],
    ("wordnet", 1): NOUN_CLASSES,
    ("sense", 2): NOUN_CLASSES,
    ("noun_class", 1): [*NOUN_CLASSES, NONE],
}
MAX_LISTED_NAMES = 45
# The facts that exist for each candidate of a predicate, and for no other pair of tokens.
CANDIDATE_FACTS = ("dep", "path", "category", "side", "distance", "rank", "sibling")
# The atoms whose first argument is a predicate.
PREDICATE_FACTS = (*CANDIDATE_FACTS, "candidate", "frame", "voice", "pattern", "assign", "negated", "modality", "tense")


def lint_rule(
    rule: Rule, conclusions: Collection[str], declarations: Mapping[str, Declaration], loader: "RuleLoader"
) -> Iterator[Diagnostic]:
    """Yield the errors in `rule`, which concludes one of `conclusions`, by `declarations` and `loader`'s domains."""
    unknown = list(_find_unknown_constants(rule, declarations, loader.vocabulary.domains))
    yield from unknown
    concluded = [atom for atom in iter_atoms(rule.formula) if atom.predicate in conclusions]
    # The tokens of a conclusion range over the candidates, so they need no other mention.
    free = {term for atom in concluded for term in atom.terms[:2] if rule.types.get(term) == "token"}  # type: ignore[arg-type]
    yield from (diagnostic for variable, diagnostic in find_singleton_variables(rule) if variable not in free)
    if not unknown:
        for atom in iter_atoms(rule.whole):
            yield from _find_impossible_values(atom, loader.language)
        conditions = get_conditions(rule, conclusions)
        yield from _find_capitalized_lemmas(rule)
        if rule.weight > 0:
            yield from _find_circular_candidates(conditions, concluded)
        yield from _find_contradictions(conditions, declarations)
        yield from _find_missing_elements(conditions, concluded, loader.frame_roles)


def get_conditions(rule: Rule, conclusions: Collection[str]) -> list[Formula]:
    """Return the formulas that must hold for `rule` to conclude one of `conclusions`, in source order."""
    parts = rule.formula.parts if isinstance(rule.formula, Or) else ()
    observed = [part for part in parts if not any(atom.predicate in conclusions for atom in iter_atoms(part))]
    return [condition for part in observed for condition in get_conjuncts(negate_formula(part))]


def _format_suggestion(name: str, known: Collection[str]) -> str:
    constants = [format_constant(other) for other in known]
    choices = f"; choose from {', '.join(constants)}" if len(constants) <= MAX_LISTED_NAMES else ""
    return suggest_name(format_constant(name), constants) or choices


def _find_unknown_constants(
    rule: Rule, declarations: Mapping[str, Declaration], domains: Mapping[str, Mapping[str, None]]
) -> Iterator[Diagnostic]:
    for kind, constant, _ in iter_constants(rule, declarations):
        name = format_constant(constant.name)
        if kind == "token":
            yield Diagnostic(constant.location, f"{name} stands where a token is needed; use a variable, such as a")
        elif kind == "int" and not (constant.name.removeprefix("-").isdecimal() and len(constant.name) < 10):
            yield Diagnostic(constant.location, f"{name} stands where a small whole number is needed")
        elif kind in domains and constant.name not in domains[kind]:
            yield Diagnostic(
                constant.location, f"{name} is not a known {kind}{_format_suggestion(constant.name, domains[kind])}"
            )


def _find_impossible_values(atom: Atom, language: Language) -> Iterator[Diagnostic]:
    for position, term in enumerate(atom.terms):
        if not isinstance(term, Constant):
            continue
        name = term.name
        known = POSSIBLE_VALUES.get((atom.predicate, position))
        prefix = f"{atom.predicate} is never {format_constant(name)}"
        if known and name not in known:
            yield Diagnostic(term.location, prefix + _format_suggestion(name, known))
        elif atom.predicate == "label" and name.partition(":")[0] not in RELATIONS:
            yield Diagnostic(term.location, prefix + _format_suggestion(name, RELATIONS))
        elif atom.predicate in ("form", "ending", "prep", "marker") and name not in (NONE, name.lower()):
            yield Diagnostic(term.location, f"{prefix}: it is in lower case; write {format_constant(name.lower())}")
        elif atom.predicate in ("prep", "marker") and name in language.contractions:
            yield Diagnostic(
                term.location, f"{prefix}: a contraction counts as {format_constant(language.contractions[name])}"
            )


def _find_capitalized_lemmas(rule: Rule) -> Iterator[Diagnostic]:
    """Only a name has a capital in its lemma, and a name is neither a predicate nor an auxiliary."""
    atoms = list(iter_atoms(rule.whole))
    common_words = {atom.terms[0] for atom in atoms if atom.predicate in (*PREDICATE_FACTS, "predicate", "verbal")}
    common_words |= {atom.terms[1] for atom in atoms if atom.predicate == "auxiliary"}
    lemmas = [atom.terms[1] for atom in atoms if atom.predicate == "lemma" and atom.terms[0] in common_words]
    for lemma in lemmas:
        if isinstance(lemma, Constant) and lemma.name != lemma.name.lower():
            message = f"the lemma of a predicate is never {format_constant(lemma.name)}: it is in lower case"
            yield Diagnostic(lemma.location, f"{message}; write {format_constant(lemma.name.lower())}")


def _find_circular_candidates(conditions: Sequence[Formula], concluded: Sequence[Atom]) -> Iterator[Diagnostic]:
    added = [atom.terms for atom in concluded[-1:] if atom.predicate == "candidate" and atom.positive]
    for atom in conditions:
        if isinstance(atom, Atom) and atom.positive and atom.predicate in CANDIDATE_FACTS and atom.terms[:2] in added:
            message = f"this rule can add no candidate: {atom.predicate} holds only of those that exist already"
            yield Diagnostic(atom.location, f"{message}; describe the token with head, label or window")


def _find_contradictions(
    conditions: Sequence[Formula], declarations: Mapping[str, Declaration]
) -> Iterator[Diagnostic]:
    fixed: dict[tuple[str, tuple[Term, ...]], Atom] = {}
    for index, atom in enumerate(conditions):
        if not isinstance(atom, Atom):
            continue
        declaration = declarations[atom.predicate]
        conflict = negate_formula(atom) if negate_formula(atom) in conditions[:index] else None
        if (
            atom.positive
            and declaration.functional is not None
            and isinstance(atom.terms[declaration.functional], Constant)
        ):
            earlier = fixed.setdefault((atom.predicate, tuple(atom.terms[key] for key in declaration.key)), atom)
            conflict = conflict or (earlier if earlier != atom else None)
        if conflict:
            message = f"this rule can never fire: {format_formula(atom)} rules out {format_formula(conflict)}"
            yield Diagnostic(atom.location, f"{message}; for either of them, write (... v ...)")


def _find_missing_elements(
    conditions: Sequence[Formula], concluded: Sequence[Atom], elements: Mapping[str, Collection[str]]
) -> Iterator[Diagnostic]:
    for condition in conditions if elements else ():
        for frame in condition.parts if isinstance(condition, Or) else [condition]:
            if isinstance(frame, Atom) and frame.positive and frame.predicate == "frame":
                token, name = frame.terms
                roles = [atom.terms for atom in concluded if len(atom.terms) == 3]
                frame_roles = elements.get(name.name) if isinstance(name, Constant) else None
                for predicate, _, role in roles:
                    if (
                        frame_roles
                        and predicate == token
                        and isinstance(role, Constant)
                        and role.name not in [NONE, *frame_roles]
                    ):
                        suggestion = _format_suggestion(role.name, frame_roles)
                        message = f"the frame {name.name} has no element {role.name}{suggestion}"
                        yield Diagnostic(role.location, message)
